#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "farhop/core/random.hpp"

struct XXH3_state_s;

namespace farhop {

// XXH3, 64 bits.
std::uint64_t checksum(std::span<const std::byte> bytes);
inline std::uint64_t checksum(std::string_view text) {
  return checksum(std::as_bytes(std::span{text}));
}

// The same sum, of bytes that come in pieces.
class Checksum {
 public:
  Checksum();
  void add(std::span<const std::byte> bytes);
  std::uint64_t value() const;

 private:
  std::shared_ptr<XXH3_state_s> state_;
};

// The stable hash of a user's id, which keys its random numbers and its place in the id index.
inline std::uint64_t id_hash(std::int64_t id) { return make_key(id); }
inline std::uint64_t id_hash(std::string_view id) { return checksum(id); }

}  // namespace farhop
