#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "farhop/io/file.hpp"
#include "farhop/shard/manifest.hpp"

namespace farhop::partition {

inline constexpr std::uint32_t kMaxParts = 1 << 16;

// Whether an array of edges is E × 2 or 2 × E.
enum class EdgeAxis { kRows, kColumns };

// An edge file, and the user's answers to what the file may leave open.
struct EdgeSource {
  io::Path path;
  std::optional<bool> header;
  // A name in the header, or a number from 1. Both or neither are set.
  std::string source_column;
  std::string target_column;
  std::optional<EdgeAxis> axis;
};

struct TensorSource {
  shard::Domain domain;
  std::string name;
  io::Path path;
};

struct Options {
  EdgeSource edges;
  std::vector<TensorSource> tensors;
  bool undirected = false;
  std::int64_t first_id = 0;
  std::uint32_t parts = 1;
  std::uint64_t seed = 0;
  int threads = 1;
  // The most of one array that is put in order in memory. Larger ones pass through a scratch file.
  std::uint64_t window_bytes = 64 << 20;
  io::Path out;
  bool overwrite = false;
};

}  // namespace farhop::partition
