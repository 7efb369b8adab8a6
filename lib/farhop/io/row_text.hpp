#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "farhop/core/buffer.hpp"
#include "farhop/core/dtype.hpp"

namespace farhop::io {

// Appends a row's values with commas between, each in the fewest digits that read back the same.
// NaN and infinities are written as `not_finite`, if that is given.
void append_values(std::string& text, const RowType& type, Row row,
                   std::string_view not_finite = {});

std::string csv_field(std::int64_t number);
// Quoted, and guarded so that a spreadsheet doesn't run it.
std::string csv_field(const std::string& id);

}  // namespace farhop::io
