#include "partition/write/census.hpp"

#include <cstring>
#include <ranges>

#include "partition/look_ahead.hpp"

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

// Is given the entries of the in-edges, piece by piece.
class EdgeCounter {
 public:
  EdgeCounter(const Numbering& numbering, std::size_t entry_bytes, Census::EdgeCounts& counts)
      : numbering_{numbering},
        entry_bytes_{entry_bytes},
        counts_{counts},
        last_target_(numbering.to_shard.size(), kNoNode) {}

  void operator()(std::span<const std::byte> entries) {
    const auto sources = std::views::iota(std::size_t{0}, entries.size() / entry_bytes_) |
                         std::views::transform([entries, step = entry_bytes_](std::size_t at) {
                           NodeId source = 0;
                           std::memcpy(&source, &entries[at * step], sizeof source);
                           return source;
                         });
    Census::EdgeCounts counts = counts_;
    for (std::size_t at = 0; at < sources.size();) {
      find_target(passed_ + at);
      const NodeId target = target_;
      const std::size_t end =
          std::min<std::size_t>(numbering_.offsets[target + 1] - passed_, sources.size());
      for (; at < end; ++at) {
        look_ahead(last_target_, sources, at);
        const NodeId source = sources[static_cast<std::ptrdiff_t>(at)];
        counts.cut += source - part_start_ >= part_end_ - part_start_ ? 1 : 0;
        counts.loops += source == target ? 1 : 0;
        counts.repeats += std::exchange(last_target_[source], target) == target ? 1 : 0;
      }
    }
    passed_ += sources.size();
    counts_ = counts;
  }

 private:
  void find_target(EdgePosition position) {
    while (numbering_.offsets[target_ + 1] <= position) ++target_;
    while (part_end_ <= target_) {
      part_start_ = std::exchange(part_end_, part_end_ + numbering_.parts[next_part_++].nodes);
    }
  }

  const Numbering& numbering_;
  std::size_t entry_bytes_;
  Census::EdgeCounts& counts_;
  Buffer<NodeId> last_target_;  // by source: an edge that goes there again is a repeat
  EdgePosition passed_ = 0;
  NodeId target_ = 0;
  std::size_t next_part_ = 0;
  std::uint64_t part_start_ = 0;  // the nodes of the target's part
  std::uint64_t part_end_ = 0;
};

}  // namespace

Census::Census(std::span<OutputArray> arrays, const Numbering& numbering) {
  floats_.reserve(arrays.size());
  for (OutputArray& array : arrays) {
    if (array.plan.name == kOnlyEdges.array(shard::kInEdges)) {
      watch(array, [this, &numbering, entry_bytes = array.plan.row.bytes()] {
        return EdgeCounter{numbering, entry_bytes, edges_};
      });
    }
    const DType type = array.plan.row.dtype;
    if (!is_float(type)) continue;
    std::uint64_t& count = floats_.emplace_back(Floats{array.plan.name}).not_finite;
    watch(array, [&count, type] {
      return [&count, type](auto bytes) { count += count_not_finite(type, bytes); };
    });
  }
}

void Census::report(const Messages& say) const {
  say.note(fmt::format("the edges include {} and {} of an earlier edge",
                       counted(edges_.loops, "self-loop"), counted(edges_.repeats, "repeat")));
  for (const auto& [array, count] : floats_) {
    if (count == 0) continue;
    if (array == kOnlyNodes.tensor_array("y")) {
      say.note(fmt::format("y has {}, as for nodes without a label",
                           counted(count, "NaN or infinite value")));
      continue;
    }
    say.warn(fmt::format("{} has {}, which will spread to any result computed from them",
                         array.substr(array.rfind('/') + 1),
                         counted(count, "NaN or infinite value")));
  }
}

}  // namespace farhop::partition
