#include "farhop/job/row_result.hpp"

#include <algorithm>
#include <cmath>

#include "farhop/core/fail.hpp"
#include "farhop/job/row_text.hpp"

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

// A negative or NaN label means that the node has none, and a fraction that it is no class.
void score(const store::Tensor& labels, std::span<const NodeId> nodes,
           std::span<const std::int64_t> predictions, Accuracy& accuracy) {
  store::NodeFetch{}.start(*labels.table, nodes).for_each([&](std::size_t i, Row row) {
    double label = 0;
    convert(labels.row.dtype, row, std::span{&label, 1});
    if (!(label >= 0) || label != std::floor(label)) return;
    ++accuracy.labelled;
    if (label == static_cast<double>(predictions[i])) ++accuracy.correct;
  });
}

}  // namespace

void compute_rows(Run& run, const Seeds& seeds, const std::string& task,
                  const std::function<Lane()>& make_lane, const RowSink& sink,
                  const Output* saved) {
  const rma::Counters claims{run.cluster(), 1};
  WorkQueues queues{run.cluster(), claims, 0, seeds.queues()};
  const auto lane = [&](const Run::Claim& claim) {
    store::RangeFetch seed_fetch;
    const Lane rows_of = make_lane();
    while (const auto index = claim()) {
      if (saved != nullptr && saved->has(*index)) continue;
      const std::span<const NodeId> nodes = seeds.batch(*index, seed_fetch);
      sink(nodes, *index, rows_of(nodes, *index));
      run.count_batch(0);
    }
  };
  run.work([&] { run.drain(queues, {task, "seeds", 0, seeds.size()}, lane); });
}

RowResult::RowResult(Run& run, const OutputOptions& options, const Identity& identity)
    : run_{run},
      format_{run.cluster().agree_on([&] { return row_format_of(options.path); })},
      output_{run.cluster(), options, Output::kFile, identity} {}

void RowResult::compute(const Seeds& seeds, const RowType& row, const std::string& task,
                        const std::function<Lane()>& make_lane) {
  row_ = row;
  const auto write = [&](auto nodes, std::uint64_t batch, auto rows) {
    output_.write(batch, [&](io::Hdf5Writer& file) {
      file.write(batch_name(batch), row.dtype, row.shape_with(nodes.size()), rows);
    });
  };
  compute_rows(run_, seeds, task, make_lane, write, &output_);
  output_.commit();
}

void RowResult::copy(const Seeds& seeds, const RowType& row, const store::Table& table) {
  compute(seeds, row, "writing", [&]() -> Lane {
    return [&, fetch = std::make_shared<store::NodeFetch>(), rows = Buffer<std::byte>{}](
               std::span<const NodeId> nodes, std::uint64_t) mutable {
      rows.resize(nodes.size() * row.bytes());
      fetch->start(table, nodes, row.bytes()).pack(0, rows);
      return bytes_of(rows);
    };
  });
}

Report RowResult::finish(const Seeds& seeds, bool predict) {
  if (run_.was_cut_short()) return run_.finish(seeds.size(), Outcome::kStopped);
  std::optional<Accuracy> accuracy;
  run_.cluster().agree_on_root([&] {
    accuracy = assemble(seeds, predict);
    output_.publish();
  });
  return run_.finish(seeds.size(), Outcome::kDone, accuracy);
}

std::optional<Accuracy> RowResult::assemble(const Seeds& seeds, bool predict) {
  const store::IdMap& ids = run_.store().ids();
  const store::Tensor* labels = predict ? run_.store().find("y") : nullptr;
  const auto file =
      RowFile::create(output_.result(), {format_, row_, seeds.size(), ids.is_text(), predict});
  RowStream stream{output_, seeds, row_.bytes()};
  store::RangeFetch seed_fetch;
  Buffer<std::byte> rows;
  std::vector<std::int64_t> predictions;
  Accuracy accuracy;

  const std::uint64_t step = std::min(kMostBlockRows, divide_up(kBlockBytes, row_.bytes() + 1));
  for (std::uint64_t first = 0; first < seeds.size(); first += step) {
    const std::span<const NodeId> nodes = seeds.given(first, step, seed_fetch);
    rows.resize(nodes.size() * row_.bytes());
    stream.read(nodes, rows.data());
    predictions.resize(predict ? nodes.size() : 0);
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      predictions[i] = prediction_of(
          {reinterpret_cast<const float*>(rows.data()) + i * row_.width(), row_.width()});
    }
    if (labels != nullptr) score(*labels, nodes, predictions, accuracy);
    file->append({format_ == RowFormat::kNpy ? UserIds{} : ids.ids_of(nodes), rows, predictions});
  }
  file->close();
  return accuracy.labelled > 0 ? std::optional{accuracy} : std::nullopt;
}

}  // namespace farhop::job
