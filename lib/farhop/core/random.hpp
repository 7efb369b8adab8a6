// Counter-based random numbers: a stream depends on its key alone, so on no rank or thread.
// Samples and the shards' id index are defined by these functions, which must never change.
#pragma once

#include <cstdint>

namespace farhop {

// The SplitMix64 finaliser. It is a bijection, so distinct integers never collide.
constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

inline constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

template <class... Parts>
constexpr std::uint64_t make_key(Parts... parts) {
  std::uint64_t key = 0;
  ((key = mix(key + kGoldenRatio + static_cast<std::uint64_t>(parts))), ...);
  return key;
}

// Maps 64 uniform bits to [0, bound), keeping their order.
constexpr std::uint64_t scale_to(std::uint64_t bits, std::uint64_t bound) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(bits) * bound >> 64);
}

class Random {
 public:
  explicit constexpr Random(std::uint64_t key) : counter_{key} {}

  constexpr std::uint64_t next() { return mix(counter_ += kGoldenRatio); }
  constexpr std::uint64_t below(std::uint64_t bound) { return scale_to(next(), bound); }
  // Uniform in [0, 1).
  constexpr double unit() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  std::uint64_t counter_;
};

}  // namespace farhop
