#include <fmt/ranges.h>
#include <algorithm>
#include <numeric>

#include "farhop/core/fail.hpp"
#include "partition/budget.hpp"
#include "partition/generate.hpp"
#include "partition/input/graph.hpp"
#include "partition/partition.hpp"
#include "read_back.hpp"
#include "support/npy_bytes.hpp"
#include "support/refusal.hpp"
#include "support/scratch.hpp"

namespace farhop::partition {
namespace {

using test::ReadBack;

const Messages kQuiet;

// A square grid whose nodes are numbered row by row.
std::string grid(int side) {
  std::string text;
  for (int node = 0; node < side * side; ++node) {
    if (node % side != 0) text += fmt::format("{},{}\n", node - 1, node);
    if (node >= side) text += fmt::format("{},{}\n", node - side, node);
  }
  return text;
}

}  // namespace

TEST_CASE("coarsening finds communities, and gives the same shards in memory and spilled") {
  const test::Scratch scratch;
  generate_graph({.nodes = 20000, .average_degree = 15, .features = 0, .out = scratch / "raw"});
  Options options{.edges = {scratch / "raw" / kGeneratedEdges}, .parts = 4, .overwrite = true};
  options.out = scratch / "out";
  for (const bool undirected : {false, true}) {
    options.undirected = undirected;
    options.memory.reset();
    options.threads = 3;
    const shard::Manifest manifest = partition_graph(options, kQuiet);
    CHECK(manifest.edge_cut() < 0.1);
    CHECK(balance_of(manifest).nodes < 1.04);
    CHECK(balance_of(manifest).edges < 1.04);

    options.memory = 152 << 20;
    const Budget budget = share_memory(options, {.nodes = 20000});
    REQUIRE(budget.threads == 1);
    REQUIRE(budget.spool_bytes < (8 << 20));
    CHECK(partition_graph(options, kQuiet).set_id == manifest.set_id);
  }
  options.memory = 100 << 20;
  test::check_refusal([&] { partition_graph(options, kQuiet); }, "--memory 100");
}

TEST_CASE("edges come back in order from whole and partial blocks, written by any threads") {
  constexpr NodeId kBlock = 1 << 17;
  const test::Scratch folder;
  const auto scratch = std::make_shared<Scratch>();
  scratch->folder = folder.path();
  for (const int threads : {1, 2, 5}) {
    for (const NodeId count : {0U, kBlock, 2 * kBlock, 4 * kBlock, 7 * kBlock + 1}) {
      EdgeList edges{scratch, threads};
      for (NodeId i = 0; i < count; ++i) edges.add({i, 0});
      std::vector<NodeId> numbers(count);
      std::iota(numbers.begin(), numbers.end(), 5);
      edges.renumber(numbers, numbers);
      std::uint64_t right = 0;
      edges.for_each([&](Edge edge, std::uint64_t id) {
        right += id == right && edge.source == id + 5 && edge.target == 5 ? 1 : 0;
      });
      CHECK(right == count);
      CHECK(edges.size() == count);
    }
  }
}

TEST_CASE("degrees are counted past what a byte holds") {
  const Buffer<std::uint64_t> wanted{0, 255, 256, 257, 70000};
  EdgeList edges{std::make_shared<Scratch>(io::Path{}, 1 << 30)};
  for (NodeId node = 0; node < wanted.size(); ++node) {
    for (std::uint64_t i = 0; i < wanted[node]; ++i) edges.add({0, node});
  }
  const Degrees degrees{{{EdgeUnion::Member{&edges}}}, 5, 5, 2};
  CHECK(degrees.in == wanted);
  CHECK(degrees.out == Buffer<std::uint64_t>{edges.size(), 0, 0, 0, 0});
}

TEST_CASE("spilled edges last until every array has been made from them") {
  const test::Scratch scratch;
  constexpr std::uint64_t kEdges = 2UL * 370 * 369;  // two whole blocks and a part
  const std::string weights = test::npy_bytes(DType::kInt32, {kEdges}, std::vector(kEdges, 7));
  Options options{.edges = {scratch.write("edges", grid(370))},
                  .tensors = {{shard::Domain::kEdges, "w", scratch.write("w.npy", weights)}},
                  .undirected = true,
                  .out_edges = true,
                  .parts = 3,
                  .method = Method::kRandom,
                  .out = scratch / "out",
                  .overwrite = true};
  const std::uint64_t in_memory = partition_graph(options, kQuiet).set_id;
  for (const int threads : {1, 2}) {
    options.threads = threads;
    options.memory = (114 + 48 * threads) << 20;
    const Budget budget = share_memory(options, {.nodes = 370UL * 370});
    REQUIRE(budget.threads == threads);
    REQUIRE(budget.spool_bytes < (8 << 20));
    for (const auto& [window_kib, slices] : {std::pair{16384, true}, {64, true}, {64, false}}) {
      options.window_bytes = window_kib << 10;
      options.slices = slices;
      CHECK(partition_graph(options, kQuiet).set_id == in_memory);
    }
  }
}

TEST_CASE("entries of 64 bits hold what those of 32 do") {
  const test::Scratch scratch;
  Options options{.edges = {scratch.write("edges", grid(20))},
                  .out_edges = true,
                  .parts = 3,
                  .window_bytes = 1000,
                  .out = scratch / "narrow"};
  const std::uint64_t cut_edges = partition_graph(options, kQuiet).cut_edges;
  const ReadBack narrow{options.out};
  options.wide_entries = true;
  options.out = scratch / "wide";
  CHECK(partition_graph(options, kQuiet).cut_edges == cut_edges);
  const ReadBack wide{options.out};
  CHECK(wide.in_edges == narrow.in_edges);
  CHECK(wide.manifest.catalog.arrays.at(test::kEdges.array(shard::kInEdges)).row.dtype ==
        DType::kUint64);
  CHECK(std::ranges::equal(wide.array<std::uint64_t>(test::kEdges.array(shard::kOutEdges)),
                           narrow.array<std::uint32_t>(test::kEdges.array(shard::kOutEdges))));
}

TEST_CASE("grids and stars are coarsened and balanced") {
  const test::Scratch scratch;
  const auto cut = [&](const std::string& edges) {
    return partition_graph({.edges = {scratch.write("edges", edges)},
                            .parts = 4,
                            .method = Method::kMultilevel,
                            .out = scratch / "out",
                            .overwrite = true},
                           kQuiet);
  };
  const shard::Manifest of_grid = cut(grid(100));
  CHECK(of_grid.cut_edges < 2 * 200);  // two straight lines cut 200
  CHECK(balance_of(of_grid).nodes < 1.04);

  std::string star;
  for (int leaf = 1; leaf < 5000; ++leaf) star += fmt::format("{},0\n", leaf);
  CHECK(balance_of(cut(star)).nodes < 1.06);
}

TEST_CASE("--balance spreads seeds that lie in one corner, by every method") {
  const test::Scratch scratch;
  std::vector<std::string> seeds;
  seeds.reserve(400);
  for (int i = 0; i < 400; ++i) seeds.push_back(std::to_string(i / 20 * 60 + i % 20));
  for (const Method method : {Method::kMetis, Method::kMultilevel, Method::kRandom}) {
    partition_graph({.edges = {scratch.write("edges", grid(60))},
                     .parts = 4,
                     .method = method,
                     .balance = scratch.write("seeds", fmt::format("{}", fmt::join(seeds, "\n"))),
                     .out = scratch / "out",
                     .overwrite = true},
                    kQuiet);
    const ReadBack set{scratch / "out"};
    std::vector<int> counts(4);
    for (const std::string& seed : seeds) ++counts[set.part_of.at(seed)];
    CHECK(std::ranges::max(counts) <= 105);
  }
}

TEST_CASE("--assignment is followed, or refused with its fault") {
  const test::Scratch scratch;
  const auto run = [&](const std::string& assignment) {
    partition_graph({.edges = {scratch.write("edges", "src,dst\nb,a\na,c\n")},
                     .parts = 3,
                     .assignment = scratch.write("parts", assignment),
                     .out = scratch / "out",
                     .overwrite = true},
                    kQuiet);
    return ReadBack{scratch / "out"}.part_of;
  };
  const std::map<std::string, std::size_t> expected{{"b", 2}, {"a", 0}, {"c", 2}};
  CHECK(run("2\n0\n2\n") == expected);
  CHECK(run("part\r\n2\r\n0\r\n2") == expected);
  CHECK(run(test::npy_bytes(DType::kInt32, {3}, std::vector{2, 0, 2})) == expected);
  test::check_refusal([&] { run("2\n0\n"); }, "has 2 values");
  test::check_refusal([&] { run("1\n2\n3\n"); }, "line 3: '3' is not a part");
  test::check_refusal([&] { run("0,1\n1,1\n2,0\n"); }, "several fields");
  test::check_refusal([&] { run(test::npy_bytes(DType::kInt32, {3}, std::vector{2, -1, 2})); },
                      "index 1: -1");
}

TEST_CASE("long tables read the same whether their rows are plain or not") {
  constexpr std::int64_t kRows = 150000;
  const test::Scratch scratch;
  std::string text = "dst,w,src\n";
  for (std::int64_t row = 0; row < kRows; ++row) {
    text += row % 20011 == 9000 ? fmt::format("# remark\n\"{}\", 1, {}\n", row, -row)
                                : fmt::format("{},0.5,{}{}\n", row, -row, row % 3 == 0 ? "\r" : "");
  }
  const auto read = [&](const std::string& content) {
    return read_graph({.edges = {scratch.write("edges", content)}, .threads = 2}, kQuiet);
  };
  const Graph graph = read(text);
  std::int64_t right = 0;
  graph.edges[0].for_each([&](Edge edge, std::int64_t id) {
    const NodeIds& ids = graph.nodes[0];
    right += ids.integer(edge.source) == -id && ids.integer(edge.target) == id ? 1 : 0;
  });
  CHECK(right == kRows);
  CHECK(read(text + "7,1,007\n").nodes[0].kind == shard::IdKind::kText);
  test::check_refusal([&] { read(text + "1,2\n"); }, "line 150010: it has 2 fields");
}

}  // namespace farhop::partition
