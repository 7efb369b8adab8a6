#include "farhop/io/publish.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <thread>
#include <vector>

#include "farhop/core/buffer.hpp"
#include "farhop/core/fail.hpp"

namespace farhop::io {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kLockName = "farhop.lock";
constexpr Seconds kLockRetry{0.05};

// A link is followed, so that the result lands on the file system that the user linked to.
Path resolved(const Path& target) {
  if (target.empty()) reject("the output's name is empty. Give a path.");
  const Path path = fs::weakly_canonical(fs::absolute(target));
  return path.has_filename() ? path : path.parent_path();
}

void rename_or_fail(const Path& from, const Path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) fail_to_write(to);
}

void replace_folder(const Path& staged, const Path& target) {
  if (renameat2(AT_FDCWD, staged.c_str(), AT_FDCWD, target.c_str(), RENAME_EXCHANGE) == 0) {
    fs::remove_all(staged);
    return;
  }
  // NFS and Lustre can't exchange names. The old result stays whole beside the target meanwhile.
  const Path aside = fmt::format("{}.replaced-{:08x}", target, std::random_device{}());
  rename_or_fail(target, aside);
  rename_or_fail(staged, target);
  fs::remove_all(aside);
}

}  // namespace

void publish(const Path& staged, const Path& target) {
  if (fs::is_directory(staged)) {
    for (const auto& entry : fs::directory_iterator{staged}) sync(entry);
  }
  sync(staged);
  if (fs::is_directory(staged) && fs::is_directory(target) && !fs::is_empty(target)) {
    replace_folder(staged, target);
  } else {
    rename_or_fail(staged, target);
  }
  sync(fs::absolute(target).parent_path());
}

void publish_text(const Path& target, std::string_view text) {
  const Path staged = fmt::format("{}.{:08x}.tmp", target, std::random_device{}());
  try {
    File::create(staged).write_at(0, bytes_of(text));
    publish(staged, target);
  } catch (...) {
    unlink(staged.c_str());
    throw;
  }
}

Path Staging::folder_of(const Path& target) { return resolved(target) += ".partial"; }

Staging::Staging(const Path& target, Overwrite overwrite, Seconds patience)
    : target_{resolved(target)}, folder_{folder_of(target)}, overwrite_{std::move(overwrite)} {
  check_target();
  if (fs::exists(folder_) && !fs::is_empty(folder_) && !fs::exists(folder_ / kLockName)) {
    reject("{} is in the way, and farhop did not make it. Move it, or choose another output.",
           folder_);
  }
  make_folder(folder_);
  lock_ = File::update(folder_ / kLockName);
  for (const Stopwatch waiting; !lock_->try_lock(); std::this_thread::sleep_for(kLockRetry)) {
    if (waiting.seconds() < patience.count()) continue;
    reject("another job is writing {}. Wait for it to end, or choose another output.", target_);
  }
  drop_work_files();
  if (overwrite_.is_ours) make_folder(result());
}

Staging::~Staging() {
  // The lock goes last, since it marks the folder as ours if we are killed on the way.
  drop_work_files();
  std::error_code error;
  if (fs::exists(kept(), error)) return;
  lock_.reset();
  fs::remove_all(folder_, error);
}

// The rename makes it vanish at once, for a later job and for any process that still writes there.
void Staging::drop(const Path& entry) const {
  const Path aside = folder_ / fmt::format("dropped-{:08x}", std::random_device{}());
  std::error_code error;
  fs::rename(entry, aside, error);
  fs::remove_all(error ? entry : aside, error);
}

void Staging::drop_work_files() const {
  std::error_code error;
  std::vector<Path> entries;
  for (fs::directory_iterator entry{folder_, error}; entry != fs::directory_iterator{};
       entry.increment(error)) {
    if (entry->path().filename() != kLockName && entry->path() != kept()) entries.push_back(*entry);
  }
  for (const Path& entry : entries) drop(entry);
}

void Staging::check_target() const {
  if (!fs::exists(target_)) return;
  const bool wants_folder = static_cast<bool>(overwrite_.is_ours);
  if (wants_folder ? !fs::is_directory(target_) : !fs::is_regular_file(target_)) {
    reject("{} exists and is not a {}. Choose another output.", target_,
           wants_folder ? "folder" : "plain file");
  }
  if (wants_folder && fs::is_empty(target_)) return;
  if (!overwrite_.allowed) {
    reject("{} exists. Pass --overwrite to replace it, or choose another output.", target_);
  }
  if (!wants_folder) return;
  for (const auto& entry : fs::directory_iterator{target_}) {
    if (!overwrite_.is_ours(entry.path().filename())) {
      reject("{} holds {}, which --overwrite would delete. Move it, or choose another output.",
             target_, entry.path().filename());
    }
  }
}

void Staging::publish() {
  check_target();
  io::publish(result(), target_);
  drop_kept();
}

}  // namespace farhop::io
