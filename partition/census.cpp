#include "partition/census.hpp"

#include <cstring>

namespace farhop::partition {
namespace {

// Has `look` see each piece of the array. A piece is whole rows.
template <class MakeLook>
void watch(OutputArray& array, MakeLook make_look) {
  array.fill = [fill = std::move(array.fill), make_look](const ByteSink& sink) {
    auto look = make_look();
    fill([&](std::span<const std::byte> bytes) {
      look(bytes);
      sink(bytes);
    });
  };
}

// NaNs and infinities are the values whose exponent has every bit set.
template <class Bits>
std::uint64_t count_with(Bits exponent, std::span<const std::byte> bytes) {
  std::uint64_t count = 0;
  for (std::size_t i = 0; i < bytes.size() / sizeof(Bits); ++i) {
    Bits bits = 0;
    std::memcpy(&bits, &bytes[i * sizeof bits], sizeof bits);
    count += (bits & exponent) == exponent ? 1 : 0;
  }
  return count;
}

std::uint64_t count_not_finite(DType type, std::span<const std::byte> bytes) {
  if (type == DType::kFloat64) return count_with<std::uint64_t>(0x7ffULL << 52, bytes);
  if (type == DType::kFloat32) return count_with<std::uint32_t>(0xffU << 23, bytes);
  return count_with<std::uint16_t>(type == DType::kFloat16 ? 0x7c00 : 0x7f80, bytes);
}

}  // namespace

Census::Census(std::span<OutputArray> arrays, const Numbering& numbering) {
  floats_.reserve(arrays.size());
  for (OutputArray& array : arrays) {
    if (array.plan.name == shard::kInEdges) watch_edges(array, numbering);
    const DType type = array.plan.row.dtype;
    if (!is_float(type)) continue;
    std::uint64_t& count = floats_.emplace_back(Floats{array.plan.name}).not_finite;
    watch(array, [&count, type] {
      return [&count, type](auto bytes) { count += count_not_finite(type, bytes); };
    });
  }
}

void Census::watch_edges(OutputArray& array, const Numbering& numbering) {
  const std::size_t entry_bytes = array.plan.row.bytes();
  watch(array, [this, &numbering, entry_bytes] {
    // An edge is a repeat if the last edge from its source went to the same target.
    return [this, &numbering, entry_bytes, last_target = std::vector<NodeId>{}, node = NodeId{0},
            position = EdgePosition{0}](std::span<const std::byte> entries) mutable {
      last_target.resize(numbering.to_shard.size(), kNoNode);
      std::uint64_t loops = 0;
      std::uint64_t repeats = 0;
      while (!entries.empty()) {
        while (numbering.offsets[node + 1] == position) ++node;
        const NodeId target = node;
        const std::size_t count =
            std::min(numbering.offsets[node + 1] - position, entries.size() / entry_bytes);
        for (std::size_t i = 0; i < count; ++i) {
          NodeId source = 0;
          std::memcpy(&source, &entries[i * entry_bytes], sizeof source);
          loops += source == target ? 1 : 0;
          repeats += std::exchange(last_target[source], target) == target ? 1 : 0;
        }
        position += count;
        entries = entries.subspan(count * entry_bytes);
      }
      loops_ += loops;
      repeats_ += repeats;
    };
  });
}

void Census::report(const Notify& note) const {
  note(fmt::format("the edges include {} and {} of an earlier edge", counted(loops_, "self-loop"),
                   counted(repeats_, "repeat")));
  for (const auto& [array, count] : floats_) {
    if (count == 0) continue;
    note(fmt::format("warning: {} has {}, which will spread to any result computed from them",
                     array.substr(array.rfind('/') + 1), counted(count, "NaN or infinite value")));
  }
}

}  // namespace farhop::partition
