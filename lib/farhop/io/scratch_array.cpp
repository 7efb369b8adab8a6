#include "farhop/io/scratch_array.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"

namespace farhop::io {

void ScratchArray::check_room(const Path& source, const NpyLayout& layout) const {
  std::error_code ignored;
  const Path folder = file_.path().parent_path();
  const std::uint64_t room = std::filesystem::space(folder, ignored).available;
  if (layout.count <= room / size_of(layout.dtype)) return;
  reject(
      "{} claims to hold {} of shape {}, but {} has only {} free to unpack it.\n"
      "Check the file, or free some space.",
      source, name_of(layout.dtype), shape_text(layout.shape), folder, format_bytes(room));
}

void ScratchArray::append(std::span<const std::byte> bytes) {
  held_.insert(held_.end(), bytes.begin(), bytes.end());
  if (held_.size() >= buffer_bytes_) flush();
}

void ScratchArray::flush() {
  file_.write_at(written_, held_);
  written_ += held_.size();
  held_.clear();
}

NpyFile ScratchArray::finish(Path name, NpyLayout layout) && {
  flush();
  layout.start = 0;
  return {std::move(name), std::move(file_), std::move(layout)};
}

NpyFile ScratchArray::finish(Path name, const RowType& row) && {
  const std::uint64_t rows = (written_ + held_.size()) / row.bytes();
  return std::move(*this).finish(
      std::move(name),
      NpyLayout{.dtype = row.dtype, .shape = row.shape_with(rows), .count = rows * row.width()});
}

}  // namespace farhop::io
