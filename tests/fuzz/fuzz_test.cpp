#include <doctest/doctest.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <array>

#include "farhop/core/hash.hpp"
#include "fuzz/targets.hpp"
#include "support/npy_bytes.hpp"
#include "support/refusal.hpp"

namespace farhop::fuzz {
namespace {

using test::replaced;

constexpr int kMutants = 400;
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kMarks{"\n\r\t ,;:\"#%-+.[]{}()\0", 20};
constexpr auto kNumbers = std::to_array<std::string_view>(
    {"0", "1", "2", "3", "-1", "0.5", "007", "1e300", "nan", "4294967296", "4611686018427387904",
     "9223372036854775808", "18446744073709551615", "18446744073709551616"});

void mutate(std::string& bytes, const Target& target, Random& random) {
  const auto any_of = [&](const auto& list) -> auto& { return list[random.below(list.size())]; };
  const std::size_t at = random.below(bytes.size() + 1);
  const std::size_t length = 1 + random.below(12);
  switch (random.below(6)) {
    case 0:
      bytes.replace(at, 1, 1, static_cast<char>(random.next()));
      break;
    case 1:
      bytes.insert(at, 1, any_of(kMarks));
      break;
    case 2:
      bytes.erase(at, random.below(8) == 0 ? std::string::npos : 1 + length / 4);
      break;
    case 3: {
      const std::string& other = any_of(target.samples).bytes;
      bytes.insert(at, other, random.below(other.size()), length);
      break;
    }
    default: {
      const std::size_t start = std::min(bytes.find_first_of(kDigits, at), bytes.size());
      bytes.replace(start, bytes.find_first_not_of(kDigits, start) - start, any_of(kNumbers));
    }
  }
}

std::string escaped(std::string_view bytes) {
  std::string text;
  for (const unsigned char c : bytes) {
    text += c >= ' ' && c <= '~' && c != '\\' ? std::string(1, c) : fmt::format("\\x{:02x}", c);
  }
  return text;
}

void check_refused(const char* target, const std::string& bytes, std::string_view words) {
  test::check_refusal([&] { target_named(target).read(bytes); }, words);
}

long peak_kibibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

// First, since a peak that other tests had raised would hide an allocation.
TEST_CASE("a header that claims a huge size is refused, and takes no memory") {
  const long peak = peak_kibibytes();
  // The first could well be allocated, so only the peak would show it.
  for (const std::uint64_t size : {1ULL << 28, 1ULL << 40, 1ULL << 62}) {
    CAPTURE(size);
    const bool too_many_nodes = size > 1ULL << 32;
    check_refused("npy", test::npy_bytes<char>(DType::kInt8, {size}, {1}), "cut short");
    check_refused("npy", test::npy_bytes<char>(DType::kInt8, {size, size, size}, {1}), "damaged");
    const auto length = [](std::uint64_t bytes) {
      return std::string(reinterpret_cast<const char*>(&bytes), sizeof bytes);
    };
    check_refused("safetensors", length(size) + "{}", "claims a header");
    const std::string header =
        fmt::format(R"({{"a":{{"dtype":"I8","shape":[{0}],"data_offsets":[0,{0}]}}}})", size);
    check_refused("safetensors", length(header.size()) + header, "truncated");
    check_refused("matrix_market", fmt::format("2 2 {}\n1 2 0.5\n", size), "ends after 1 of");
    check_refused("metis", fmt::format("2 {}\n2\n1\n", size), "announces twice");
    check_refused("metis", fmt::format("2 1 10 {}\n2\n1\n", size), "lacks a weight");
    if (!too_many_nodes) continue;
    check_refused("matrix_market", fmt::format("{0} {0} 1\n1 2\n", size), "claims");
    check_refused("metis", fmt::format("{} 1\n2\n1\n", size), "claims");
  }
  check_refused("npy", {"\x93NUMPY\x02\x00\xff\xff\xff\x7f{", 13}, "damaged");
  CHECK(peak_kibibytes() - peak < 128 << 10);
}

TEST_CASE("valid samples are read with their values") {
  for (const Target& target : targets()) {
    for (const Sample& sample : target.samples) {
      INFO(target.name, ": ", escaped(sample.bytes));
      CHECK(target.read(sample.bytes) == sample.reading);
    }
  }
}

TEST_CASE("a mutated sample is read consistently or refused") {
  for (const Target& target : targets()) {
    INFO(target.name);
    Random random{checksum(target.name)};
    int refused = 0;
    int changed = 0;
    for (int round = 0; round < kMutants; ++round) {
      const Sample& sample = target.samples[round % target.samples.size()];
      std::string bytes = sample.bytes;
      for (auto left = 1 + random.below(3); left > 0; --left) mutate(bytes, target, random);
      INFO(escaped(bytes));
      std::optional<std::string> reading;
      CHECK_NOTHROW(reading = unless_refused([&] { return target.read(bytes); }));
      refused += reading ? 0 : 1;
      changed += reading && *reading != sample.reading ? 1 : 0;
    }
    CHECK(refused > 0);
    CHECK(changed > 0);
  }
}

TEST_CASE("a number has one sign") {
  check_refused("tensor", "x\n0.5\n+-5\n", "'+-5' is no number");
  CHECK(target_named("tensor").read("x\n0.5\n+5\n") == "float32 (2, 1) [0.5, 5]");
}

TEST_CASE("a header in a comment has its columns, even where no row fills them") {
  CHECK(target_named("table").read("\n# x,id\n1,\n2,\n3\n") == "x|id: 1| 2| 3|");
  check_refused("seeds", "\n# x,id\n1,\n2,\n3,\n4,\n5\n", "node '' is not in the graph");
  check_refused("edges", "\n# src,dst\n1,\n2,\n3,\n4,\n5\n", "an id is missing");
}

TEST_CASE("a list of seeds with nothing but row numbers is refused") {
  check_refused("seeds", "\nUnnamed: 0,\n0\n1\n", "row numbers and nothing else");
}

TEST_CASE("a short row among those that settle the columns is refused") {
  check_refused("tensor", "x\n,a,b\n0\n", "line 2: it has 1 field");
}

TEST_CASE("a manifest's numbers are whole and in range, and its nesting is bounded") {
  const std::string& good = target_named("manifest").samples[0].bytes;
  const auto check = [&](const std::string& from, const std::string& to, std::string_view words) {
    check_refused("manifest", replaced(good, from, to), words);
  };
  check("\"format_version\":1", "\"format_version\":1e300", "no whole number");
  check("\"cut_edges\":0", "\"cut_edges\":-1", "no whole number");
  check("\"nodes\":3", "\"nodes\":3.5", "no whole number");
  check("-5", "9223372036854775808", "no whole number");
  check("-5", "9223372036854775806", "its parts are impossible");
  check("\"first_edge\":0", "\"first_edge\":18446744073709551615", "its parts are impossible");
  check("[4,2]", "[4294967296,4294967296]", "impossible shape");
  check("[4,2]", "[4,0]", "impossible shape");
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  check("{", R"({"checksum":"","deep":)" + deep + ",", "nested");
}

}  // namespace
}  // namespace farhop::fuzz
