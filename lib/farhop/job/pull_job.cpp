#include "farhop/job/pull_job.hpp"

#include "farhop/job/row_table.hpp"

namespace farhop::job {

Report run_job(rma::Cluster& cluster, const PullJob& job) {
  Run run{cluster, job.run};
  run.shards().open_saved(job.tensor_dir);
  const shard::TensorInfo tensor =
      cluster.agree_on([&] { return store::node_tensor(run.shards().tensors(), job.tensor); });
  const RowFormat format = cluster.agree_on([&] { return row_format_of(job.output.path); });
  RowResult result{run, job.output};
  run.load({.edges = false, .tensors = {tensor}});
  const Seeds seeds{run.store(), job.seeds};
  result.output().begin(seeds, seeds.batches());
  result.copy(seeds, tensor.row, *run.store().find(tensor.name)->table);
  return result.finish(seeds, [&](const io::Path& path) {
    return write_row_table(path, format, run.store(), seeds, result);
  });
}

}  // namespace farhop::job
