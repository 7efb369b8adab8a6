#include "farhop/job/output.hpp"

#include <fcntl.h>

#include <algorithm>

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
};

std::string batch_name(std::uint64_t batch) { return fmt::format("batch-{}", batch); }

std::uint64_t batch_named(const std::string& name) {
  return std::stoull(name.substr(name.find('-') + 1));
}

Output::Output(rma::Cluster& cluster, const OutputOptions& options, Kind kind)
    : cluster_{cluster}, kind_{kind} {
  cluster.agree_on_root([&] {
    staging_.emplace(options.path,
                     io::Overwrite{options.overwrite, kind == kSegments ? is_segment : nullptr});
  });
  work_folder_ = cluster.broadcast(staging_ ? staging_->folder() : "");
  segment_folder_ = kind == kSegments ? io::Staging::result_in(work_folder_) : work_folder_;
  cluster.agree([&] {
    if (!std::filesystem::is_directory(segment_folder_)) {
      reject("{} is not visible here. Choose an --out on a file system that all hosts share.",
             work_folder_);
    }
  });
}

void Output::write(std::uint64_t batch, const std::function<void(io::Hdf5Writer&)>& fill) {
  std::unique_lock lock{mutex_};
  if (!open_) {
    // No other rank has this batch, so none has this name.
    open_ = std::make_shared<Segment>(work_folder_ / fmt::format("batches-{:06}.h5.open", batch));
  }
  const std::shared_ptr<Segment> segment = open_;
  lock.unlock();
  fill(segment->file);
  // The disk then works while the next batch is sampled, and not only at the final sync.
  if (kind_ == kSegments)
    sync_file_range(segment->file.file().descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

void Output::commit() {
  cluster_.agree([&] {
    if (open_) std::exchange(open_, nullptr)->commit(segment_folder_);
  });
}

std::vector<io::Path> Output::segments() const {
  std::vector<io::Path> paths;
  for (const auto& entry : std::filesystem::directory_iterator{segment_folder_}) {
    if (is_segment(entry.path().filename())) paths.push_back(entry);
  }
  return paths;
}

}  // namespace farhop::job
