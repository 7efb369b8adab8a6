#pragma once

#include <array>
#include <optional>

#include "farhop/core/text.hpp"
#include "farhop/sample/keys.hpp"
#include "farhop/sample/options.hpp"
#include "farhop/store/store.hpp"

namespace farhop::job {

// The lists of a sample::Query.
enum SeedColumn : std::size_t { kNodes, kTargets, kLabels, kTimes, kSeedColumns };
inline constexpr std::array<std::size_t, kSeedColumns> kSeedColumnBytes{
    sizeof(NodeId), sizeof(NodeId), sizeof(float), sizeof(sample::Key)};

enum class Order {
  kGiven,
  kLocal,  // grouped by part, and otherwise as given
};

struct SeedOptions {
  io::Path file;  // empty: every node, in input order
  bool are_links = false;
  bool uses_labels = true;  // of links
  io::Path times;
  std::string date_format;   // of their dates; empty: ISO 8601
  sample::Options sampling;  // that the seeds are for
  std::uint64_t batch_size = 1024;
  Order order = Order::kGiven;
  // Both are called on rank 0 only.
  Notify note = [](const std::string&) {};
  Notify warn = [](const std::string&) {};

  // Whether a file gives that column.
  bool has(std::size_t column) const {
    return column == kNodes ? !file.empty() : column == kTimes ? !times.empty() : are_links;
  }
};

// Refuses times of edges if the seeds have none to compare them with.
void check_seed_times(const SeedOptions& seeds, const sample::Options& sampling,
                      const shard::Manifest& manifest);

// The content of the seeds' files, checked and kept in temporary ones.
class SeedSpool {
 public:
  SeedSpool(const store::Store& store, const SeedOptions& options);

  std::uint64_t size() const { return size_; }
  void copy(std::size_t column, const store::Table& table) const;

 private:
  void append(std::size_t column, std::span<const std::byte> rows);
  void read_times(const store::Store& store, const SeedOptions& options);

  std::array<std::optional<io::File>, kSeedColumns> files_;
  std::array<std::uint64_t, kSeedColumns> rows_{};
  std::uint64_t size_;
};

}  // namespace farhop::job
