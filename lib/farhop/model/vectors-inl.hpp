// What the kernels share. Highway includes this file once for each instruction set.
#if defined(FARHOP_MODEL_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FARHOP_MODEL_VECTORS_INL
#undef FARHOP_MODEL_VECTORS_INL
#else
#define FARHOP_MODEL_VECTORS_INL
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <type_traits>

#include "farhop/core/buffer.hpp"

HWY_BEFORE_NAMESPACE();
namespace farhop::model::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// How many sources are summed in float32 before the sum moves to float64.
inline constexpr std::size_t kBlockSources = 128;
inline constexpr std::size_t kPrefetchTargets = 4;

// How many sources the prefetches run ahead of the sums.
inline std::size_t sources_ahead(std::size_t message_bytes) {
  constexpr std::size_t kPrefetchBytes = 8192;
  return kPrefetchBytes / (message_bytes + kCacheLine) + 1;
}

HWY_INLINE void prefetch(Row row, std::size_t bytes) {
  for (std::size_t i = 0; i < bytes; i += kCacheLine) __builtin_prefetch(row + i, 0, 2);
  __builtin_prefetch(row + bytes - 1, 0, 2);
}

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

// The sum of the vectors term(tag, i) that cover [0, count).
template <class Term>
HWY_INLINE float sum_of(std::size_t count, const Term& term) {
  float total = 0;
  std::size_t i = 0;
  const auto add = [&](auto tag) HWY_ATTR {
    if (i + hn::Lanes(tag) > count) return;
    auto sum = hn::Zero(tag);
    for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag)) sum = hn::Add(sum, term(tag, i));
    total += hn::GetLane(hn::SumOfLanes(tag, sum));
  };
  add(hn::ScalableTag<float>{});
  add(hn::CappedTag<float, 4>{});
  add(hn::CappedTag<float, 1>{});
  return total;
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

// These three keep NaN, as PyTorch does.
template <class V>
HWY_INLINE V larger(V a, V b) {
  return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
}

template <class V>
HWY_INLINE V leaky(V value, V slope) {
  return hn::IfThenElse(hn::Lt(value, hn::Zero(hn::DFromV<V>{})), hn::Mul(value, slope), value);
}

// Flat outside the range in which the result is a normal float.
template <class Tag, class V>
HWY_INLINE V exponential(Tag tag, V power) {
  const V least = hn::Set(tag, -87.0F);
  const V result = hn::Exp(tag, hn::Min(hn::Max(power, least), hn::Set(tag, 88.0F)));
  return hn::IfThenElse(hn::IsNaN(power), power, hn::IfThenZeroElse(hn::Lt(power, least), result));
}

enum class Write { kSet, kAdd, kMax };

// Combines scale * values with `out`.
template <Write kWrite, class T>
HWY_INLINE void write_scaled(const T* values, std::size_t count, float scale, float* out) {
  for_each_vector(count, [&](auto tag, std::size_t i) HWY_ATTR {
    const auto value = load_floats(tag, values + i);
    const auto factor = hn::Set(tag, scale);
    if constexpr (kWrite == Write::kAdd) {
      hn::StoreU(hn::MulAdd(value, factor, hn::LoadU(tag, out + i)), tag, out + i);
    } else if constexpr (kWrite == Write::kMax) {
      hn::StoreU(larger(hn::Mul(value, factor), hn::LoadU(tag, out + i)), tag, out + i);
    } else {
      hn::StoreU(hn::Mul(value, factor), tag, out + i);
    }
  });
}

}  // namespace farhop::model::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
