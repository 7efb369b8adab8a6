#include "farhop/output/result_shape.hpp"

#include <algorithm>
#include <fstream>
#include <set>

#include "farhop/core/error.hpp"
#include "farhop/io/hdf5.hpp"
#include "farhop/io/npy.hpp"
#include "farhop/output/result_record.hpp"
#include "farhop/output/row_file.hpp"
#include "farhop/output/segment_file.hpp"
#include "farhop/shard/saved.hpp"

namespace farhop::output {
namespace {

bool has_batches(const io::Path& folder, std::uint64_t batches) {
  std::set<std::uint64_t> found;
  for (const io::Path& segment : segments_in(folder)) {
    for (const std::uint64_t batch : batches_in(segment)) {
      if (batch >= batches || !found.insert(batch).second) return false;
    }
  }
  return found.size() == batches;
}

// A quoted id may hold line ends too.
std::uint64_t csv_lines_in(const io::Path& file) {
  std::ifstream text{file};
  std::uint64_t lines = 0;
  bool quoted = false;
  std::for_each(std::istreambuf_iterator<char>{text}, {}, [&](char c) {
    if (c == '"') quoted = !quoted;
    if (c == '\n' && !quoted) ++lines;
  });
  return lines;
}

// The readers of .npy and HDF5 refuse a file that is cut short.
bool has_rows(const io::Path& file, std::uint64_t rows) {
  const RowFormat format = row_format_of(file);
  if (format == RowFormat::kNpy) return io::NpyFile{file}.rows() == rows;
  if (format == RowFormat::kCsv) return csv_lines_in(file) == rows + 1;
  return !io::Hdf5Reader{file}.names_in("/").empty();
}

}  // namespace

void check_result_shape(const io::Path& out, std::uint64_t batches, std::uint64_t rows) {
  const bool is_folder = std::filesystem::is_directory(out);
  // A receipt is checked against its tensor.
  if (!is_folder && out.extension() == shard::kReceiptEnding) return;
  bool is_whole = false;
  try {
    is_whole = is_folder ? has_batches(out, batches) : has_rows(out, rows);
  } catch (const Error&) {
    reject_unfinished(out, "it is cut short or damaged");
  }
  if (!is_whole) reject_unfinished(out, "part of it is missing");
}

}  // namespace farhop::output
