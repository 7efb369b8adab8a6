#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <limits>

#include "farhop/core/buffer.hpp"
#include "farhop/core/dtype.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/core/hash.hpp"
#include "farhop/core/parallel.hpp"
#include "farhop/core/text.hpp"

namespace farhop {

TEST_CASE("an integer id is text that prints back the same") {
  CHECK(parse_integer_id("0") == 0);
  CHECK(parse_integer_id("-9223372036854775808") == std::numeric_limits<std::int64_t>::min());
  for (const char* text : {"", "-", "007", "+7", "-0", "1.0", " 1", "9223372036854775808"}) {
    CHECK_MESSAGE(!parse_integer_id(text), std::string{text});
  }
}

TEST_CASE("sizes are read and written in powers of 1024") {
  CHECK(parse_bytes("0") == 0);
  CHECK(parse_bytes("512 MiB") == 512 << 20);
  CHECK(parse_bytes("1.5gb") == 3 << 29);
  for (const char* text : {"", "G", "-1", "2X", "nan", "1e30"}) CHECK(!parse_bytes(text));
  CHECK(format_bytes(3 << 29) == "1.5 GiB");
  CHECK(counted(2708, "node") == "2,708 nodes");
  CHECK(format_seconds(200) == "3 min 20 s");
}

TEST_CASE("every float16 converts to the value of its fields") {
  for (std::uint16_t bits = 0; bits <= 0x7c00; ++bits) {
    const int exponent = bits >> 10;
    const double expected = exponent == 31  ? std::numeric_limits<double>::infinity()
                            : exponent == 0 ? std::ldexp(bits, -24)
                                            : std::ldexp(1024 + bits % 1024, exponent - 25);
    const std::array pair{bits, static_cast<std::uint16_t>(bits | 0x8000)};
    std::array<double, 2> values{};
    convert(DType::kFloat16, bytes_of(pair).data(), std::span<double>{values});
    REQUIRE(values == std::array{expected, -expected});
  }
}

TEST_CASE("random numbers and checksums match their published vectors") {
  CHECK(Random{0}.next() == 0xe220a8397b1dcdaf);
  CHECK(checksum("") == 0x2d06800538d394c2);
  const std::string text(1000, 'a');
  Checksum sum;
  sum.add(bytes_of(text).first(300));
  sum.add(bytes_of(text).subspan(300));
  CHECK(sum.value() == checksum(text));
}

TEST_CASE("a buffer keeps its values when it grows onto huge pages") {
  Buffer<int> buffer;
  for (int i = 0; i < 1 << 20; ++i) buffer.push_back(i);
  CHECK(buffer[12345] == 12345);
  CHECK(reinterpret_cast<std::uintptr_t>(buffer.data()) % kCacheLine == 0);
}

TEST_CASE("an exception leaves a parallel loop") {
  CHECK_THROWS_AS(parallel_for(300, 3, [](std::size_t i) { checked_cast<std::uint8_t>(i); }),
                  Error);
}

}  // namespace farhop
