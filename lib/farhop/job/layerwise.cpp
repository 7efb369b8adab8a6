#include "farhop/job/layerwise.hpp"

#include <algorithm>
#include <thread>

#include "farhop/core/fail.hpp"
#include "farhop/job/chunk_forward.hpp"
#include "farhop/rma/host_memory.hpp"

namespace farhop::job {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kChunkNodes = 1536;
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

Layerwise::Layerwise(Run& run, const Inference& inference, std::optional<SavedPasses> saved)
    : run_{run},
      inference_{inference},
      stages_{inference.plan().stages()},
      counters_{run.cluster(), 2 * stages_.size()},
      saved_{std::move(saved)} {
  const auto row_bytes = table_row_bytes(stages_);
  const store::Table& nodes = inference.graph().nodes();
  run.cluster().agree(
      [&] { rma::require_memory(run.cluster(), nodes.here().rows * node_bytes(stages_)); });
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    tables_[i] = std::make_unique<store::Table>(run.cluster(), nodes.parts(), row_bytes[i]);
  }
  for (const store::RowRange& slice : nodes.slices()) {
    queues_.push_back({queues_.empty() ? 0 : queues_.back().end(),
                       divide_up(slice.rows, kChunkNodes), slice.rank});
  }
}

const store::Table* Layerwise::compute() {
  if (saved_) restore();
  for (std::size_t index = finished_stages_; index < stages_.size(); ++index) {
    if (saved_ && saved_->is_due()) save();
    run_.work([&] {
      compute_stage(index);
      wait_for_stage(index);
    });
    if (!run_.cluster().broadcast_value(run_.cluster().is_root() && is_finished(index))) break;
    ++finished_stages_;
  }
  for (const auto& table : tables_) run_.count_remote_rows(table->remote_rows().exchange(0));
  return finished_stages_ == stages_.size() ? &rows_of(stages_.size() - 1) : nullptr;
}

void Layerwise::restore() {
  const std::size_t pass = saved_->last();
  if (pass == 0 || pass > stages_.size()) return;
  saved_->read(pass, run_.shards(), rows_of(pass - 1));
  finished_stages_ = saved_stages_ = pass;
  run_.note(fmt::format("resuming after pass {} of {}", pass, stages_.size()));
}

void Layerwise::save() {
  if (!saved_ || saved_stages_ == finished_stages_) return;
  saved_->write(finished_stages_, run_.shards(), rows_of(finished_stages_ - 1));
  saved_stages_ = finished_stages_;
}

void Layerwise::compute_stage(std::size_t index) {
  const model::Stage& stage = *stages_[index];
  const store::Table& input = index == 0 ? inference_.features() : rows_of(index - 1);
  const std::uint64_t input_bytes =
      index == 0 ? input.row_bytes() : stages_[index - 1]->output_bytes();
  const store::Table& output = rows_of(index);
  const std::uint64_t bytes = stage.output_bytes();
  const std::uint64_t stride = output.row_bytes();

  const auto lane = [&](const Run::Claim& claim) {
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
      run_.count_edges(forward.run(first, count, in_place ? place : rows.data()));
      for (std::uint64_t i = count; !in_place && i-- > 0;) {
        std::memmove(place + i * stride, rows.data() + i * bytes, bytes);
      }
      if (!is_here) output.write(first, rows);
      ++done;
    }
    if (done > 0) counters_.add(0, done_counter(index), done);
  };
  WorkQueues queues{run_.cluster(), counters_, claimed_counter(index), queues_};
  run_.drain(
      queues,
      {fmt::format("pass {} of {}", index + 1, stages_.size()), "nodes", 0, output.end_row()},
      lane);
}

bool Layerwise::is_finished(std::size_t index) const {
  return std::cmp_equal(counters_.read(0, done_counter(index)), queues_.back().end());
}

void Layerwise::wait_for_stage(std::size_t index) const {
  const Stopwatch waiting;
  while (!run_.cluster().stop_requested() && !is_finished(index)) {
    std::this_thread::sleep_for(
        std::clamp(Seconds{waiting.seconds() / 8}, kShortestWait, kLongestWait));
  }
}

}  // namespace farhop::job
