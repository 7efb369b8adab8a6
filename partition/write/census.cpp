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
  EdgeCounter(const EdgeNumbering& numbering, std::size_t entry_bytes, Census::EdgeCounts& counts)
      : numbering_{numbering},
        entry_bytes_{entry_bytes},
        counts_{counts},
        last_target_(numbering.sources.to_shard.size(), kNoNode) {}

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
          std::min<std::size_t>(numbering_.in.offsets[target + 1] - passed_, sources.size());
      for (; at < end; ++at) {
        look_ahead(last_target_, sources, at);
        const NodeId source = sources[static_cast<std::ptrdiff_t>(at)];
        counts.cut += source - part_start_ >= part_end_ - part_start_ ? 1 : 0;
        counts.loops += source == target ? 1 : 0;
        counts.repeats += std::exchange(last_target_[source], target) == target ? 1 : 0;
      }
    }
    passed_ += sources.size();
    if (&numbering_.sources != &numbering_.targets) counts.loops = 0;
    counts_ = counts;
  }

 private:
  void find_target(EdgePosition position) {
    while (numbering_.in.offsets[target_ + 1] <= position) ++target_;
    for (; targets_end_ <= target_; ++next_part_) {
      targets_end_ += numbering_.targets.counts[next_part_];
      part_start_ = std::exchange(part_end_, part_end_ + numbering_.sources.counts[next_part_]);
    }
  }

  const EdgeNumbering& numbering_;
  std::size_t entry_bytes_;
  Census::EdgeCounts& counts_;
  Buffer<NodeId> last_target_;  // by source: an edge that goes there again is a repeat
  EdgePosition passed_ = 0;
  NodeId target_ = 0;
  std::size_t next_part_ = 0;
  std::uint64_t targets_end_ = 0;  // of the target's part
  std::uint64_t part_start_ = 0;   // the sources in that part
  std::uint64_t part_end_ = 0;
};

}  // namespace

void Census::watch_entries(OutputArray& array, TypeIndex type, const EdgeNumbering& numbering) {
  watch(array, [this, type, &numbering, entry_bytes = array.plan.row.bytes()] {
    return EdgeCounter{numbering, entry_bytes, edges_[type]};
  });
}

void Census::watch_values(OutputArray& array, const Tensor& tensor) {
  const DType type = array.plan.row.dtype;
  if (!is_float(type)) return;
  if (tensor.domain == shard::Domain::kEdges && is_added_reverse(tensor.type)) return;
  std::uint64_t& count = floats_.emplace_back(Floats{tensor}).not_finite;
  watch(array, [&count, type] {
    return [&count, type](auto bytes) { count += count_not_finite(type, bytes); };
  });
}

std::uint64_t Census::cut_edges() const {
  std::uint64_t cut = 0;
  for (const EdgeCounts& counts : edges_) cut += counts.cut;
  return cut;
}

void Census::report(const Messages& say) const {
  for (TypeIndex type = 0; type < edges_.size(); ++type) {
    const EdgeCounts& counts = edges_[type];
    if (types_.is_typed && (counts.loops + counts.repeats == 0 || is_added_reverse(type))) continue;
    say.note(fmt::format("the edges{} include {} and {} of an earlier edge",
                         types_.of_type(shard::Domain::kEdges, type),
                         counted(counts.loops, "self-loop"), counted(counts.repeats, "repeat")));
  }
  for (const auto& [tensor, count] : floats_) {
    if (count == 0) continue;
    const std::string fact =
        fmt::format("{}{} has {}", tensor.name, types_.of_type(tensor.domain, tensor.type),
                    counted(count, "NaN or infinite value"));
    if (tensor.domain == shard::Domain::kNodes && tensor.name == "y") {
      say.note(fact + ", as for nodes without a label");
    } else {
      say.warn(fact + ", which will spread to any result computed from them");
    }
  }
}

}  // namespace farhop::partition
