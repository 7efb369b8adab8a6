#include "farhop/engine/seeds.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "farhop/core/fail.hpp"
#include "farhop/core/hash.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/engine/permutation.hpp"
#include "farhop/engine/seed_spool.hpp"

namespace farhop::engine {
namespace {

constexpr std::uint64_t kBlockBytes = 4 << 20;
constexpr std::array<std::size_t, kQueryColumns> kQueryColumnBytes{
    sizeof(NodeId), sizeof(NodeId), sizeof(float), sizeof(sample::Key)};

std::uint64_t block_rows(const SeedColumn& column) {
  return divide_up(kBlockBytes, column.row_bytes());
}

}  // namespace

Seeds::Seeds(const store::Store& store, const SeedOptions& options, Storage storage)
    : shards_{store.shards()},
      types_{options.types(store.manifest())},
      storage_{storage},
      batch_size_{options.batch_size},
      grouped_{options.order == Order::kLocal},
      given_(kQueryColumns) {
  given_[kNodes] = std::make_shared<SeedColumn>(store.ids(types_.nodes).input_order());
  read(store, options);
  read_negative_ends(store, options);
  batched_ = given_;
  if (grouped_) group_by_part();
}

void Seeds::on_reading_rank(const std::function<void()>& step) const {
  storage_ == kSpread ? cluster().agree_on_root(step) : step();
}

template <class T>
T Seeds::from_reading_rank(const T& value) const {
  return storage_ == kSpread ? cluster().broadcast_value(value) : value;
}

std::shared_ptr<SeedColumn> Seeds::make_column(std::uint64_t rows, std::uint64_t row_bytes) const {
  return storage_ == kSpread ? std::make_shared<SeedColumn>(shards_, rows, row_bytes)
                             : std::make_shared<SeedColumn>(rows, row_bytes);
}

void Seeds::read(const store::Store& store, const SeedOptions& options) {
  std::optional<SeedSpool> spool;
  on_reading_rank([&] { spool.emplace(store, options); });
  const std::uint64_t count = from_reading_rank(spool ? spool->size() : 0);
  for (std::size_t column = 0; column < kQueryColumns; ++column) {
    if (!options.has(column)) continue;
    given_[column] = make_column(count, kQueryColumnBytes[column]);
    on_reading_rank([&] { spool->copy_query_column(column, *given_[column]); });
  }
  for (std::size_t i = 0; i < options.carried.size(); ++i) {
    const CarriedType type = from_reading_rank(spool ? spool->carried_type(i) : CarriedType{});
    carried_.push_back({options.carried[i], type});
    given_.push_back(make_column(count, type.bytes()));
    on_reading_rank([&] { spool->copy_carried(i, *given_[kNodes], *given_.back()); });
  }
}

void Seeds::read_negative_ends(const store::Store& store, const SeedOptions& options) {
  for (std::size_t end = 0; end < negative_ends_.size(); ++end) {
    const NegativeEnd& given = options.negative_ends[end];
    if (!given.is_given()) continue;
    SeedOptions nodes{.file = given.file, .note = options.note};
    const TypeIndex type = end == sample::kSourceEnd ? types_.nodes : types_.targets;
    nodes.sampling.node_type = store.manifest().node_types[type].name;
    if (given.list) nodes.list = SeedList{*given.list};
    negative_ends_[end] = Seeds{store, nodes, storage_}.given_[kNodes];
    on_reading_rank([&] {
      if (negative_ends_[end]->rows() > 0) return;
      reject("{} has no nodes to draw from.", option_name(kNegativeEndNames[end]));
    });
  }
}

std::array<sample::Candidates, 2> Seeds::negative_ends() const {
  std::array<sample::Candidates, 2> ends;
  std::ranges::transform(negative_ends_, ends.begin(), [](const auto& column) {
    return column ? column->as_candidates() : sample::Candidates{};
  });
  return ends;
}

void Seeds::group_by_part() {
  group_starts_.assign(shards_.owners().size(), 0);
  on_reading_rank([&] {
    const SeedColumn& nodes = *given_[kNodes];
    SeedColumn::Reader reader;
    for (std::uint64_t first = 0; first < size(); first += block_rows(nodes)) {
      for (const NodeId node : values_in<NodeId>(reader.range(nodes, first, block_rows(nodes)))) {
        ++group_starts_[group_of(node)];
      }
    }
    std::exclusive_scan(group_starts_.begin(), group_starts_.end(), group_starts_.begin(),
                        std::uint64_t{0});
  });
  if (storage_ == kSpread) cluster().broadcast_bytes(writable_bytes_of(group_starts_));
  for (std::size_t column = 0; column < given_.size(); ++column) {
    if (given_[column] == nullptr) continue;
    batched_[column] = make_column(size(), given_[column]->row_bytes());
    on_reading_rank([&] { group_column(column); });
  }
}

void Seeds::group_column(std::size_t column) {
  const SeedColumn& values = *given_[column];
  const std::size_t bytes = values.row_bytes();
  const std::uint64_t step = block_rows(values);
  std::vector<std::uint64_t> next = group_starts_;
  SeedColumn::Reader node_reader;
  SeedColumn::Reader value_reader;
  for (std::uint64_t first = 0; first < size(); first += step) {
    std::vector<std::vector<std::byte>> groups(next.size());
    Row row = value_reader.range(values, first, step).data();
    for (const NodeId node : values_in<NodeId>(node_reader.range(*given_[kNodes], first, step))) {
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
  const store::Layout& parts = shards_.node_layout(types_.nodes);
  return grouped_ ? &store::range_of(parts, node) - parts.data() : 0;
}

std::uint64_t Seeds::checksum() const {
  SeedColumn::Reader reader;
  Checksum sum;
  const auto add = [&](const std::shared_ptr<SeedColumn>& column) {
    for (std::uint64_t first = 0; column && first < column->rows(); first += block_rows(*column)) {
      sum.add(reader.range(*column, first, block_rows(*column)));
    }
  };
  std::ranges::for_each(given_, add);
  for (std::size_t end = 0; end < negative_ends_.size(); ++end) {
    if (negative_ends_[end]) sum.add(bytes_of(std::string_view{kNegativeEndNames[end]}));
    add(negative_ends_[end]);
  }
  return sum.value();
}

store::Layout Seeds::places_by_owner() const {
  store::Layout places;
  for (std::size_t part = 0; grouped_ && part < group_starts_.size(); ++part) {
    places.push_back(
        {group_starts_[part], group_end(part) - group_starts_[part], shards_.owners()[part]});
  }
  return store::merge_by_rank(places);
}

store::Layout Seeds::queues() const {
  if (!grouped_) return {{0, batches(), 0}};
  // A batch belongs with the owner of its first seed.
  store::Layout queues = places_by_owner();
  for (store::RowRange& queue : queues) {
    const std::uint64_t end = divide_up(queue.end(), batch_size_);
    queue.first = divide_up(queue.first, batch_size_);
    queue.rows = end - queue.first;
  }
  return queues;
}

void Seeds::shuffle(std::span<std::uint64_t> places, std::uint64_t key) const {
  for (std::uint64_t& place : places) {
    const std::size_t group =
        std::ranges::upper_bound(group_starts_, place) - group_starts_.begin() - 1;
    const std::uint64_t start = group_starts_[group];
    place = start + Permutation{group_end(group) - start, make_key(key, group)}(place - start);
  }
}

template <class Read>
sample::Query Seeds::Reader::read_columns(const Columns& columns, Read read) {
  const auto values = [&](std::size_t column) {
    return columns[column] ? read(readers_[column], *columns[column])
                           : std::span<const std::byte>{};
  };
  carried_.clear();
  for (std::size_t i = 0; i < seeds_.carried_.size(); ++i) {
    carried_.push_back({&seeds_.carried_[i], values(kQueryColumns + i)});
  }
  return {values_in<NodeId>(values(kNodes)), values_in<NodeId>(values(kTargets)),
          values_in<float>(values(kLabels)), values_in<sample::Key>(values(kTimes)),
          seeds_.negative_ends()};
}

sample::Query Seeds::Reader::batch(std::uint64_t index) {
  return read_columns(seeds_.batched_, [&](SeedColumn::Reader& reader, const SeedColumn& column) {
    return reader.range(column, index * seeds_.batch_size_, seeds_.batch_size_);
  });
}

sample::Query Seeds::Reader::at(std::span<const std::uint64_t> places) {
  return read_columns(seeds_.batched_, [&](SeedColumn::Reader& reader, const SeedColumn& column) {
    return reader.at(column, places);
  });
}

sample::Query Seeds::Reader::given(std::uint64_t first, std::uint64_t most) {
  return read_columns(seeds_.given_, [&](SeedColumn::Reader& reader, const SeedColumn& column) {
    return reader.range(column, first, most);
  });
}

}  // namespace farhop::engine
