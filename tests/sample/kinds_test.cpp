// The kernels of the other kinds of sampling, and the table of options. End-to-end tests check the
// chances of their draws.
#include <algorithm>
#include <numeric>
#include <set>

#include "farhop/sample/neighbor_sampler.hpp"
#include "farhop/sample/option_table.hpp"
#include "farhop/sample/walker.hpp"
#include "support/loaded_graph.hpp"
#include "support/refusal.hpp"

using namespace farhop;
using namespace farhop::sample;
using test::SyntheticGraph;

namespace {

using EdgeIds = std::vector<std::int64_t>;

// Node 0 has a list that is searched and not read whole from another host.
SyntheticGraph with_hub() {
  SyntheticGraph graph = SyntheticGraph::random(300, 12, 1);
  graph.sources[0].resize(3000);
  for (std::size_t i = 0; i < graph.sources[0].size(); ++i) graph.sources[0][i] = i % 300;
  return graph;
}

EdgeIds in_edges(const SyntheticGraph& graph, NodeId node) {
  std::int64_t first = 0;
  for (NodeId before = 0; before < node; ++before) first += std::ssize(graph.sources[before]);
  EdgeIds ids(graph.sources[node].size());
  std::iota(ids.begin(), ids.end(), first);
  return ids;
}

// Calls check(all of the node's edges, those that it drew) for some nodes of each part.
template <class Check>
void for_each_draw(const Options& options, Check check) {
  const SyntheticGraph graph = with_hub();
  const test::LoadedGraph loaded{graph, 3};
  const Source source{loaded.store, options};
  NeighborSampler sampler{source};
  for (NodeId node = 0; node < 300; node += 13) {
    const Batch& batch = sampler.sample({std::span{&node, 1}}, options, {.batch = node});
    const EdgeSet& edges = batch.edge_sets[kOnlyType];
    EdgeIds drawn(edges.edge_ids.begin(), edges.edge_ids.end());
    std::ranges::sort(drawn);
    check(in_edges(graph, node), drawn);
  }
  test::cluster().barrier();
}

EdgeIds first_by(EdgeIds edges, std::size_t count, const auto& key) {
  std::ranges::sort(edges, {}, key);
  edges.resize(std::min(count, edges.size()));
  std::ranges::sort(edges);
  return edges;
}

bool has_no_weight(std::int64_t edge) { return SyntheticGraph::weight(edge) == 0; }

}  // namespace

TEST_CASE("weighted draws are distinct edges that have a weight") {
  for_each_draw({.fanout = {5}, .weight = "w"}, [](EdgeIds all, const EdgeIds& drawn) {
    std::erase_if(all, has_no_weight);
    CHECK(drawn.size() == std::min<std::size_t>(5, all.size()));
    CHECK(std::ranges::includes(all, drawn));
  });
}

TEST_CASE("weighted draws with replacement fill the fanout") {
  for_each_draw({.fanout = {20}, .replace = true, .weight = "w"},
                [](EdgeIds all, const EdgeIds& drawn) {
                  std::erase_if(all, has_no_weight);
                  CHECK(drawn.size() == (all.empty() ? 0 : 20));
                  CHECK(std::ranges::includes(all, std::set(drawn.begin(), drawn.end())));
                });
}

TEST_CASE("top takes the heaviest edges, and of equal ones the first") {
  for_each_draw({.fanout = {3}, .strategy = Strategy::kTop, .weight = "w"},
                [](EdgeIds all, const EdgeIds& drawn) {
                  std::erase_if(all, has_no_weight);
                  CHECK(drawn == first_by(all, 3, [](auto edge) {
                          return std::pair{-SyntheticGraph::weight(edge), edge};
                        }));
                });
}

TEST_CASE("last takes the latest edges that aren't in the future") {
  const Options options{
      .fanout = {3}, .strategy = Strategy::kLast, .time = "t", .before = std::int64_t{50}};
  for_each_draw(options, [](EdgeIds all, const EdgeIds& drawn) {
    std::erase_if(all, [](auto edge) { return SyntheticGraph::time(edge) > 50; });
    CHECK(drawn == first_by(all, 3, [](auto edge) {
            return std::pair{-SyntheticGraph::time(edge), -edge};
          }));
  });
}

TEST_CASE("LABOR takes a short list whole, and about the fanout of a long one") {
  for_each_draw({.fanout = {200}, .strategy = Strategy::kLabor},
                [](const EdgeIds& all, const EdgeIds& drawn) {
                  CHECK(std::ranges::includes(all, drawn));
                  // The hub's edges come ten to a neighbour, so its count has a deviation of 43.
                  CHECK(drawn.size() >= (all.size() <= 200 ? all.size() : 50));
                  CHECK(drawn.size() <= 350);
                });
}

TEST_CASE("a walk steps along edges or back to its seed, and ends only at a dead end") {
  const SyntheticGraph graph = with_hub();
  const test::LoadedGraph loaded{graph, 3};
  const std::vector<NodeId> seeds{0, 150, 299};
  const auto can_step = [&](NodeId from, NodeId to, bool needs_weight) {
    const EdgeIds edges = in_edges(graph, from);
    for (std::size_t i = 0; i < edges.size(); ++i) {
      if (needs_weight && has_no_weight(edges[i])) continue;
      if (to == kNoNode || graph.sources[from][i] == to) return true;
    }
    return false;
  };
  for (const auto& [options, walk] :
       std::vector<AllOptions>{{{}, {.length = 9, .walks = 4}},
                               {{.weight = "w"}, {.length = 9, .walks = 4, .p = 4, .q = 0.5}},
                               {{}, {.length = 9, .walks = 4, .restart = 0.3}}}) {
    const Source source{loaded.store, options, walk};
    Walker walker{source};
    const std::span<const NodeId> rows = walker.walk(seeds, options, walk);
    CHECK(rows.size() == 3 * 4 * 10);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const NodeId seed = seeds[i / 40];
      if (i % 10 == 0) {
        CHECK(rows[i] == seed);
      } else if (rows[i - 1] == kNoNode) {
        CHECK(rows[i] == kNoNode);
      } else if (walk.restart == 0 || rows[i] != seed) {
        CHECK(can_step(rows[i - 1], rows[i], !options.weight.empty()) == (rows[i] != kNoNode));
      }
    }
  }
  test::cluster().barrier();
}

TEST_CASE("every row of the table of options is whole") {
  for (const Option& option : option_table()) {
    CAPTURE(std::string{option.name});
    const OptionValue initial = option.get({});
    CHECK(option.help != nullptr);
    CHECK(option.uses != 0);
    CHECK((option.placeholder == nullptr) == std::holds_alternative<bool>(initial));
    CHECK(!option.is_given({}));
    if (option.range) {
      CHECK((std::holds_alternative<std::int64_t>(initial) ||
             std::holds_alternative<double>(initial)));
    }
    for (const Rule& rule : option.rules) {
      const Option* other = option_called(rule.other);
      CHECK(other != nullptr);
      if (!rule.own_value.empty()) CHECK(std::ranges::count(option.choices, rule.own_value) == 1);
      if (other != nullptr && !rule.other_value.empty()) {
        CHECK(std::ranges::count(other->choices, rule.other_value) == 1);
      }
    }
  }
}

TEST_CASE("the table's rules and ranges are checked") {
  const auto refuses = [](const Options& options, std::string_view words) {
    test::check_refusal([&] { check_for_seeds(options, false); }, words);
  };
  refuses({.strategy = Strategy::kTop}, "--strategy top needs --weight");
  refuses({.replace = true, .direction = Direction::kBoth}, "--replace with --direction both");
  refuses({.negatives = 1001}, "--negatives takes 0 to 1000, not 1001");
  refuses({.negatives = 1}, "--negatives needs --links");
  refuses({.strict_negatives = true}, "--strict-negatives needs --negatives");
  test::check_refusal([] { check_for_walks({}, {.q = 0}); }, "--q takes 0.01 to 100, not 0");
}
