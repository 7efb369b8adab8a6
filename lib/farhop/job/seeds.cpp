#include "farhop/job/seeds.hpp"

#include <algorithm>
#include <numeric>

#include "farhop/core/hash.hpp"
#include "farhop/job/permutation.hpp"

namespace farhop::job {
namespace {

constexpr std::uint64_t kBlockSeeds = 1 << 18;

std::span<const NodeId> read_seeds(const store::Table& table, std::uint64_t first,
                                   std::uint64_t most, store::RangeFetch& fetch) {
  return fetch.get_as<NodeId>(table, first, std::min(most, table.end_row() - first));
}

}  // namespace

Seeds::Seeds(const store::Store& store, const SeedOptions& options)
    : shards_{store.shards()}, batch_size_{options.batch_size}, given_{&store.ids().input_order()} {
  if (!options.nodes.empty()) read_list(store.ids(), options);
  if (options.order == Order::kLocal) group_by_part();
}

std::unique_ptr<store::Table> Seeds::make_table(std::uint64_t rows) const {
  store::Layout layout = shards_.node_layout();
  for (std::size_t part = 0; part < layout.size(); ++part) {
    layout[part].first = rows * part / layout.size();
    layout[part].rows = rows * (part + 1) / layout.size() - layout[part].first;
  }
  return std::make_unique<store::Table>(shards_.cluster(), layout, sizeof(NodeId));
}

void Seeds::read_list(const store::IdMap& ids, const SeedOptions& options) {
  // The table's size must be known first, and the list may be a pipe, which can't be read twice.
  rma::Cluster& cluster = shards_.cluster();
  std::optional<io::File> spool;
  std::uint64_t count = 0;
  cluster.agree_on_root([&] {
    spool = io::File::temporary(std::filesystem::temp_directory_path());
    io::NodeDirectory directory = ids.directory();
    directory.note = options.note;
    io::read_node_list(options.nodes, directory, [&](std::span<const NodeId> nodes) {
      spool->write_at(count * sizeof(NodeId), bytes_of(nodes));
      count += nodes.size();
    });
  });
  listed_ = make_table(cluster.broadcast_value(count));
  given_ = listed_.get();
  cluster.agree_on_root([&] {
    Buffer<NodeId> block;
    for (std::uint64_t first = 0; first < count; first += block.size()) {
      block.resize(std::min(kBlockSeeds, count - first));
      spool->read_at(first * sizeof(NodeId), writable_bytes_of(block));
      listed_->write(first, bytes_of(block));
    }
  });
}

void Seeds::group_by_part() {
  rma::Cluster& cluster = shards_.cluster();
  grouped_ = make_table(size());
  group_starts_.assign(shards_.node_layout().size(), 0);
  cluster.agree_on_root([&] {
    store::RangeFetch fetch;
    std::vector<std::uint64_t> next(group_starts_.size());
    for (std::uint64_t first = 0; first < size(); first += kBlockSeeds) {
      for (const NodeId node : given(first, kBlockSeeds, fetch)) ++next[group_of(node)];
    }
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::uint64_t{0});
    group_starts_ = next;
    for (std::uint64_t first = 0; first < size(); first += kBlockSeeds) {
      std::vector<std::vector<NodeId>> groups(next.size());
      for (const NodeId node : given(first, kBlockSeeds, fetch)) {
        groups[group_of(node)].push_back(node);
      }
      for (std::size_t group = 0; group < groups.size(); ++group) {
        grouped_->write(next[group], bytes_of(groups[group]));
        next[group] += groups[group].size();
      }
    }
  });
  cluster.broadcast_bytes(writable_bytes_of(group_starts_));
}

std::size_t Seeds::group_of(NodeId node) const {
  const store::Layout& parts = shards_.node_layout();
  return grouped_ ? &store::range_of(parts, node) - parts.data() : 0;
}

std::uint64_t Seeds::checksum() const {
  store::RangeFetch fetch;
  Checksum sum;
  for (std::uint64_t first = 0; first < size(); first += kBlockSeeds) {
    sum.add(bytes_of(given(first, kBlockSeeds, fetch)));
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

std::span<const NodeId> Seeds::batch(std::uint64_t index, store::RangeFetch& fetch) const {
  return read_seeds(batched(), index * batch_size_, batch_size_, fetch);
}

std::span<const NodeId> Seeds::shuffled_batch(std::uint64_t index, std::uint64_t key,
                                              ShuffleBuffers& buffers) const {
  const std::uint64_t first = index * batch_size_;
  const std::uint64_t end = std::min(first + batch_size_, size());
  buffers.places.resize(end - first);
  for (std::uint64_t place = first; place < end;) {
    const std::size_t group =
        std::ranges::upper_bound(group_starts_, place) - group_starts_.begin() - 1;
    const std::uint64_t start = group_starts_[group];
    const Permutation order{group_end(group) - start, make_key(key, group)};
    for (const std::uint64_t stop = std::min(end, group_end(group)); place < stop; ++place) {
      buffers.places[place - first] = start + order(place - start);
    }
  }
  buffers.seeds.resize(end - first);
  buffers.fetch.start(batched(), buffers.places).copy_to<NodeId>(buffers.seeds);
  return buffers.seeds;
}

std::span<const NodeId> Seeds::given(std::uint64_t first, std::uint64_t most,
                                     store::RangeFetch& fetch) const {
  return read_seeds(*given_, first, most, fetch);
}

}  // namespace farhop::job
