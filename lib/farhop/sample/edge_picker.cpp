#include "farhop/sample/edge_picker.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"

namespace farhop::sample {
namespace {

constexpr std::int64_t kMostFewPicks = 16;

// A node with fewer edges than Count writes past its own draws, where the next node then writes.
template <std::size_t Count>
void draw_few(Frontier frontier) {
  for (std::size_t i = 0; i < frontier.nodes.size(); ++i) {
    const store::NodeRecord node = frontier.nodes[i];
    EdgePosition* out = frontier.positions + frontier.offsets[i];
#pragma GCC unroll 16
    for (const std::uint32_t pick :
         UniformDraw::few_without_replacement<Count>(frontier.random_for(node), node.degree)) {
      *out++ = node.first_edge + pick;
    }
  }
}

constexpr auto kDrawFew = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return std::array{&draw_few<Index + 1>...};
}(std::make_index_sequence<kMostFewPicks>{});

void draw_many(const Frontier& frontier, UniformDraw& draw, bool replace) {
  for (std::size_t i = 0; i < frontier.nodes.size(); ++i) {
    const store::NodeRecord node = frontier.nodes[i];
    const std::span out = frontier.draws_of(i);
    if (replace) {
      UniformDraw::with_replacement(frontier.random_for(node), node.first_edge, node.degree, out);
    } else {
      draw.without_replacement(frontier.random_for(node), node.first_edge, node.degree, out);
    }
  }
}

void take_from_end(const Frontier& frontier) {
  for (std::size_t i = 0; i < frontier.nodes.size(); ++i) {
    EdgePosition end = frontier.nodes[i].first_edge + frontier.nodes[i].degree;
    for (EdgePosition& position : frontier.draws_of(i)) position = --end;
  }
}

void count_draws(std::span<const store::NodeRecord> nodes, std::int64_t fanout, bool replace,
                 Buffer<std::uint64_t>& offsets) {
  std::uint64_t edges = offsets.back();
  offsets.resize(offsets.size() + nodes.size());
  const std::span ends = std::span{offsets}.last(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    ends[i] = edges += draw_count(nodes[i].degree, fanout, replace);
  }
}

}  // namespace

void check_edge_count(std::uint64_t edges, const Options& options) {
  if (edges <= options.most_edges) return;
  throw TooLarge{
      fmt::format("the sample would hold more than {}", counted(options.most_edges, "edge"))};
}

void EdgePicker::pick(std::span<store::NodeRecord> nodes, const Hop& hop, const Options& options,
                      Buffer<std::uint64_t>& offsets, Buffer<EdgePosition>& positions) {
  const store::SortedLists* order = source_.lists(hop.side).order_for(options);
  if (order != nullptr) {
    reuse(list_starts_, nodes.size());
    std::ranges::transform(nodes, list_starts_.begin(), &store::NodeRecord::first_edge);
    narrow(nodes, order->keys(), hop, options);
  }
  const auto frontier = [&] {
    return Frontier{nodes, std::span{offsets}.last(nodes.size() + 1).data(), positions.data(),
                    hop.key};
  };
  count_draws(nodes, hop.fanout, options.replace, offsets);
  check_edge_count(offsets.back(), options);
  if (order != nullptr && options.strategy == Strategy::kLabor && hop.fanout != kEveryEdge) {
    // Those counts are only what LABOR expects.
    offsets.resize(offsets.size() - nodes.size());
    labor_.draw(order->keys(), nodes, hop.fanout, hop.key, offsets, positions);
  } else {
    grow(positions, offsets.back() + kMostFewPicks);
    draw(frontier(), order, hop.fanout, options);
    positions.resize(offsets.back());
  }
  if (order != nullptr) leave_order(frontier(), order->places());
}

void EdgePicker::narrow(std::span<store::NodeRecord> nodes, const store::Table& keys,
                        const Hop& hop, const Options& options) {
  const bool by_time = !options.time.empty();
  if (!by_time && (options.weight.empty() || !source_.has_zero_weights())) return;
  search_.clear();
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    search_.add(nodes[i].first_edge, nodes[i].degree, by_time ? hop.times[i] : 0);
  }
  const std::span<const std::uint32_t> counts = search_.run(keys);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    nodes[i].first_edge += by_time ? 0 : counts[i];
    nodes[i].degree = by_time ? counts[i] : nodes[i].degree - counts[i];
  }
}

void EdgePicker::draw(const Frontier& frontier, const store::SortedLists* order,
                      std::int64_t fanout, const Options& options) {
  const bool replace = options.replace && fanout != kEveryEdge;
  if (options.strategy == Strategy::kTop || options.strategy == Strategy::kLast) {
    take_from_end(frontier);
  } else if (order != nullptr && !options.weight.empty()) {
    weighted_.draw(order->keys(), frontier, replace);
  } else if (!replace && fanout > 0 && fanout <= kMostFewPicks) {
    kDrawFew[fanout - 1](frontier);
  } else {
    draw_many(frontier, uniform_, replace);
  }
}

void EdgePicker::leave_order(const Frontier& frontier, const store::Table& places) {
  const std::uint64_t first = frontier.offsets[0];
  reuse(places_, frontier.offsets[frontier.nodes.size()] - first);
  place_fetch_.start(places, {frontier.positions + first, places_.size()})
      .copy_to(std::span{places_});
  const std::uint32_t* place = places_.data();
  for (std::size_t i = 0; i < frontier.nodes.size(); ++i) {
    for (EdgePosition& position : frontier.draws_of(i)) position = list_starts_[i] + *place++;
  }
}

}  // namespace farhop::sample
