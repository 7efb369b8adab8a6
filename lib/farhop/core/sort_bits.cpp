#include "farhop/core/sort_bits.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace farhop {

void sort_by_bits(Buffer<std::uint64_t>& keys, Buffer<std::uint64_t>& scratch, unsigned low,
                  unsigned high) {
  constexpr unsigned kWidestDigit = 12;
  constexpr std::size_t kFewKeys = 256;
  if (keys.size() < kFewKeys || high == low) {
    std::ranges::sort(keys);
    return;
  }
  const auto digit_bits = divide_up(high - low, divide_up(high - low, kWidestDigit));
  const std::uint64_t digits = std::uint64_t{1} << digit_bits;
  std::array<std::uint32_t, 1 << kWidestDigit> next;
  reuse(scratch, keys.size());
  for (unsigned shift = low; shift < high; shift += digit_bits) {
    std::fill_n(next.begin(), digits, 0);
    for (const std::uint64_t key : keys) ++next[key >> shift & (digits - 1)];
    std::exclusive_scan(next.begin(), next.begin() + digits, next.begin(), 0U);
    for (const std::uint64_t key : keys) scratch[next[key >> shift & (digits - 1)]++] = key;
    keys.swap(scratch);
  }
}

}  // namespace farhop
