#pragma once

#include <optional>
#include <string>

#include "farhop/io/scratch_array.hpp"
#include "farhop/shard/manifest.hpp"
#include "partition/interner.hpp"
#include "partition/messages.hpp"

namespace farhop::partition {

// Turns a table's fields into a tensor's values. Features are float32. Other tensors are int64
// until a value isn't whole, and then float64. Class names get numbers in their sorted order.
class TensorValues {
 public:
  enum Kind { kFeatures, kLabels, kOthers, kClassNames };

  TensorValues(Kind kind, const io::Path& scratch) : kind_{kind}, array_{scratch} {}

  // Returns what is wrong with the field, and the cure, if it can't be added.
  std::optional<std::string> add(std::string_view field);
  // Whether the first class name, which may then be a header, never came again.
  bool first_name_is_alone() const { return kind_ == kClassNames && first_name_count_ == 1; }
  // Gives class names their final numbers. Called once, before finish().
  shard::Classes number_classes(const io::Path& name, const Messages& say);
  io::NpyFile finish(const io::Path& name, std::uint64_t width, const Messages& say) &&;

 private:
  void note_separator(std::string_view field);

  Kind kind_;
  io::ScratchArray array_;
  bool whole_ = true;
  Interner<std::string> names_;
  std::uint64_t first_name_count_ = 0;
  // The first value with each. A comma is surely decimal once a value couldn't be 1,234.
  std::string with_point_;
  std::string missing_as_;
  std::string with_comma_;
  bool comma_is_decimal_ = false;
};

}  // namespace farhop::partition
