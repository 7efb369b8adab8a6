// One line of the protocol, read and checked as far as that needs no graph.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "farhop/core/ids.hpp"
#include "farhop/store/writable.hpp"

namespace farhop::serve {

inline constexpr std::size_t kDeepestNesting = 32;
inline constexpr std::size_t kMostNodes = 1 << 20;

enum class Op { kInfer, kSample, kPull, kPush, kSave, kStats };

struct Request {
  std::string id = "null";  // as JSON
  std::string error;        // if it has one, only the id counts
  Op op = Op::kInfer;
  UserIds nodes;
  std::optional<std::vector<std::int64_t>> fanout;
  std::optional<std::uint64_t> seed;
  std::string tensor;
  std::vector<float> values;  // of all rows, which are equally long
  std::size_t rows = 0;
  store::Update update = store::Update::kReplace;
};

Request parse_request(std::string_view line);

// As a JSON string. Bytes that aren't UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace farhop::serve
