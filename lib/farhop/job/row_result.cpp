#include "farhop/job/row_result.hpp"

#include <algorithm>

#include "farhop/core/fail.hpp"

namespace farhop::job {
namespace {

constexpr std::uint64_t kBlockBytes = 4 << 20;
constexpr std::uint64_t kMostBlockRows = 1 << 16;

// Reads the segments' rows in the user's order. Grouping keeps the order within each group, so this
// is a merge of streams, with one batch of each in memory.
class RowStream {
 public:
  RowStream(const Output& output, const Seeds& seeds, std::uint64_t row_bytes)
      : seeds_{seeds}, row_bytes_{row_bytes}, paths_{output.segments()}, places_(seeds.batches()) {
    for (std::size_t segment = 0; segment < paths_.size(); ++segment) {
      const io::Hdf5Reader file{paths_[segment]};
      for (const std::string& name : file.names_in("/")) {
        places_.at(batch_named(name)) = {segment, file.offset_of(name)};
      }
    }
    for (const std::uint64_t start : seeds.group_starts()) groups_.push_back({.next = start});
  }

  void read(std::span<const NodeId> nodes, std::byte* out) {
    const std::uint64_t batch_size = seeds_.batch_size();
    for (const NodeId node : nodes) {
      Group& group = groups_[seeds_.group_of(node)];
      if (group.batch != group.next / batch_size) load(group, group.next / batch_size);
      out =
          std::copy_n(group.rows.data() + group.next++ % batch_size * row_bytes_, row_bytes_, out);
    }
  }

 private:
  struct Place {
    std::size_t segment;
    std::uint64_t offset;
  };
  struct Group {
    std::uint64_t next = 0;
    std::optional<std::uint64_t> batch;
    Buffer<std::byte> rows;
  };

  void load(Group& group, std::uint64_t batch) {
    const std::optional<Place>& place = places_[batch];
    if (!place) fail("batch {} is in no segment. Is the output's file system shared?", batch);
    const std::uint64_t first = batch * seeds_.batch_size();
    group.rows.resize(std::min(seeds_.batch_size(), seeds_.size() - first) * row_bytes_);
    io::File::open(paths_[place->segment]).read_at(place->offset, group.rows);
    group.batch = batch;
  }

  const Seeds& seeds_;
  std::uint64_t row_bytes_;
  std::vector<io::Path> paths_;
  std::vector<std::optional<Place>> places_;
  std::vector<Group> groups_;
};

}  // namespace

void compute_rows(Run& run, const Seeds& seeds, const std::string& task,
                  const std::function<Lane()>& make_lane, Output* output, const RowType& row) {
  const rma::Counters claims{run.cluster(), 1};
  WorkQueues queues{run.cluster(), claims, 0, seeds.queues()};
  const auto lane = [&](const Run::Claim& claim) {
    Seeds::Reader reader{seeds};
    const Lane rows_of = make_lane();
    while (const auto index = claim()) {
      if (output != nullptr && output->has(*index)) continue;
      const sample::Query batch = reader.batch(*index);
      const std::span<const std::byte> rows = rows_of(batch, *index);
      if (output != nullptr) {
        output->write(*index, [&](SegmentFile& file) {
          file.add(batch_name(*index), row.dtype, row.shape_with(batch.nodes.size())).append(rows);
        });
      }
      run.count_batch(0);
    }
  };
  run.work([&] { run.drain(queues, {task, "seeds", 0, seeds.size()}, lane); });
}

void RowResult::compute(const Seeds& seeds, const RowType& row, const std::string& task,
                        const std::function<Lane()>& make_lane) {
  row_ = row;
  compute_rows(run_, seeds, task, make_lane, &output_, row);
  output_.commit();
}

void RowResult::copy(const Seeds& seeds, const RowType& row, const store::Table& table) {
  compute(seeds, row, "writing", [&]() -> Lane {
    return [&, fetch = std::make_shared<store::NodeFetch>(), rows = Buffer<std::byte>{}](
               const sample::Query& batch, std::uint64_t) mutable {
      rows.resize(batch.nodes.size() * row.bytes());
      fetch->start(table, batch.nodes, row.bytes()).pack(0, rows);
      return bytes_of(rows);
    };
  });
}

void RowResult::read(const Seeds& seeds, const Visit& visit) const {
  RowStream stream{output_, seeds, row_.bytes()};
  Seeds::Reader reader{seeds};
  Buffer<std::byte> rows;
  const std::uint64_t step = std::min(kMostBlockRows, divide_up(kBlockBytes, row_.bytes() + 1));
  for (std::uint64_t first = 0; first < seeds.size(); first += step) {
    const sample::Query block = reader.given(first, step);
    rows.resize(block.nodes.size() * row_.bytes());
    stream.read(block.nodes, rows.data());
    visit(block, rows);
  }
}

Report RowResult::finish(const Seeds& seeds,
                         const std::function<std::optional<Accuracy>(const io::Path&)>& write) {
  if (run_.was_cut_short()) return run_.finish(seeds.size(), Outcome::kStopped);
  std::optional<Accuracy> accuracy;
  run_.cluster().agree_on_root([&] {
    accuracy = write(output_.result());
    output_.publish();
  });
  return run_.finish(seeds.size(), Outcome::kDone, accuracy);
}

}  // namespace farhop::job
