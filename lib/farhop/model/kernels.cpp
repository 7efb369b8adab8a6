#include "farhop/model/kernels.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "farhop/model/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace farhop::model::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// How many sources are summed in float32 before the sum moves to float64.
constexpr std::size_t kBlockSources = 128;
// How far the prefetches run ahead of the sums.
constexpr std::size_t kPrefetchBytes = 8192;
constexpr std::size_t kPrefetchTargets = 4;

// Stands for the element types that have no vector load.
struct Converted {};

// Calls body(tag, i) for vectors that cover [0, count) exactly, so nothing past a row is touched.
template <class Body>
HWY_INLINE void for_each_vector(std::size_t count, const Body& body) {
  const hn::ScalableTag<float> full;
  const hn::CappedTag<float, 4> four;
  std::size_t i = 0;
  for (; i + hn::Lanes(full) <= count; i += hn::Lanes(full)) body(full, i);
  for (; i + hn::Lanes(four) <= count; i += hn::Lanes(four)) body(four, i);
  for (; i < count; ++i) body(hn::CappedTag<float, 1>{}, i);
}

template <class Tag, class T>
HWY_INLINE hn::Vec<Tag> load_floats(Tag tag, const T* values) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(tag, values);
  } else {
    const auto wide = hn::PromoteTo(tag, hn::LoadU(hn::Rebind<T, Tag>{}, values));
    if constexpr (std::is_same_v<T, hwy::float16_t> && HWY_TARGET > HWY_AVX2) {
      // Highway's software conversion reads infinity and NaN as numbers from 65536 up.
      const auto exponent = hn::BitCast(tag, hn::Set(hn::RebindToUnsigned<Tag>{}, 0x7f800000));
      const auto special = hn::Ge(hn::Abs(wide), hn::Set(tag, 65536.0F));
      return hn::Or(wide, hn::IfThenElseZero(special, exponent));
    }
    return wide;
  }
}

enum class Write { kSet, kAdd };

// out = scale * values, or out += scale * values.
template <Write kWrite, class T>
HWY_INLINE void write_scaled(const T* values, std::size_t count, float scale, float* out) {
  for_each_vector(count, [&](auto tag, std::size_t i) HWY_ATTR {
    const auto value = load_floats(tag, values + i);
    if constexpr (kWrite == Write::kAdd) {
      hn::StoreU(hn::MulAdd(value, hn::Set(tag, scale), hn::LoadU(tag, out + i)), tag, out + i);
    } else {
      hn::StoreU(hn::Mul(value, hn::Set(tag, scale)), tag, out + i);
    }
  });
}

HWY_INLINE void prefetch(Row row, std::size_t bytes) {
  for (std::size_t i = 0; i < bytes; i += kCacheLine) __builtin_prefetch(row + i, 0, 3);
  __builtin_prefetch(row + bytes - 1, 0, 3);
}

// A Gather applied to some nodes whose rows hold T.
template <class T>
class Gatherer {
 public:
  Gatherer(const Gather& gather, const Neighborhoods& nodes, Sums& sums)
      : gather_{gather}, nodes_{nodes}, sums_{sums} {}

  void write_tile(std::size_t first, std::size_t count, float* tile) const {
    const std::size_t tile_width = gather_.tile_width();
    const bool reads_targets = !gather_.aggregate || gather_.aggregate->root != Root::kDropped ||
                               gather_.aggregate->reduction == Reduction::kNormalized;
    for (std::size_t target = first; target < first + count; ++target, tile += tile_width) {
      if (reads_targets && target + kPrefetchTargets < nodes_.targets.size()) {
        prefetch(nodes_.targets[target + kPrefetchTargets], gather_.row_width * value_bytes_);
      }
      if (!gather_.aggregate) {
        read<Write::kSet>(nodes_.targets[target], gather_.row_width, 1, tile);
        continue;
      }
      const std::size_t begin = nodes_.offsets[target];
      const std::size_t end = nodes_.offsets[target + 1];
      if (end - begin <= kBlockSources) {
        sum_block(begin, end);
        write_row(target, end - begin, tile);
      } else {
        add_to_total(begin, end, true);
        write_total(target, tile);
      }
    }
  }

  void add_to_total(std::size_t begin, std::size_t end, bool first) const {
    if (first) std::fill_n(sums_.total.begin(), width_, 0.0);
    sums_.sources = (first ? 0 : sums_.sources) + (end - begin);
    for (; begin < end; begin += kBlockSources) {
      sum_block(begin, std::min(end, begin + kBlockSources));
      for (std::size_t i = 0; i < width_; ++i) sums_.total[i] += sums_.block[i];
    }
  }

  void write_total(std::size_t target, float* out) const {
    std::copy_n(sums_.total.begin(), width_, sums_.block.begin());
    write_row(target, sums_.sources, out);
  }

 private:
  template <Write kWrite>
  HWY_INLINE void read(Row row, std::size_t count, float scale, float* out) const {
    if constexpr (std::is_same_v<T, Converted>) {
      std::array<float, 256> floats;
      for (std::size_t i = 0; i < count; i += floats.size()) {
        const std::span piece{floats.data(), std::min(floats.size(), count - i)};
        convert(gather_.dtype, row + i * value_bytes_, piece);
        write_scaled<kWrite>(piece.data(), piece.size(), scale, out + i);
      }
    } else {
      write_scaled<kWrite>(reinterpret_cast<const T*>(row), count, scale, out);
    }
  }

  HWY_INLINE void sum_block(std::size_t begin, std::size_t end) const {
    // Copies, since the compiler must assume that a vector store may change any member.
    float* const sum = sums_.block.data();
    const std::span<const Row> sources = nodes_.sources;
    const float* const scales =
        gather_.aggregate->reduction == Reduction::kNormalized ? nodes_.edge_scale.data() : nullptr;
    const std::size_t width = width_;
    const std::size_t bytes = width * value_bytes_;
    const std::size_t ahead = sources_ahead_;

    if (begin == end) std::fill_n(sum, width, 0.0F);
    for (std::size_t edge = begin; edge < end; ++edge) {
      if (edge + ahead < sources.size()) prefetch(sources[edge + ahead], bytes);
      const float scale = scales != nullptr ? scales[edge] : 1;
      if (edge == begin) {
        read<Write::kSet>(sources[edge], width, scale, sum);
      } else {
        read<Write::kAdd>(sources[edge], width, scale, sum);
      }
    }
  }

  // Completes the sum in sums_.block with the target's own row.
  HWY_INLINE void write_row(std::size_t target, std::size_t degree, float* out) const {
    const Row own = nodes_.targets[target];
    float* const sum = sums_.block.data();
    float scale = 1;
    switch (gather_.aggregate->reduction) {
      case Reduction::kMean:
        if (degree > 0) scale /= static_cast<float>(degree);
        break;
      case Reduction::kNormalized:
        read<Write::kAdd>(own, width_, nodes_.loop_scale[target], sum);
        break;
    }
    write_scaled<Write::kSet>(sum, width_, scale, out);
    switch (gather_.aggregate->root) {
      case Root::kDropped:
        break;
      case Root::kAppended:
        read<Write::kSet>(own, width_, 1, out + width_);
        break;
      case Root::kAdded:
        read<Write::kAdd>(own + gather_.row_width / 2 * value_bytes_, width_, 1, out);
        break;
    }
  }

  const Gather& gather_;
  const Neighborhoods& nodes_;
  Sums& sums_;
  std::size_t width_ = gather_.message_width();
  std::size_t value_bytes_ = size_of(gather_.dtype);
  std::size_t sources_ahead_ = kPrefetchBytes / (width_ * value_bytes_ + kCacheLine) + 1;
};

template <class Body>
void with_gatherer(const Gather& gather, const Neighborhoods& nodes, Sums& sums, const Body& body) {
  switch (gather.dtype) {
    case DType::kFloat32:
      return body(Gatherer<float>{gather, nodes, sums});
    case DType::kFloat16:
      return body(Gatherer<hwy::float16_t>{gather, nodes, sums});
    case DType::kBfloat16:
      return body(Gatherer<hwy::bfloat16_t>{gather, nodes, sums});
    default:
      return body(Gatherer<Converted>{gather, nodes, sums});
  }
}

void gather_tile(const Gather& gather, const Neighborhoods& nodes, std::size_t first,
                 std::size_t count, Sums& sums, float* tile) {
  with_gatherer(gather, nodes, sums,
                [&](const auto& gatherer) { gatherer.write_tile(first, count, tile); });
}

void gather_piece(const Gather& gather, const Neighborhoods& piece, bool first, Sums& sums) {
  with_gatherer(gather, piece, sums, [&](const auto& gatherer) {
    gatherer.add_to_total(piece.offsets[0], piece.offsets[1], first);
  });
}

void finish_pieces(const Gather& gather, const Neighborhoods& piece, Sums& sums, float* row) {
  with_gatherer(gather, piece, sums, [&](const auto& gatherer) { gatherer.write_total(0, row); });
}

void add_bias(std::span<const float> bias, std::span<float> tile) {
  for (std::size_t i = 0; i < tile.size(); i += bias.size()) {
    write_scaled<Write::kAdd>(bias.data(), bias.size(), 1, &tile[i]);
  }
}

void relu(std::span<float> tile) {
  for_each_vector(tile.size(), [values = tile.data()](auto tag, std::size_t i) HWY_ATTR {
    const auto value = hn::LoadU(tag, values + i);
    hn::StoreU(hn::IfThenZeroElse(hn::Lt(value, hn::Zero(tag)), value), tag, values + i);
  });
}

// Highway's own conversion truncates, which would bias every row towards zero.
void round_to_bfloat16(std::span<const float> values, std::byte* out) {
  auto* const narrow = reinterpret_cast<std::uint16_t*>(out);
  for_each_vector(values.size(), [narrow, wide = values.data()](auto tag, std::size_t i) HWY_ATTR {
    const hn::RebindToUnsigned<decltype(tag)> word;
    const hn::Rebind<std::uint16_t, decltype(tag)> half;
    const auto value = hn::LoadU(tag, wide + i);
    const auto bits = hn::BitCast(word, value);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(word, 1));
    const auto rounded = hn::ShiftRight<16>(hn::Add(bits, hn::Add(odd, hn::Set(word, 0x7fff))));
    const auto is_nan = hn::RebindMask(word, hn::IsNaN(value));
    const auto result = hn::IfThenElse(is_nan, hn::Set(word, 0x7fc0), rounded);
    hn::StoreU(hn::DemoteTo(half, hn::BitCast(hn::RebindToSigned<decltype(tag)>{}, result)), half,
               narrow + i);
  });
}

}  // namespace
}  // namespace farhop::model::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace farhop::model {

HWY_EXPORT(gather_tile);
HWY_EXPORT(gather_piece);
HWY_EXPORT(finish_pieces);
HWY_EXPORT(add_bias);
HWY_EXPORT(relu);
HWY_EXPORT(round_to_bfloat16);

void gather_tile(const Gather& gather, const Neighborhoods& nodes, std::size_t first,
                 std::size_t count, Sums& sums, float* tile) {
  HWY_DYNAMIC_DISPATCH(gather_tile)(gather, nodes, first, count, sums, tile);
}

void gather_piece(const Gather& gather, const Neighborhoods& piece, bool first, Sums& sums) {
  HWY_DYNAMIC_DISPATCH(gather_piece)(gather, piece, first, sums);
}

void finish_pieces(const Gather& gather, const Neighborhoods& piece, Sums& sums, float* row) {
  HWY_DYNAMIC_DISPATCH(finish_pieces)(gather, piece, sums, row);
}

void add_bias(std::span<const float> bias, std::span<float> tile) {
  HWY_DYNAMIC_DISPATCH(add_bias)(bias, tile);
}

void relu(std::span<float> tile) { HWY_DYNAMIC_DISPATCH(relu)(tile); }

void round_to_bfloat16(std::span<const float> values, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(round_to_bfloat16)(values, out);
}

}  // namespace farhop::model
#endif
