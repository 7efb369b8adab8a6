// What a job keeps under OUT.partial so that a later one can finish it. Only rank 0 has one.
#pragma once

#include <optional>

#include "farhop/io/publish.hpp"
#include "farhop/job/identity.hpp"

namespace farhop::job {

struct OutputOptions {
  io::Path path;
  bool overwrite = false;
  bool resume = false;
  std::optional<double> checkpoint_seconds;  // none: the job can't be resumed
};

class SavedWork {
 public:
  // Claims the output, and refuses saved work that the options neither resume nor overwrite.
  // `is_ours` is as in io::Overwrite.
  SavedWork(OutputOptions options, std::function<bool(const io::Path&)> is_ours, Identity identity);
  SavedWork(const SavedWork&) = delete;
  // Leaves the work in place, unless the job has failed before it did any.
  ~SavedWork();

  // Whether --resume has found the result whole. The folders below then don't exist.
  bool is_finished() const { return finished_; }
  bool may_replace() const { return options_.overwrite || resuming_; }
  // Completes the identity, and checks or records it. No work is saved before this.
  void begin(std::uint64_t seed_checksum);

  const io::Staging& staging() const { return *staging_; }
  // Files are written here, and renamed into one of the next two once whole. Each job has its own
  // and deletes the others', so a rank that has outlived its job can't add anything.
  const io::Path& attempt() const { return attempt_; }
  io::Path segments() const { return staging_->kept() / "segments"; }
  io::Path passes() const { return staging_->kept() / "passes"; }

  // Publishes the staging's result, or else the folder of segments.
  void publish(bool of_segments);

 private:
  io::Path record() const { return staging_->kept() / "job.json"; }
  bool has_work() const;
  void check_identity() const;

  OutputOptions options_;
  Identity identity_;
  std::optional<io::Staging> staging_;
  io::Path attempt_;
  bool finished_ = false;
  bool resuming_ = false;
};

}  // namespace farhop::job
