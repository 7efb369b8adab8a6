#include "farhop/serve/serve_job.hpp"

#include <fmt/ranges.h>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <csignal>
#include <numeric>

#include "farhop/core/fail.hpp"
#include "farhop/core/stop_signal.hpp"
#include "farhop/job/caching.hpp"
#include "farhop/job/predictor.hpp"
#include "farhop/serve/socket_server.hpp"
#include "farhop/serve/stream_server.hpp"
#include "farhop/shard/saved.hpp"

namespace farhop::serve {
namespace {

io::Path own_path(const rma::Cluster& cluster, const std::string& pattern) {
  constexpr std::string_view kMark = "{rank}";
  if (cluster.size() > 1 && pattern.find(kMark) == std::string::npos) {
    reject("{} ranks can't share {}. Put {} in the path, as in '{}.{}'.", cluster.size(), pattern,
           kMark, pattern, kMark);
  }
  return boost::replace_all_copy(pattern, kMark, std::to_string(cluster.rank()));
}

StreamPaths own_stream(const rma::Cluster& cluster, const ServeJob& job) {
  return {own_path(cluster, job.requests), own_path(cluster, job.replies)};
}

store::Contents contents_for(const ServeJob& job, const store::Shards& shards) {
  const auto declared = [&](const std::string& name) {
    return std::ranges::count(job.new_tensors, name, &store::NewTensor::name);
  };
  for (const store::NewTensor& tensor : job.new_tensors) {
    shards.check_new_name(tensor.name, job.overwrite);
    if (declared(tensor.name) > 1) reject("--new-tensor names {} twice.", tensor.name);
  }
  if (job.save_on_exit && job.new_tensors.empty() && shards.saved_tensors().empty()) {
    reject("--save-on-exit would have nothing to save. Add --new-tensor NAME:WIDTH.");
  }
  store::Contents contents{.saved_are_writable = true, .new_tensors = job.new_tensors};
  for (const shard::TensorInfo& tensor : shards.tensors()) {
    if (tensor.domain == shard::Domain::kNodes && declared(tensor.name) == 0) {
      contents.tensors.push_back(tensor);
    }
  }
  return contents;
}

// Collective. Requests are unknown in advance, so every node counts as equally likely a seed, and
// only the user can say that a cache will pay.
std::unique_ptr<store::Cache> cache_for(job::Run& run, const ServeJob& job,
                                        const sample::Source& source,
                                        const std::optional<job::Inference>& inference) {
  if (!run.cache_bytes()) return nullptr;
  std::vector<std::int64_t> fanout = job.defaults.sampling.fanout;
  if (fanout.empty()) fanout.assign(inference ? inference->hops() : 1, sample::kEveryEdge);
  const store::Cache::Tables tables =
      inference ? job::tables_for_inference(source, *inference) : job::tables_for_batches(source);
  return job::make_cache(run, tables, job::Seeds{run.store(), {}}, fanout);
}

// Collective.
void answer_requests(job::Run& run, Service& service, const ServeJob& job) {
  rma::Cluster& cluster = run.cluster();
  std::optional<StreamServer> stream;
  std::optional<SocketServer> socket;
  // Not before, so that Ctrl-C still ends a long load at once.
  catch_terminal_signals();
  cluster.agree([&] {
    if (job.socket.empty()) {
      stream.emplace(own_stream(cluster, job));
    } else {
      socket.emplace(own_path(cluster, job.socket));
    }
  });
  run.note(fmt::format("serving {} with {}", socket ? job.socket : job.requests,
                       counted(cluster.size(), "rank")));
  run.work([&] {
    if (socket) socket->serve(service, cluster, run.threads());
    if (stream) std::move(*stream).serve(service, cluster);
  });
}

}  // namespace

job::Report run_job(rma::Cluster& cluster, const ServeJob& job) {
  std::signal(SIGPIPE, SIG_IGN);
  job::Run run{cluster, job.run};
  store::Shards& shards = run.shards();
  shards.open_saved(job.tensor_dir);
  std::optional<model::Model> model;
  if (!job.model.empty()) model.emplace(job::load_model(cluster, job.model, job.model_options));
  const store::Contents contents = cluster.agree_on([&] {
    std::vector<shard::TensorInfo> model_reads;
    if (model) {
      model_reads = job::tensors_for(*model, job.model, shards);
      if (!job.defaults.sampling.fanout.empty())
        job::check_hops(job.defaults.sampling.fanout.size(), model->hops());
      // Any warning comes with the first request.
      if (job.defaults.class_names)
        job::Predictor{*model, shards.manifest()}.require_names([](const std::string&) {});
    }
    if (job.socket.empty()) {
      StreamServer::check(own_stream(cluster, job), job.overwrite);
    } else {
      SocketServer::check(own_path(cluster, job.socket));
    }
    store::Contents wanted = contents_for(job, shards);
    for (const shard::TensorInfo& tensor : model_reads) wanted.add(tensor);
    sample::Source::add_needs(wanted, shards, job.defaults.sampling, job.defaults.walk);
    return wanted;
  });
  if (job.save_on_exit)
    cluster.agree_on_root([&] { shard::check_can_save(shards.saved_folder(), shards.manifest()); });
  if (model) {
    run.note(fmt::format("model: {}", model->description()));
    if (model->gives_embeddings()) run.note(job::kNoteOnEmbeddings);
    if (cluster.is_root()) job::doubt_edge_weights(*model, shards.manifest(), job.run.warn);
  }

  run.load(contents);
  std::optional<job::Inference> inference;
  if (model) inference.emplace(run.store(), *model, model::Workload::kBatches, job.gcn_norm);
  const sample::Source source{run.store(), job.defaults.sampling, job.defaults.walk};
  const auto cache = cache_for(run, job, source, inference);
  Service service{run, source, inference ? &*inference : nullptr, job.defaults, job.run.warn};
  if (job.defaults.sampling.before_is_date && cluster.is_root())
    service.doubts().check_dates(source);
  answer_requests(run, service, job);

  if (job.save_on_exit) {
    cluster.agree_on_root([&] {
      const std::vector<std::string> names = service.save();
      run.note(names.empty() ? "this server has changed no tensor, so none was saved"
                             : fmt::format("up to date in {}: {}", shards.saved_folder(),
                                           fmt::join(names, ", ")));
    });
  }
  const std::vector<std::uint64_t> nodes = cluster.all_gather_values(service.nodes());
  return run.finish(std::reduce(nodes.begin(), nodes.end()));
}

}  // namespace farhop::serve
