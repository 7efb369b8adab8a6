#include "farhop/engine/layerwise.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <thread>

#include "farhop/core/fail.hpp"
#include "farhop/engine/chunk_forward.hpp"
#include "farhop/rma/host_memory.hpp"
#include "farhop/sample/neighbor_sampler.hpp"

namespace farhop::engine {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kChunkNodes = 1536;
// Batches are quicker only if there are this few seeds, and they draw no more edges than this, nor
// than a quarter of the graph's.
constexpr std::uint64_t kMostSeedsForBatches = 4096;
constexpr std::uint64_t kMostEdgesForBatches = 1 << 20;
constexpr Seconds kShortestWait = 100us;
constexpr Seconds kLongestWait = 20ms;

// Each pass has two counters on every rank: of the chunks claimed, and on rank 0 of those done.
std::size_t claimed_counter(std::size_t pass) { return 2 * pass; }
std::size_t done_counter(std::size_t pass) { return 2 * pass + 1; }

// A node type, and which of its two tables.
using TableKey = std::pair<TypeIndex, std::size_t>;

std::vector<TableKey> table_keys(model::Stages stages) {
  std::map<TypeIndex, std::size_t> earlier;
  std::vector<TableKey> keys;
  for (const auto& stage : stages) {
    const TypeIndex type = stage->wiring().node_type;
    keys.emplace_back(type, earlier[type]++ % 2);
  }
  return keys;
}

std::map<TableKey, std::uint64_t> table_row_bytes(model::Stages stages) {
  const std::vector<TableKey> keys = table_keys(stages);
  std::map<TableKey, std::uint64_t> bytes;
  for (std::size_t i = 0; i < stages.size(); ++i) {
    bytes[keys[i]] = std::max(bytes[keys[i]], stages[i]->output_bytes());
  }
  return bytes;
}

// Returns how many edges the nodes have. `rows` is scratch memory.
std::uint64_t compute_into(const store::Table& output, ChunkForward& forward, std::uint64_t bytes,
                           std::uint64_t first, std::uint64_t count, Buffer<std::byte>& rows) {
  const std::uint64_t stride = output.row_bytes();
  const bool is_here = output.here().holds(first);
  const bool in_place = is_here && bytes == stride;
  rows.resize(in_place ? 0 : count * stride);
  std::byte* const place = is_here ? output.here().at(first) : rows.data();
  const std::uint64_t edges = forward.run(first, count, in_place ? place : rows.data());
  for (std::uint64_t i = count; !in_place && i-- > 0;) {
    std::memmove(place + i * stride, rows.data() + i * bytes, bytes);
  }
  if (!is_here) output.write(first, rows);
  return edges;
}

}  // namespace

std::map<TypeIndex, std::uint64_t> Layerwise::node_bytes(const model::Plan& plan) {
  std::map<TypeIndex, std::uint64_t> bytes;
  for (const auto& [key, row] : table_row_bytes(plan.stages())) bytes[key.first] += row;
  return bytes;
}

Layerwise::Layerwise(Work& work, const Inference& inference)
    : work_{work},
      inference_{inference},
      stages_{inference.plan().stages()},
      counters_{work.cluster(), 2 * passes()} {
  rma::Cluster& cluster = work.cluster();
  const store::Shards& shards = inference.store().shards();
  std::uint64_t bytes_here = 0;
  for (const auto& [type, bytes] : node_bytes(inference.plan())) {
    for (const store::RowRange& part : shards.node_layout(type)) {
      if (cluster.is_here(part.rank)) bytes_here += part.rows * bytes;
    }
  }
  cluster.agree([&] { rma::require_memory(cluster, bytes_here); });
  std::map<TableKey, const store::Table*> made;
  for (const auto& [key, bytes] : table_row_bytes(stages_)) {
    tables_.push_back(
        std::make_unique<store::Table>(cluster, shards.node_layout(key.first), bytes));
    made[key] = tables_.back().get();
  }
  for (const TableKey& key : table_keys(stages_)) table_of_stage_.push_back(made.at(key));
}

std::vector<const store::Table*> Layerwise::rows() const {
  std::set<std::size_t> needed;
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    const model::Wiring& wiring = stages_[index]->wiring();
    if (wiring.pass + 1 == passes()) needed.insert(index);
    if (wiring.pass < finished_) continue;
    if (wiring.own && wiring.own->stage) needed.insert(*wiring.own->stage);
    for (const model::Reading& reading : wiring.readings) {
      if (reading.sources.stage) needed.insert(*reading.sources.stage);
    }
  }
  std::vector<const store::Table*> tables;
  for (const std::size_t index : needed) {
    if (stages_[index]->wiring().pass < finished_) tables.push_back(table_of_stage_[index]);
  }
  return tables;
}

bool Layerwise::compute_next_pass() {
  share_out_pass();
  work_.run([&] {
    compute_chunks();
    wait_for_pass();
  });
  for (const auto& table : tables_) work_.count_remote_rows(table->remote_rows().exchange(0));
  rma::Cluster& cluster = work_.cluster();
  if (!cluster.broadcast_value(cluster.is_root() && is_finished())) return false;
  ++finished_;
  return true;
}

void Layerwise::share_out_pass() {
  shares_.clear();
  queues_.clear();
  std::uint64_t chunks = 0;
  // Every type's table has a slice for the same ranks.
  for (std::size_t slice = 0; slice < tables_.front()->slices().size(); ++slice) {
    const std::uint64_t first = chunks;
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      if (stages_[stage]->wiring().pass != finished_) continue;
      shares_.push_back({stage, table_of_stage_[stage]->slices()[slice], chunks});
      chunks += divide_up(shares_.back().nodes.rows, kChunkNodes);
    }
    queues_.push_back({first, chunks - first, shares_.back().nodes.rank});
  }
}

void Layerwise::compute_chunks() {
  const auto lane = [&](const Work::Claim& claim) {
    std::optional<ChunkForward> forward;
    std::optional<std::size_t> stage;
    Buffer<std::byte> rows;
    std::int64_t done = 0;
    while (const auto chunk = claim()) {
      const Share& share =
          *(std::ranges::upper_bound(shares_, *chunk, {}, &Share::first_chunk) - 1);
      if (std::exchange(stage, share.stage) != share.stage) {
        forward.emplace(inference_, *stages_[share.stage], table_of_stage_);
      }
      const std::uint64_t first = share.nodes.first + (*chunk - share.first_chunk) * kChunkNodes;
      work_.count_edges(compute_into(*table_of_stage_[share.stage], *forward,
                                     stages_[share.stage]->output_bytes(), first,
                                     std::min(kChunkNodes, share.nodes.end() - first), rows));
      ++done;
    }
    if (done > 0) counters_.add(0, done_counter(finished_), done);
  };
  std::uint64_t nodes = 0;
  for (const Share& share : shares_) nodes += share.nodes.rows;
  WorkQueues queues{work_.cluster(), counters_, claimed_counter(finished_), queues_};
  work_.drain(queues, {fmt::format("pass {} of {}", finished_ + 1, passes()), "nodes", nodes},
              lane);
}

bool Layerwise::is_finished() const {
  return std::cmp_equal(counters_.read(0, done_counter(finished_)), queues_.back().end());
}

void Layerwise::wait_for_pass() const {
  const Stopwatch waiting;
  while (!work_.cluster().stop_requested() && !is_finished()) {
    std::this_thread::sleep_for(
        std::clamp(Seconds{waiting.seconds() / 8}, kShortestWait, kLongestWait));
  }
}

bool is_quicker_by_batches(const sample::Source& source, const Seeds& seeds,
                           sample::Options options) {
  if (seeds.size() > kMostSeedsForBatches) return false;
  options.most_edges = std::min(kMostEdgesForBatches, source.store().manifest().edges() / 4);
  bool is_small = true;
  seeds.cluster().agree_on_root([&] {
    Seeds::Reader reader{seeds};
    sample::NeighborSampler sampler{source};
    try {
      for (std::uint64_t batch = 0; batch < seeds.batches(); ++batch) {
        options.most_edges -= sampler.sample(reader.batch(batch), options).edge_count();
      }
    } catch (const sample::TooLarge&) {
      is_small = false;
    }
  });
  return seeds.cluster().broadcast_value(is_small);
}

}  // namespace farhop::engine
