#include "farhop/engine/layerwise.hpp"

#include <algorithm>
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

// Each stage has two counters on every rank: of the chunks claimed, and on rank 0 of those done.
std::size_t claimed_counter(std::size_t stage) { return 2 * stage; }
std::size_t done_counter(std::size_t stage) { return 2 * stage + 1; }

std::array<std::uint64_t, 2> table_row_bytes(Layerwise::Stages stages) {
  std::array<std::uint64_t, 2> bytes{};
  for (std::size_t i = 0; i < stages.size(); ++i) {
    bytes[i % 2] = std::max(bytes[i % 2], stages[i]->output_bytes());
  }
  return bytes;
}

}  // namespace

std::uint64_t Layerwise::node_bytes(Stages stages) {
  const auto [even, odd] = table_row_bytes(stages);
  return even + odd;
}

Layerwise::Layerwise(Work& work, const Inference& inference)
    : work_{work},
      inference_{inference},
      stages_{inference.plan().stages()},
      counters_{work.cluster(), 2 * stages_.size()} {
  const auto row_bytes = table_row_bytes(stages_);
  const store::Table& nodes = inference.graph().nodes();
  work.cluster().agree(
      [&] { rma::require_memory(work.cluster(), nodes.here().rows * node_bytes(stages_)); });
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    tables_[i] = std::make_unique<store::Table>(work.cluster(), nodes.parts(), row_bytes[i]);
  }
  for (const store::RowRange& slice : nodes.slices()) {
    queues_.push_back({queues_.empty() ? 0 : queues_.back().end(),
                       divide_up(slice.rows, kChunkNodes), slice.rank});
  }
}

bool Layerwise::compute_next_pass() {
  work_.run([&] {
    compute_stage(finished_);
    wait_for_stage(finished_);
  });
  for (const auto& table : tables_) work_.count_remote_rows(table->remote_rows().exchange(0));
  rma::Cluster& cluster = work_.cluster();
  if (!cluster.broadcast_value(cluster.is_root() && is_finished(finished_))) return false;
  ++finished_;
  return true;
}

void Layerwise::compute_stage(std::size_t index) {
  const model::Stage& stage = *stages_[index];
  const store::Table& input = index == 0 ? inference_.features() : rows_of(index - 1);
  const std::uint64_t input_bytes =
      index == 0 ? input.row_bytes() : stages_[index - 1]->output_bytes();
  const store::Table& output = rows_of(index);
  const std::uint64_t bytes = stage.output_bytes();
  const std::uint64_t stride = output.row_bytes();

  const auto lane = [&](const Work::Claim& claim) {
    ChunkForward forward{inference_, stage, input, input_bytes};
    Buffer<std::byte> rows;
    std::int64_t done = 0;
    while (const auto chunk = claim()) {
      const store::RowRange& queue = store::range_of(queues_, *chunk);
      const store::RowRange& slice = output.slices()[&queue - queues_.data()];
      const std::uint64_t first = slice.first + (*chunk - queue.first) * kChunkNodes;
      const std::uint64_t count = std::min(kChunkNodes, slice.end() - first);
      const bool is_here = output.here().holds(first);
      const bool in_place = is_here && bytes == stride;
      rows.resize(in_place ? 0 : count * stride);
      std::byte* const place = is_here ? output.here().at(first) : rows.data();
      work_.count_edges(forward.run(first, count, in_place ? place : rows.data()));
      for (std::uint64_t i = count; !in_place && i-- > 0;) {
        std::memmove(place + i * stride, rows.data() + i * bytes, bytes);
      }
      if (!is_here) output.write(first, rows);
      ++done;
    }
    if (done > 0) counters_.add(0, done_counter(index), done);
  };
  WorkQueues queues{work_.cluster(), counters_, claimed_counter(index), queues_};
  work_.drain(queues,
              {fmt::format("pass {} of {}", index + 1, stages_.size()), "nodes", output.end_row()},
              lane);
}

bool Layerwise::is_finished(std::size_t index) const {
  return std::cmp_equal(counters_.read(0, done_counter(index)), queues_.back().end());
}

void Layerwise::wait_for_stage(std::size_t index) const {
  const Stopwatch waiting;
  while (!work_.cluster().stop_requested() && !is_finished(index)) {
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
