#include "farhop/job/seeds.hpp"

#include <algorithm>
#include <numeric>

#include "farhop/core/hash.hpp"
#include "farhop/job/permutation.hpp"

namespace farhop::job {
namespace {

constexpr std::uint64_t kBlockSeeds = 1 << 18;

using Bytes = std::span<const std::byte>;

Bytes read_rows(const store::Table* table, std::uint64_t first, std::uint64_t most,
                store::RangeFetch& fetch) {
  if (table == nullptr) return {};
  return fetch.get_as<std::byte>(*table, first, std::min(most, table->end_row() - first));
}

template <class T>
std::span<const T> as(Bytes bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

template <class Read>
sample::Query query_of(Read read) {
  return {as<NodeId>(read(kNodes)), as<NodeId>(read(kTargets)), as<float>(read(kLabels)),
          as<sample::Key>(read(kTimes))};
}

}  // namespace

Seeds::Seeds(const store::Store& store, const SeedOptions& options)
    : shards_{store.shards()},
      batch_size_{options.batch_size},
      given_{&store.ids().input_order()},
      grouped_{options.order == Order::kLocal} {
  read_files(store, options);
  batched_ = given_;
  if (grouped_) group_by_part();
}

const store::Table& Seeds::make_table(std::uint64_t rows, std::size_t column) {
  store::Layout layout = shards_.node_layout();
  for (std::size_t part = 0; part < layout.size(); ++part) {
    layout[part].first = rows * part / layout.size();
    layout[part].rows = rows * (part + 1) / layout.size() - layout[part].first;
  }
  return *tables_.emplace_back(
      std::make_unique<store::Table>(shards_.cluster(), layout, kSeedColumnBytes[column]));
}

void Seeds::read_files(const store::Store& store, const SeedOptions& options) {
  // A table's size must be known first, and a file may be a pipe, which can't be read twice.
  rma::Cluster& cluster = shards_.cluster();
  std::optional<SeedSpool> spool;
  cluster.agree_on_root([&] { spool.emplace(store, options); });
  const std::uint64_t count = cluster.broadcast_value(spool ? spool->size() : 0);
  for (std::size_t column = 0; column < kSeedColumns; ++column) {
    if (!options.has(column)) continue;
    given_[column] = &make_table(count, column);
    cluster.agree_on_root([&] { spool->copy(column, *given_[column]); });
  }
}

void Seeds::group_by_part() {
  rma::Cluster& cluster = shards_.cluster();
  group_starts_.assign(shards_.node_layout().size(), 0);
  cluster.agree_on_root([&] {
    Reader reader{*this};
    for (std::uint64_t first = 0; first < size(); first += kBlockSeeds) {
      for (const NodeId node : reader.given(first, kBlockSeeds).nodes) {
        ++group_starts_[group_of(node)];
      }
    }
    std::exclusive_scan(group_starts_.begin(), group_starts_.end(), group_starts_.begin(),
                        std::uint64_t{0});
  });
  cluster.broadcast_bytes(writable_bytes_of(group_starts_));
  for (std::size_t column = 0; column < kSeedColumns; ++column) {
    if (given_[column] == nullptr) continue;
    batched_[column] = &make_table(size(), column);
    cluster.agree_on_root([&] { group_column(column); });
  }
}

void Seeds::group_column(std::size_t column) {
  const std::size_t bytes = kSeedColumnBytes[column];
  std::vector<std::uint64_t> next = group_starts_;
  store::RangeFetch node_fetch;
  store::RangeFetch row_fetch;
  for (std::uint64_t first = 0; first < size(); first += kBlockSeeds) {
    std::vector<std::vector<std::byte>> groups(next.size());
    Row row = read_rows(given_[column], first, kBlockSeeds, row_fetch).data();
    for (const NodeId node :
         as<NodeId>(read_rows(given_[kNodes], first, kBlockSeeds, node_fetch))) {
      std::vector<std::byte>& group = groups[group_of(node)];
      group.insert(group.end(), row, row + bytes);
      row += bytes;
    }
    for (std::size_t group = 0; group < groups.size(); ++group) {
      batched_[column]->write(next[group], groups[group]);
      next[group] += groups[group].size() / bytes;
    }
  }
}

std::size_t Seeds::group_of(NodeId node) const {
  const store::Layout& parts = shards_.node_layout();
  return grouped_ ? &store::range_of(parts, node) - parts.data() : 0;
}

std::uint64_t Seeds::checksum() const {
  store::RangeFetch fetch;
  Checksum sum;
  for (const store::Table* column : given_) {
    for (std::uint64_t first = 0; column != nullptr && first < size(); first += kBlockSeeds) {
      sum.add(read_rows(column, first, kBlockSeeds, fetch));
    }
  }
  return sum.value();
}

store::Layout Seeds::queues() const {
  if (!grouped_) return {{0, batches(), 0}};
  // A batch belongs with the part of its first seed.
  store::Layout queues;
  for (std::size_t part = 0; part < group_starts_.size(); ++part) {
    const std::uint64_t first = divide_up(group_starts_[part], batch_size_);
    queues.push_back(
        {first, divide_up(group_end(part), batch_size_) - first, shards_.node_layout()[part].rank});
  }
  return store::merge_by_rank(queues);
}

sample::Query Seeds::Reader::batch(std::uint64_t index) {
  const std::uint64_t size = seeds_.batch_size_;
  return query_of([&](std::size_t column) {
    return read_rows(seeds_.batched_[column], index * size, size, ranges_[column]);
  });
}

sample::Query Seeds::Reader::given(std::uint64_t first, std::uint64_t most) {
  return query_of([&](std::size_t column) {
    return read_rows(seeds_.given_[column], first, most, ranges_[column]);
  });
}

sample::Query Seeds::Reader::shuffled_batch(std::uint64_t index, std::uint64_t key) {
  const std::vector<std::uint64_t>& starts = seeds_.group_starts_;
  const std::uint64_t first = index * seeds_.batch_size_;
  const std::uint64_t end = std::min(first + seeds_.batch_size_, seeds_.size());
  places_.resize(end - first);
  for (std::uint64_t place = first; place < end;) {
    const std::size_t group = std::ranges::upper_bound(starts, place) - starts.begin() - 1;
    const Permutation order{seeds_.group_end(group) - starts[group], make_key(key, group)};
    for (const std::uint64_t stop = std::min(end, seeds_.group_end(group)); place < stop; ++place) {
      places_[place - first] = starts[group] + order(place - starts[group]);
    }
  }
  return query_of([&](std::size_t column) -> Bytes {
    const store::Table* table = seeds_.batched_[column];
    if (table == nullptr) return {};
    shuffled_[column].resize(places_.size() * table->row_bytes());
    fetch_.start(*table, places_).pack(0, shuffled_[column]);
    return shuffled_[column];
  });
}

}  // namespace farhop::job
