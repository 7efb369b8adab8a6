#include "farhop/store/table.hpp"

namespace farhop::store {
namespace {

std::vector<std::uint64_t> slice_bytes(int ranks, const Layout& slices, std::uint64_t row_bytes) {
  std::vector<std::uint64_t> bytes(ranks);
  for (const RowRange& slice : slices) bytes[slice.rank] = slice.rows * row_bytes;
  return bytes;
}

}  // namespace

Layout merge_by_rank(const Layout& parts) {
  Layout slices;
  for (const RowRange& part : parts) {
    if (slices.empty() || slices.back().rank != part.rank) {
      slices.push_back({part.first, 0, part.rank});
    }
    slices.back().rows += part.rows;
  }
  return slices;
}

Layout make_layout(std::span<const std::uint64_t> rows, std::span<const int> ranks,
                   std::uint64_t first_row) {
  Layout layout;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    layout.push_back({layout.empty() ? first_row : layout.back().end(), rows[i], ranks[i]});
  }
  return layout;
}

Table::Table(rma::Cluster& cluster, Layout parts, std::uint64_t row_bytes)
    : parts_{std::move(parts)},
      slices_{merge_by_rank(parts_)},
      row_bytes_{row_bytes},
      window_{cluster, slice_bytes(cluster.size(), slices_, row_bytes)},
      here_{.data = window_.slice(cluster.host().ranks.front()), .stride = row_bytes} {
  for (const RowRange& slice : slices_) {
    if (!cluster.is_here(slice.rank)) continue;
    if (here_.rows == 0) here_.first = slice.first;
    here_.rows += slice.rows;
  }
}

void Table::write(std::uint64_t first, std::span<const std::byte> rows) const {
  while (!rows.empty()) {
    const RowRange& slice = range_of(slices_, first);
    const std::uint64_t bytes = std::min(rows.size(), (slice.end() - first) * row_bytes_);
    window_.write(slice.rank, (first - slice.first) * row_bytes_, rows.first(bytes));
    rows = rows.subspan(bytes);
    first = slice.end();
  }
}

}  // namespace farhop::store
