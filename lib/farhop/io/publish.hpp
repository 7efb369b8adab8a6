// Results appear whole or not at all: they are made under another name, synced and renamed.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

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
  // that a live process has claimed. What a dead one left is deleted.
  Staging(const Path& target, Overwrite overwrite);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  // Removes the folder.
  ~Staging();

  static Path folder_of(const Path& target);
  // For work files.
  const Path& folder() const { return folder_; }
  // Where to make the result. Where that is a folder, it exists.
  Path result() const { return result_in(folder_); }
  static Path result_in(const Path& folder) { return folder / "result"; }
  void publish();

 private:
  void check_target() const;

  Path target_;
  Path folder_;
  Overwrite overwrite_;
  std::optional<File> lock_;
};

}  // namespace farhop::io
