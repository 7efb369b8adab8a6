#include "farhop/job/saved_work.hpp"

#include <linux/limits.h>
#include <sys/xattr.h>

#include <random>

#include "farhop/core/fail.hpp"

namespace farhop::job {
namespace {

namespace fs = std::filesystem;

// A result carries its job's identity in this extended attribute, since .npy and .csv have no room
// for it. A copy may lose it, and some file systems have none.
constexpr const char* kIdentityAttribute = "user.farhop.job";
// Among the saved work, this file says that the job was given --overwrite.
constexpr std::string_view kReplacesName = "replaces";
// The ranks of a job whose launcher was killed take a second or two to notice.
constexpr Seconds kDyingTime{5};

std::string identity_text_of(const io::Path& result) {
  std::string text(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(result.c_str(), kIdentityAttribute, text.data(), text.size());
  return text.substr(0, std::max<ssize_t>(size, 0));
}

bool has_content(const io::Path& path) { return fs::exists(path) && !fs::is_empty(path); }

}  // namespace

SavedWork::SavedWork(OutputOptions options, std::function<bool(const io::Path&)> is_ours,
                     Identity identity)
    : options_{std::move(options)}, identity_{std::move(identity)} {
  const io::Path partial = io::Staging::folder_of(options_.path);
  const bool replaces =
      options_.overwrite ||
      (options_.resume && fs::exists(io::Staging::kept_in(partial) / kReplacesName));
  finished_ = options_.resume && !replaces && has_content(options_.path);
  if (finished_) {
    check_identity();
    if (!fs::exists(partial)) return;
  }
  staging_.emplace(options_.path, io::Overwrite{replaces || finished_, std::move(is_ours)},
                   options_.resume ? kDyingTime : Seconds{});
  resuming_ = options_.resume && !finished_ && fs::exists(record());
  if (resuming_) {
    check_identity();
  } else if (has_work() && !options_.overwrite && !finished_) {
    reject("{} holds unfinished work. Pass --resume to finish it, or --overwrite to start afresh.",
           partial);
  }
  options_.overwrite = replaces;
  attempt_ = staging_->folder() / fmt::format("attempt-{:08x}", std::random_device{}());
  io::make_folder(attempt_);
}

SavedWork::~SavedWork() {
  const bool failed = std::uncaught_exceptions() > 0;
  if (!staging_ || !failed || resuming_) return;
  try {
    if (!options_.checkpoint_seconds || !has_work()) staging_->drop_kept();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first failure is reported
  }
}

bool SavedWork::has_work() const {
  return fs::exists(record()) && (has_content(segments()) || has_content(passes()));
}

void SavedWork::check_identity() const {
  if (!finished_) return require_same_job(identity_, io::read_text(record()), staging_->folder());
  const std::string text = identity_text_of(options_.path);
  if (!text.empty()) require_same_job(identity_, text, options_.path);
}

void SavedWork::begin(std::uint64_t seed_checksum) {
  identity_["the seed list"] = shard::to_hex(seed_checksum);
  if (finished_ || resuming_) check_identity();
  if (finished_) {
    // A job that was killed just after it published has left its work behind.
    if (staging_ && !identity_text_of(options_.path).empty()) staging_->drop_kept();
    return;
  }
  if (!resuming_) staging_->drop_kept();
  io::make_folder(segments());
  io::make_folder(passes());
  if (!options_.checkpoint_seconds) return;
  if (options_.overwrite) io::publish_text(staging_->kept() / kReplacesName, "");
  if (!resuming_) io::publish_text(record(), to_text(identity_));
}

void SavedWork::publish(bool of_segments) {
  // Publishing may exchange the two folders, so the segments must first cease to be saved work.
  const io::Path result = staging_->result();
  if (of_segments) io::publish(segments(), result);
  const std::string text = to_text(identity_);
  setxattr(result.c_str(), kIdentityAttribute, text.data(), text.size(), 0);
  try {
    staging_->publish();
  } catch (const InputError&) {  // the target is refused, so nothing has moved
    if (of_segments) io::publish(result, segments());
    throw;
  }
}

}  // namespace farhop::job
