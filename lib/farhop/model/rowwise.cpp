#include "farhop/model/rowwise.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "farhop/model/rowwise.cpp"
#include <hwy/foreach_target.h>

#include "farhop/model/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace farhop::model::HWY_NAMESPACE {
namespace {

// Replaces each vector of a tile's rows by function(tag, vector, column).
template <class Function>
void map_rows(std::span<float> tile, std::size_t width, const Function& function) {
  for (float* row = tile.data(); row != tile.data() + tile.size(); row += width) {
    for_each_vector(width, [&](auto tag, std::size_t i) HWY_ATTR {
      hn::StoreU(function(tag, hn::LoadU(tag, row + i), i), tag, row + i);
    });
  }
}

template <class Tag, class V>
V sigmoid(Tag tag, V x) {
  const V one = hn::Set(tag, 1.0F);
  return hn::Div(one, hn::Add(one, exponential(tag, hn::Neg(x))));
}

template <class Tag, class V>
V elu(Tag tag, V x, V alpha) {
  const V bent = hn::Expm1(tag, hn::Min(hn::Max(x, hn::Set(tag, -80.0F)), hn::Zero(tag)));
  return hn::IfThenElse(hn::Lt(x, hn::Zero(tag)), hn::Mul(alpha, bent), x);
}

// The normal distribution's, within 1e-7: Abramowitz and Stegun's formula 7.1.26 for erf.
template <class Tag, class V>
V cumulative_normal(Tag tag, V x) {
  constexpr std::array kTerms{1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F,
                              0.254829592F};
  const V one = hn::Set(tag, 1.0F);
  const V z = hn::Mul(hn::Abs(x), hn::Set(tag, 0.70710678F));
  const V t = hn::Div(one, hn::MulAdd(z, hn::Set(tag, 0.3275911F), one));
  V series = hn::Zero(tag);
  for (const float term : kTerms) series = hn::Mul(hn::Add(series, hn::Set(tag, term / 2)), t);
  const V tail = hn::Mul(series, exponential(tag, hn::Neg(hn::Mul(z, z))));
  return hn::IfThenElse(hn::Lt(x, hn::Zero(tag)), tail, hn::Sub(one, tail));
}

void scale_and_shift(const Affine& affine, std::span<float> tile) {
  const float* const scale = affine.scale.data();
  const float* const shift = affine.shift.data();
  map_rows(tile, affine.scale.size(), [=](auto tag, auto x, std::size_t i) HWY_ATTR {
    return hn::MulAdd(x, hn::LoadU(tag, scale + i), hn::LoadU(tag, shift + i));
  });
}

void activate(const Activation& activation, std::span<float> tile) {
  const float* const parameter = activation.parameter.data();
  const auto map = [&](const auto& function) {
    map_rows(tile, activation.parameter.size(), function);
  };
  switch (activation.kind) {
    case Activation::kRelu:
      return map([](auto tag, auto x, auto)
                     HWY_ATTR { return hn::IfThenZeroElse(hn::Lt(x, hn::Zero(tag)), x); });
    case Activation::kLeakyRelu:
      return map([=](auto tag, auto x, std::size_t i)
                     HWY_ATTR { return leaky(x, hn::LoadU(tag, parameter + i)); });
    case Activation::kElu:
      return map([=](auto tag, auto x, std::size_t i)
                     HWY_ATTR { return elu(tag, x, hn::LoadU(tag, parameter + i)); });
    case Activation::kSelu:
      return map([](auto tag, auto x, auto) HWY_ATTR {
        return hn::Mul(elu(tag, x, hn::Set(tag, 1.67326324F)), hn::Set(tag, 1.05070099F));
      });
    case Activation::kGelu:
      return map([](auto tag, auto x, auto)
                     HWY_ATTR { return hn::Mul(x, cumulative_normal(tag, x)); });
    case Activation::kGeluTanh:
      // (1 + tanh(u)) / 2 is sigmoid(2u), and here u is sqrt(2 / pi) (x + 0.044715 x^3).
      return map([](auto tag, auto x, auto) HWY_ATTR {
        const auto cubic = hn::MulAdd(hn::Mul(x, x), hn::Mul(x, hn::Set(tag, 0.044715F)), x);
        return hn::Mul(x, sigmoid(tag, hn::Mul(cubic, hn::Set(tag, 1.59576912F))));
      });
    case Activation::kSilu:
      return map([](auto tag, auto x, auto) HWY_ATTR { return hn::Mul(x, sigmoid(tag, x)); });
    case Activation::kTanh:
      return map([](auto tag, auto x, auto)
                     HWY_ATTR { return hn::IfThenElse(hn::IsNaN(x), x, hn::Tanh(tag, x)); });
    case Activation::kSigmoid:
      return map([](auto tag, auto x, auto) HWY_ATTR { return sigmoid(tag, x); });
    case Activation::kExp:
      return map([](auto tag, auto x, auto) HWY_ATTR { return exponential(tag, x); });
  }
}

template <class Function>
float sum_over(std::span<const float> row, const Function& function) {
  return sum_of(row.size(), [&](auto tag, std::size_t i)
                                HWY_ATTR { return function(tag, hn::LoadU(tag, &row[i])); });
}

void normalize_row(const Normalize& normalize, std::span<float> row) {
  const auto itself = [](auto, auto x) HWY_ATTR { return x; };
  const auto square = [](auto, auto x) HWY_ATTR { return hn::Mul(x, x); };
  const auto power = [](auto tag, auto x) HWY_ATTR { return exponential(tag, x); };
  const auto width = static_cast<float>(row.size());
  const auto subtract = [&](float amount) {
    for (float& value : row) value -= amount;
  };
  const auto divide = [&](float divisor) {
    write_scaled<Write::kSet>(row.data(), row.size(), 1 / divisor, row.data());
  };
  switch (normalize.kind) {
    case Normalize::kStandard:
      subtract(sum_over(row, itself) / width);
      return divide(std::sqrt(sum_over(row, square) / width + normalize.epsilon));
    case Normalize::kUnitLength:
      return divide(std::max(std::sqrt(sum_over(row, square)), normalize.epsilon));
    case Normalize::kSoftmax:
      subtract(std::ranges::max(row));
      map_rows(row, row.size(), [&](auto tag, auto x, auto) HWY_ATTR { return power(tag, x); });
      return divide(sum_over(row, itself));
    case Normalize::kLogSoftmax:
      subtract(std::ranges::max(row));
      return subtract(std::log(sum_over(row, power)));
  }
}

void normalize_rows(const Normalize& normalize, std::size_t width, std::span<float> tile) {
  for (std::size_t i = 0; i < tile.size(); i += width) {
    normalize_row(normalize, tile.subspan(i, width));
  }
}

void merge(Join::Kind kind, const float* other, std::span<float> tile) {
  if (kind == Join::kMultiply) {
    return map_rows(tile, tile.size(), [=](auto tag, auto x, std::size_t i) HWY_ATTR {
      return hn::Mul(x, hn::LoadU(tag, other + i));
    });
  }
  if (kind == Join::kMax) return write_scaled<Write::kMax>(other, tile.size(), 1, tile.data());
  write_scaled<Write::kAdd>(other, tile.size(), 1, tile.data());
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

HWY_EXPORT(scale_and_shift);
HWY_EXPORT(activate);
HWY_EXPORT(normalize_rows);
HWY_EXPORT(merge);
HWY_EXPORT(round_to_bfloat16);

void scale_and_shift(const Affine& affine, std::span<float> tile) {
  HWY_DYNAMIC_DISPATCH(scale_and_shift)(affine, tile);
}

void activate(const Activation& activation, std::span<float> tile) {
  HWY_DYNAMIC_DISPATCH(activate)(activation, tile);
}

void normalize_rows(const Normalize& normalize, std::size_t width, std::span<float> tile) {
  HWY_DYNAMIC_DISPATCH(normalize_rows)(normalize, width, tile);
}

void merge(Join::Kind kind, const float* other, std::span<float> tile) {
  HWY_DYNAMIC_DISPATCH(merge)(kind, other, tile);
}

void round_to_bfloat16(std::span<const float> values, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(round_to_bfloat16)(values, out);
}

}  // namespace farhop::model
#endif
