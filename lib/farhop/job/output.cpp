#include "farhop/job/output.hpp"

#include <algorithm>
#include <limits>

#include "farhop/core/fail.hpp"

namespace farhop::job {
namespace {

bool is_segment(const io::Path& name) {
  return name.native().starts_with("batches-") && name.extension() == ".h5";
}

}  // namespace

struct Output::Segment {
  explicit Segment(const io::Path& path) : file{path} {}

  void commit(const io::Path& folder) {
    file.close();
    io::publish(file.file().path(), folder / file.file().path().stem());
  }

  io::Hdf5Writer file;
  Stopwatch age;
  int writers = 0;  // one that fails never leaves, so half a batch is never committed
};

std::string batch_name(std::uint64_t batch) { return fmt::format("batch-{}", batch); }

std::uint64_t batch_named(const std::string& name) {
  return std::stoull(name.substr(name.find('-') + 1));
}

Output::Output(rma::Cluster& cluster, const OutputOptions& options, Kind kind,
               const Identity& identity)
    : cluster_{cluster},
      kind_{kind},
      checkpoint_seconds_{
          options.checkpoint_seconds.value_or(std::numeric_limits<double>::infinity())} {
  cluster.agree_on_root(
      [&] { work_.emplace(options, kind == kSegments ? is_segment : nullptr, identity); });
  finished_ = cluster.broadcast_value(work_ && work_->is_finished());
  if (finished_) return;
  attempt_ = cluster.broadcast(work_ ? work_->attempt() : "");
  segments_ = cluster.broadcast(work_ ? work_->segments() : "");
  passes_ = cluster.broadcast(work_ ? work_->passes() : "");
  cluster.agree([&] {
    if (!std::filesystem::is_directory(attempt_)) {
      reject("{} is not visible here. Choose an --out on a file system that all hosts share.",
             attempt_.parent_path());
    }
  });
}

void Output::begin(const Seeds& seeds, std::uint64_t batches, Attributes attributes) {
  attributes_ = std::move(attributes);
  saved_batches_.resize(divide_up(batches, 8));
  cluster_.agree_on_root([&] {
    work_->begin(seeds.checksum());
    if (finished_) return;
    for (const io::Path& segment : segments()) {
      for (const std::string& name : io::Hdf5Reader{segment}.names_in("/")) {
        const std::uint64_t batch = batch_named(name);
        saved_batches_.at(batch / 8) |= 1 << batch % 8;
      }
    }
  });
  cluster_.broadcast_bytes(writable_bytes_of(saved_batches_));
}

std::shared_ptr<Output::Segment> Output::enter_segment(std::uint64_t batch) {
  const std::scoped_lock lock{mutex_};
  if (!open_) {
    // No other segment has this batch, so none has this name.
    open_ = std::make_shared<Segment>(attempt_ / fmt::format("batches-{:06}.h5.open", batch));
    for (const auto& [name, value] : attributes_) open_->file.set_attribute(name, value);
  }
  ++open_->writers;
  return open_;
}

bool Output::leave_segment(const std::shared_ptr<Segment>& segment) {
  const std::scoped_lock lock{mutex_};
  if (segment == open_ && segment->age.seconds() >= checkpoint_seconds_) open_.reset();
  return --segment->writers == 0 && segment != open_;
}

void Output::write(std::uint64_t batch, const std::function<void(io::Hdf5Writer&)>& fill) {
  const std::shared_ptr<Segment> segment = enter_segment(batch);
  fill(segment->file);
  if (kind_ == kSegments) segment->file.file().start_sync();
  if (leave_segment(segment)) segment->commit(segments_);
}

void Output::commit() {
  cluster_.agree([&] {
    if (open_) std::exchange(open_, nullptr)->commit(segments_);
  });
}

std::vector<io::Path> Output::segments() const {
  std::vector<io::Path> paths;
  for (const auto& entry : std::filesystem::directory_iterator{segments_}) {
    if (is_segment(entry.path().filename())) paths.push_back(entry);
  }
  return paths;
}

Report confirm_finished(Run& run, Output& output, const SeedOptions& options) {
  run.load({.edges = false});
  const Seeds seeds{run.store(), options};
  output.begin(seeds, 0);
  return run.finish(seeds.size(), Outcome::kFoundDone);
}

}  // namespace farhop::job
