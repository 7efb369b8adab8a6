#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>

#include "farhop/shard/manifest.hpp"

namespace farhop::shard {

using ByteSink = std::function<void(std::span<const std::byte>)>;

// Whether the name is `prefix`, 16 hexadecimal digits and ".h5".
bool is_tensor_file(std::string_view name, std::string_view prefix);

// Adds tensors to a folder, each in a file with a new name, which counts once an index lists it.
class TensorFiles {
 public:
  // Waits for the lock that keeps other writers out.
  TensorFiles(io::Path folder, std::string_view prefix, std::string_view lock_name);
  TensorFiles(const TensorFiles&) = delete;
  // Deletes what was written and not published.
  ~TensorFiles();

  // `fill` gives the sink all rows, in the shards' order. Returns the new array and file.
  Catalog write(const Manifest& manifest, const TensorInfo& tensor,
                const std::function<void(const ByteSink&)>& fill);
  // Takes a file out of the catalog, to be deleted once that is published.
  void drop(const std::string& file, Catalog& catalog);
  // Replaces the index by `text`, which lists `catalog`.
  void publish(std::string_view index_name, std::string_view text, const Catalog& catalog);

 private:
  io::Path folder_;
  std::string_view prefix_;
  io::File lock_;
  bool alone_;
  std::set<std::string> made_;
  std::set<std::string> dropped_;
};

}  // namespace farhop::shard
