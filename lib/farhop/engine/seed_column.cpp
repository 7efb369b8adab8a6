#include "farhop/engine/seed_column.hpp"
#include "farhop/engine/byte_spool.hpp"

#include <algorithm>

namespace farhop::engine {

SeedColumn::SeedColumn(std::uint64_t rows, std::uint64_t row_bytes)
    : rows_{rows}, row_bytes_{row_bytes}, own_(rows * row_bytes) {}

SeedColumn::SeedColumn(const store::Shards& shards, std::uint64_t rows, std::uint64_t row_bytes)
    : rows_{rows}, row_bytes_{row_bytes} {
  // Of the layout only the owners stay, and all types have the same.
  store::Layout layout = shards.node_layout(kOnlyType);
  for (std::size_t part = 0; part < layout.size(); ++part) {
    layout[part].first = rows * part / layout.size();
    layout[part].rows = rows * (part + 1) / layout.size() - layout[part].first;
  }
  spread_ = std::make_unique<store::Table>(shards.cluster(), layout, row_bytes);
  table_ = spread_.get();
}

SeedColumn::SeedColumn(const store::Table& table)
    : rows_{table.end_row()}, row_bytes_{table.row_bytes()}, table_{&table} {}

void SeedColumn::write(std::uint64_t first, std::span<const std::byte> rows) {
  if (table_ != nullptr) return table_->write(first, rows);
  std::ranges::copy(rows, own_.data() + first * row_bytes_);
}

sample::Candidates SeedColumn::as_candidates() const { return {table_, values_in<NodeId>(own_)}; }

std::span<const std::byte> SeedColumn::Reader::range(const SeedColumn& column, std::uint64_t first,
                                                     std::uint64_t most) {
  const std::uint64_t count = std::min(most, column.rows_ - first);
  if (column.table_ != nullptr) return range_.get_as<std::byte>(*column.table_, first, count);
  return std::span{column.own_}.subspan(first * column.row_bytes_, count * column.row_bytes_);
}

std::span<const std::byte> SeedColumn::Reader::at(const SeedColumn& column,
                                                  std::span<const std::uint64_t> places) {
  const std::uint64_t bytes = column.row_bytes_;
  packed_.resize(places.size() * bytes);
  if (column.table_ != nullptr) {
    scattered_.start(*column.table_, places).pack(0, packed_);
    return packed_;
  }
  for (std::size_t i = 0; i < places.size(); ++i) {
    std::copy_n(&column.own_[places[i] * bytes], bytes, &packed_[i * bytes]);
  }
  return packed_;
}

}  // namespace farhop::engine
