// Results appear whole or not at all: they are made under another name, synced and renamed.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "farhop/core/clock.hpp"
#include "farhop/io/file.hpp"

namespace farhop::io {

// Syncs the file or flat folder `staged` and renames it to `target`, in place of what is there.
void publish(const Path& staged, const Path& target);
void publish_text(const Path& target, std::string_view text);

// What a command may do about an output that exists already.
struct Overwrite {
  bool allowed = false;
  // Set where the output is a folder. An old one is replaced only if this accepts every name in
  // it, so that a mistyped path never deletes anything else.
  std::function<bool(const Path& name)> is_ours;
};

// One process's claim on an output, and the folder `TARGET.partial` in which it is made.
class Staging {
 public:
  // Refuses an output that exists, unless it is an empty folder or may be overwritten, and one
  // that a live process still claims after `patience`. What a dead one left is deleted, but for
  // kept().
  Staging(const Path& target, Overwrite overwrite, Seconds patience = {});
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  // Removes the folder, unless it has kept().
  ~Staging();

  static Path folder_of(const Path& target);
  // For work files.
  const Path& folder() const { return folder_; }
  // Where to make the result. Where that is a folder, it exists.
  Path result() const { return folder_ / "result"; }
  // A folder that the caller may make. It outlives the claim, until the result is published.
  Path kept() const { return kept_in(folder_); }
  static Path kept_in(const Path& folder) { return folder / "saved"; }
  void drop_kept() const { drop(kept()); }
  void publish();

 private:
  void check_target() const;
  void drop(const Path& entry) const;
  void drop_work_files() const;

  Path target_;
  Path folder_;
  Overwrite overwrite_;
  std::optional<File> lock_;
};

}  // namespace farhop::io
