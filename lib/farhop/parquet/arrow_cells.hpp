// From Arrow's values to those of a table.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "farhop/parquet/reader.hpp"

namespace arrow {
class Array;
class DataType;
}  // namespace arrow

namespace farhop::parquet {

Column describe_column(std::string name, const arrow::DataType& type);
// As Reader::print, but to the end of `text`.
void append_cell(const arrow::Array& array, std::int64_t row, std::string& text);
// As Reader::integers.
bool copy_integers(const arrow::Array& array, std::vector<std::int64_t>& values);

}  // namespace farhop::parquet
