#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "farhop/core/random.hpp"

namespace farhop::engine {

// A random order of [0, size) that is computed one place at a time, and never stored. A Feistel
// network permutes the next power of four; a value that lands outside goes through it again.
class Permutation {
 public:
  constexpr Permutation(std::uint64_t size, std::uint64_t key)
      : size_{size},
        key_{key},
        half_bits_{std::max(kLeastHalfBits, (static_cast<int>(std::bit_width(size - 1)) + 1) / 2)} {
  }

  constexpr std::uint64_t operator()(std::uint64_t place) const {
    place = scramble(place);
    while (place >= size_) place = scramble(place);
    return place;
  }

 private:
  // Narrower halves, or fewer rounds, would make some orders of a short list likelier than others.
  static constexpr int kLeastHalfBits = 3;
  static constexpr int kRounds = 8;

  constexpr std::uint64_t scramble(std::uint64_t value) const {
    const std::uint64_t mask = (std::uint64_t{1} << half_bits_) - 1;
    Random round_keys{key_};
    for (int round = 0; round < kRounds; ++round) {
      const std::uint64_t low = value & mask;
      value = low << half_bits_ | (((value >> half_bits_) ^ mix(round_keys.next() + low)) & mask);
    }
    return value;
  }

  std::uint64_t size_;
  std::uint64_t key_;
  int half_bits_;
};

}  // namespace farhop::engine
