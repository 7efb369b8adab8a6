// Columns that travel with the seeds into their batches or results, and that sampling doesn't read.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "farhop/core/dtype.hpp"
#include "farhop/core/ids.hpp"

namespace farhop::engine {

// PyG's names for each seed's place in the list, and for its time.
inline constexpr std::string_view kInputId = "input_id";
inline constexpr std::string_view kSeedTime = "seed_time";
// Its names for the parts of triplets. Unlike those of other arrays, a tensor may have them.
inline constexpr std::array<std::string_view, 3> kTripletArrays{"src_index", "dst_pos_index",
                                                                "dst_neg_index"};

struct CarriedType {
  DType dtype = DType::kInt64;   // or kFloat64
  std::uint32_t text_bytes = 0;  // if not 0, values are text that NULs fill up to this length

  bool is_text() const { return text_bytes != 0; }
  std::uint64_t bytes() const { return is_text() ? text_bytes : size_of(dtype); }
};

struct CarriedColumn {
  std::string name;
  CarriedType type;
};

// A column's values for some seeds.
struct CarriedValues {
  const CarriedColumn* column;
  std::span<const std::byte> bytes;

  std::uint64_t size() const { return bytes.size() / column->type.bytes(); }
  // For a column of text.
  TextIds texts() const;
};

// Finds the type for a column's fields: int64, else float64 with NaN for
// missing values, else text. A code such as 007 makes it text.
class TypeFinder {
 public:
  void add(std::string_view field);
  CarriedType type() const;
  // Whether it is text only because its commas may be decimal ones or group thousands.
  bool is_unclear() const { return all_floats_ && has_unclear_comma_ && !has_decimal_comma_; }

 private:
  bool all_integers_ = true;
  bool all_floats_ = true;
  bool has_number_ = false;
  bool has_unclear_comma_ = false;
  bool has_decimal_comma_ = false;
  std::uint32_t longest_ = 0;
};

// Writes a field as a value of the type that was found for its column.
void store_field(std::string_view field, CarriedType type, std::byte* out);

}  // namespace farhop::engine
