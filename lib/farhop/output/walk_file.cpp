#include "farhop/output/walk_file.hpp"

#include <array>

#include "farhop/core/fail.hpp"
#include "farhop/io/npy.hpp"
#include "farhop/io/row_text.hpp"

namespace farhop::output {

void check_walk_format(const io::Path& path, const engine::WalkIds& ids) {
  if (row_format_of(path) != RowFormat::kNpy) return;
  if (ids.is_text()) reject("{} can't hold this graph's text ids. Use .h5 or .csv.", path);
  for (const store::IdMap* map : ids.maps()) {
    NodeId node = kNoNode;
    map->find(IntegerIds{engine::kDeadEnd}, {&node, 1});
    if (node == kNoNode) continue;
    reject("{} would mark dead ends by -1, which is a node of this graph. Use .h5 or .csv.", path);
  }
}

WalkFile::WalkFile(const io::Path& path, RowFormat format, const engine::WalkIds& ids,
                   std::uint64_t walks)
    : format_{format}, ids_{ids}, width_{ids.width()} {
  const std::array shape{walks, width_};
  if (format == RowFormat::kHdf5) {
    io::Hdf5Writer& file = hdf5_.emplace(path);
    steps_offset_ = file.reserve("steps", DType::kInt64, std::array{walks});
    if (ids.is_text()) {
      file.reserve_text("walks", shape);
    } else {
      walks_offset_ = file.reserve("walks", DType::kInt64, shape);
    }
    return;
  }
  std::string header = io::npy_header(DType::kInt64, shape);
  if (format == RowFormat::kCsv) {
    header = "steps";
    for (std::uint64_t i = 0; i < width_; ++i) header += fmt::format(",node_{}", i);
    header += '\n';
  }
  plain_ = io::File::create(path);
  plain_.value().write_and_advance(walks_offset_, bytes_of(header));
}

void WalkFile::append(std::span<const std::byte> rows) {
  std::vector<std::int64_t> steps;
  std::vector<std::int64_t> nodes;
  std::span rest{reinterpret_cast<const std::int64_t*>(rows.data()),
                 rows.size() / sizeof(std::int64_t)};
  for (; !rest.empty(); rest = rest.subspan(width_ + 1)) {
    steps.push_back(rest[0]);
    std::ranges::copy(rest.subspan(1, width_), std::back_inserter(nodes));
  }
  if (format_ == RowFormat::kCsv) return append_csv(steps, nodes);
  if (!hdf5_) return plain_.value().write_and_advance(walks_offset_, bytes_of(nodes));
  hdf5_->file().write_and_advance(steps_offset_, bytes_of(steps));
  if (!ids_.is_text()) return hdf5_->file().write_and_advance(walks_offset_, bytes_of(nodes));
  hdf5_->write_text("walks", written_, ids_.texts_of(nodes));
  written_ += steps.size();
}

void WalkFile::append_csv(std::span<const std::int64_t> steps,
                          std::span<const std::int64_t> nodes) {
  const TextIds texts = ids_.is_text() ? ids_.texts_of(nodes) : TextIds{};
  std::string lines;
  for (std::size_t walk = 0; walk < steps.size(); ++walk) {
    lines += io::csv_field(steps[walk]);
    for (std::size_t at = walk * width_; at <= walk * width_ + steps[walk]; ++at) {
      lines += ',' + (ids_.is_text() ? io::csv_field(texts[at]) : io::csv_field(nodes[at]));
    }
    lines.append(width_ - 1 - steps[walk], ',') += '\n';
  }
  plain_.value().write_and_advance(walks_offset_, bytes_of(lines));
}

void WalkFile::close() {
  if (hdf5_) hdf5_->close();
}

}  // namespace farhop::output
