#include "partition/cut/refinement.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "partition/cut/propagation.hpp"

namespace farhop::partition {
namespace {

constexpr int kMostRounds = 16;
constexpr int kMostReliefRounds = 6;

class Refiner {
 public:
  Refiner(const Level& level, std::span<PartId> part_of, PartId parts, int threads)
      : level_{level}, part_of_{part_of}, threads_{threads}, held_(parts) {
    for (std::size_t kind = 0; kind < Load::kKinds; ++kind) {
      const std::uint64_t mean = divide_up(level.total.kinds[kind], parts);
      limits_[kind] = mean + mean * 3 / 100;
    }
    for (NodeId vertex = 0; vertex < part_of.size(); ++vertex) {
      held_[part_of[vertex]] = held_[part_of[vertex]] + level.loads[vertex];
    }
  }

  // Makes the moves that lessen the excess at the least cost in cut edges. False if there are none.
  bool relieve() {
    if (std::ranges::all_of(held_, [&](const Load& load) { return fits(load); })) return false;
    const std::vector<PartId> roomy = parts_with_room();
    struct Move {
      float cost = 0;
      NodeId vertex = kNoNode;
      PartId to = 0;
    };
    Buffer<Move> moves(part_of_.size());
    const auto plan = [&](NodeId vertex, PartId own, const Tally& tally) {
      if (fits(held_[own])) return kNoNode;
      const auto helps = [&](PartId part) { return part != own && relief(vertex, part) > 0; };
      PartId to = heaviest_label(tally, mix(vertex), helps);
      if (to == kNoNode && !roomy.empty()) to = roomy[scale_to(mix(vertex), roomy.size())];
      if (to == kNoNode || !helps(to)) return kNoNode;
      const double loss = static_cast<double>(tally.sum(own)) - static_cast<double>(tally.sum(to));
      moves[vertex] = {static_cast<float>(loss / relief(vertex, to)), vertex, to};
      return kNoNode;
    };
    propagate(level_.graph, part_of_, Ask::kAll, threads_, plan,
              [](NodeId, PartId, PartId) { return false; });
    std::erase_if(moves, [](const Move& move) { return move.vertex == kNoNode; });
    std::ranges::sort(moves, {},
                      [](const Move& move) { return std::pair{move.cost, move.vertex}; });
    for (const auto [cost, vertex, to] : moves) {
      if (relief(vertex, to) <= 0) continue;
      transfer(vertex, to);
      part_of_[vertex] = to;
    }
    return !moves.empty();
  }

  // Returns the number of vertices moved.
  std::uint64_t improve(std::uint64_t key) {
    const auto has_room = [&](NodeId vertex, PartId part) {
      return fits(held_[part] + level_.loads[vertex]);
    };
    return propagate(
        level_.graph, part_of_, Ask::kUnsettled, threads_,
        [&](NodeId vertex, PartId own, const Tally& tally) {
          return heaviest_label(tally, mix(key + vertex),
                                [&](PartId part) { return part == own || has_room(vertex, part); });
        },
        [&](NodeId vertex, PartId, PartId to) {
          if (!has_room(vertex, to)) return false;
          transfer(vertex, to);
          return true;
        });
  }

 private:
  bool fits(const Load& load) const {
    return std::ranges::equal(load.kinds, limits_, std::less_equal{});
  }

  // Squared, so that one large excess may be traded for smaller ones.
  double excess(const Load& load) const {
    double sum = 0;
    for (std::size_t kind = 0; kind < Load::kKinds; ++kind) {
      if (load.kinds[kind] <= limits_[kind]) continue;
      const double over =
          static_cast<double>(load.kinds[kind]) / static_cast<double>(limits_[kind]) - 1;
      sum += over * over;
    }
    return sum;
  }

  double relief(NodeId vertex, PartId to) const {
    const Load load = level_.loads[vertex];
    const Load from = held_[part_of_[vertex]];
    return (excess(from) - excess(from - load)) - (excess(held_[to] + load) - excess(held_[to]));
  }

  // For vertices with no neighbour in a part that can take them: parts below the mean in anything.
  std::vector<PartId> parts_with_room() const {
    std::vector<PartId> parts;
    const auto at_mean = [&](auto held, auto total) { return held * held_.size() >= total; };
    for (PartId part = 0; part < held_.size(); ++part) {
      if (!std::ranges::equal(held_[part].kinds, level_.total.kinds, at_mean)) {
        parts.push_back(part);
      }
    }
    return parts;
  }

  void transfer(NodeId vertex, PartId to) {
    held_[part_of_[vertex]] = held_[part_of_[vertex]] - level_.loads[vertex];
    held_[to] = held_[to] + level_.loads[vertex];
  }

  const Level& level_;
  std::span<PartId> part_of_;
  int threads_;
  std::vector<Load> held_;
  std::array<std::uint64_t, Load::kKinds> limits_{};
};

}  // namespace

void refine(const Level& level, std::span<PartId> part_of, PartId parts, std::uint64_t key,
            int threads) {
  Refiner refiner{level, part_of, parts, threads};
  for (int round = 0; round < kMostReliefRounds; ++round) {
    if (!refiner.relieve()) break;
  }
  for (int round = 0; round < kMostRounds; ++round) {
    if (refiner.improve(make_key(key, round)) <= part_of.size() / 200) break;
  }
}

}  // namespace farhop::partition
