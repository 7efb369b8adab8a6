#include "farhop/output/row_result.hpp"

#include <algorithm>

#include "farhop/core/fail.hpp"

namespace farhop::output {
namespace {

using engine::Seeds;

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
    group.rows.resize(seeds_.size_of_batch(batch) * row_bytes_);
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

void compute_rows(engine::Work& work, const Seeds& seeds, const engine::RowTask& task,
                  Output* output) {
  work.share_batches(seeds, 1, task.name, [&](const engine::Work::ClaimBatch& claim) {
    const engine::RowTask::Lane rows_of = task.make_lane();
    while (const auto key = claim()) {
      const std::uint64_t batch = key->batch;
      if (output != nullptr && output->has(batch)) continue;
      const std::span<const std::byte> rows = rows_of(batch);
      if (output != nullptr) {
        output->write(batch, [&](SegmentFile& file) {
          file.add(batch_name(batch), task.row.dtype,
                   task.row.shape_with(seeds.size_of_batch(batch)))
              .append(rows);
        });
      }
      work.count_batch();
    }
  });
}

void RowResult::compute(const Seeds& seeds, const engine::RowTask& task) {
  row_ = task.row;
  compute_rows(work_, seeds, task, &output_);
  output_.commit();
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
    visit({block, reader.carried(), rows});
  }
}

bool RowResult::publish(const std::function<void(const io::Path&)>& write) {
  if (work_.was_cut_short()) return false;
  work_.cluster().agree_on_root([&] {
    write(output_.result());
    output_.publish();
  });
  return true;
}

}  // namespace farhop::output
