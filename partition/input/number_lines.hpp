#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "farhop/core/ids.hpp"
#include "farhop/io/lines.hpp"

namespace farhop::partition {

// Lines of numbers with blanks between them, for formats that leave nothing to guess. Comments are
// passed over. Every refusal names the line and ends with `cure`.
class NumberLines {
 public:
  NumberLines(io::InputStream& input, std::string_view cure)
      : path_{input.path()}, cure_{cure}, lines_{input} {}

  bool next();
  // Also passes over blank lines.
  bool next_filled();

  std::size_t size() const { return words_.size(); }
  // Below 2^63.
  std::uint64_t count(std::size_t i) const;
  // The file numbers its nodes from 1, and the result is from 0.
  NodeId node(std::size_t i, std::uint64_t nodes) const;
  float value(std::size_t i) const;
  [[noreturn]] void reject(std::string_view cause) const;

 private:
  io::Path path_;
  std::string_view cure_;
  io::LineReader lines_;
  io::Line line_;
  std::vector<std::string_view> words_;
};

}  // namespace farhop::partition
