#include "partition/partition.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "farhop/core/fail.hpp"
#include "farhop/core/hash.hpp"
#include "partition/generate.hpp"
#include "read_back.hpp"
#include "support/npy_bytes.hpp"
#include "support/refusal.hpp"
#include "support/scratch.hpp"

namespace farhop::partition {
namespace {

using shard::Domain;
using shard::IdKind;
using test::ReadBack;
using NamedEdges = std::vector<std::pair<std::string, std::string>>;

const Messages kQuiet;

// A tensor whose row i is (3i, 3i + 1, 3i + 2).
io::Path write_counting(const test::Scratch& scratch, const char* name, std::uint64_t rows) {
  std::vector<std::uint16_t> values(3 * rows);
  std::iota(values.begin(), values.end(), 0);
  return scratch.write(name, test::npy_bytes(DType::kFloat16, {rows, 3}, values));
}

void check_row(const std::vector<std::uint16_t>& values, std::size_t row, std::uint64_t original) {
  for (std::size_t i = 0; i < 3; ++i) REQUIRE(values.at(3 * row + i) == 3 * original + i);
}

ReadBack::InEdges expected_in_edges(const NamedEdges& edges, bool undirected) {
  ReadBack::InEdges in_edges;
  for (std::size_t id = 0; id < edges.size(); ++id) {
    in_edges[edges[id].second].push_back({edges[id].first, id});
  }
  const std::set given(edges.begin(), edges.end());
  for (std::size_t id = 0; undirected && id < edges.size(); ++id) {
    const auto& [source, target] = edges[id];
    if (!given.contains({target, source})) in_edges[source].push_back({target, id});
  }
  return in_edges;
}

void check_id_index(const ReadBack& set) {
  const auto index = set.array<std::uint64_t>(test::kNodes.array(shard::kIdIndex));
  const auto buckets = set.array<std::uint32_t>(test::kNodes.array(shard::kIdBuckets));
  for (std::size_t node = 0; node < set.ids.size(); ++node) {
    const std::uint64_t hash = set.manifest.node_types[0].id_kind == IdKind::kText
                                   ? id_hash(set.ids[node])
                                   : id_hash(std::stoll(set.ids[node]));
    const std::uint32_t* bucket = &buckets[2 * scale_to(hash, set.ids.size())];
    int matches = 0;
    for (std::size_t row = bucket[0]; row < bucket[0] + bucket[1]; ++row) {
      matches += index[2 * row] == hash && index[2 * row + 1] == node ? 1 : 0;
    }
    REQUIRE(matches == 1);
  }
}

void check_cut_and_numbering(const ReadBack& set) {
  std::map<std::string, std::int64_t> out_degree;
  std::uint64_t cut = 0;
  for (const auto& [target, edges] : set.in_edges) {
    for (const auto& edge : edges) {
      ++out_degree[edge.source];
      cut += set.part_of.at(edge.source) != set.part_of.at(target) ? 1 : 0;
    }
  }
  CHECK(set.manifest.cut_edges == cut);
  CHECK(std::ranges::is_sorted(set.ids, {}, [&](const std::string& id) {
    return std::pair{set.part_of.at(id), -out_degree[id]};
  }));
  const auto filled = std::ranges::count_if(set.manifest.parts(), &shard::Part::nodes);
  CHECK(filled == std::min(set.ids.size(), set.manifest.part_count()));
}

}  // namespace

TEST_CASE("shards hold the input graph, for random graphs and options") {
  for (std::uint64_t seed = 0; seed < 45; ++seed) {
    CAPTURE(seed);
    Random random{make_key(seed)};
    const auto kind = static_cast<IdKind>(seed % 3);
    const std::uint64_t nodes = 1 + random.below(seed % 4 == 0 ? 5 : 200);
    const auto id_of = [&](std::uint64_t node) {
      if (kind == IdKind::kDense) return std::to_string(node + 5);
      return kind == IdKind::kInteger ? std::to_string(static_cast<std::int64_t>(mix(node)))
                                      : "n\xc5\x93ud " + std::to_string(node);
    };
    NamedEdges edges(1 + random.below(600));
    std::string text = "src,dst\n";
    for (auto& [source, target] : edges) {
      source = id_of(random.below(nodes));
      target = id_of(random.below(1 + random.below(nodes)));
      text += fmt::format("{},{}\n", source, target);
    }
    const test::Scratch scratch;
    Options options{.edges = {scratch.write("edges", text)},
                    .tensors = {{Domain::kEdges, "w", write_counting(scratch, "w", edges.size())}},
                    .undirected = random.below(2) == 0,
                    .parts = static_cast<std::uint32_t>(1 + random.below(7)),
                    .threads = 2,
                    .window_bytes = std::uint64_t{4} << random.below(14),
                    .slices = seed % 2 == 0,
                    .out = scratch / "out"};
    if (kind == IdKind::kDense) {
      options.tensors.push_back({Domain::kNodes, "x", write_counting(scratch, "x", nodes)});
      options.first_id = 5;
    }
    partition_graph(options, kQuiet);

    const ReadBack set{options.out};
    CHECK(set.in_edges == expected_in_edges(edges, options.undirected));
    check_cut_and_numbering(set);
    const auto entries = set.array<std::uint32_t>(test::kEdges.array(shard::kInEdges));
    const auto weights = set.array<std::uint16_t>(test::kEdges.tensor_array("w"));
    for (std::size_t at = 0; 2 * at < entries.size(); ++at)
      check_row(weights, at, entries[2 * at + 1]);
    if (set.manifest.node_types[0].id_kind != IdKind::kDense) check_id_index(set);
    if (kind != IdKind::kDense) continue;
    const auto features = set.array<std::uint16_t>(test::kNodes.tensor_array("x"));
    const auto ordered = set.ids_in_input_order();
    REQUIRE(ordered.size() == nodes);
    for (std::size_t node = 0; node < nodes; ++node) {
      REQUIRE(ordered[node] == id_of(node));
      check_row(features, node, std::stoull(set.ids[node]) - 5);
    }
  }
}

TEST_CASE("graphs with nothing to cut are spread evenly") {
  for (const char* text : {"", "src,dst\n", "0,0\n3,3\n3,3\n", "0,1\n0,1\n0,1\n"}) {
    CAPTURE(std::string{text});
    const test::Scratch scratch;
    partition_graph({.edges = {scratch.write("edges", text)},
                     .tensors = {{Domain::kNodes, "x", write_counting(scratch, "x", 9)}},
                     .parts = 3,
                     .out = scratch / "out"},
                    kQuiet);
    const ReadBack set{scratch / "out"};
    CHECK(balance_of(set.manifest).nodes == 1.0);
    check_cut_and_numbering(set);
  }
}

TEST_CASE("a generated graph is cut along its communities, the same on any thread count") {
  const test::Scratch scratch;
  const auto run = [&](const std::string& name, int threads, std::uint64_t seed) {
    const io::Path raw = scratch / (name + "-raw");
    generate_graph({.nodes = 8000,
                    .average_degree = 10,
                    .features = 10,
                    .seed = seed,
                    .threads = threads,
                    .out = raw});
    return partition_graph({.edges = {raw / kGeneratedEdges},
                            .tensors = {{Domain::kNodes, "x", raw / kGeneratedFeatures},
                                        {Domain::kNodes, "y", raw / kGeneratedLabels}},
                            .undirected = true,
                            .parts = 4,
                            .threads = threads,
                            .out = scratch / name},
                           kQuiet);
  };
  const shard::Manifest manifest = run("one", 1, 7);
  // A tenth of the edges ignore communities, and three in four of those must cross.
  CHECK(manifest.edge_cut() < 0.12);
  CHECK(balance_of(manifest).nodes < 1.06);
  CHECK(balance_of(manifest).edges < 1.06);
  std::size_t largest_degree = 0;
  for (const auto& [id, edges] : ReadBack{scratch / "one"}.in_edges) {
    largest_degree = std::max(largest_degree, edges.size());
  }
  CHECK(largest_degree > 500);

  run("three", 3, 7);
  for (const auto& entry : std::filesystem::directory_iterator{scratch / "one"}) {
    CHECK((io::read_text(entry) == io::read_text(scratch / "three" / entry.path().filename())));
  }
  CHECK(run("other", 1, 8).set_id != manifest.set_id);
}

TEST_CASE("bad input is refused and leaves nothing") {
  const test::Scratch scratch;
  const io::Path three = write_counting(scratch, "three.npy", 3);
  const io::Path four = write_counting(scratch, "four.npy", 4);
  const auto refused = [&](const char* edges, const std::vector<TensorSource>& tensors,
                           const char* words) {
    const Options options{
        .edges = {scratch.write("edges.csv", edges)}, .tensors = tensors, .out = scratch / "out"};
    test::check_refusal([&] { partition_graph(options, kQuiet); }, words);
    CHECK(std::distance(std::filesystem::directory_iterator{scratch.path()}, {}) == 3);
  };
  const TensorSource x{Domain::kNodes, "x", three};
  refused("src,dst\n\n1,2\n2,3\n", {x}, "edges.csv, line 4: node 3 has no row in");
  refused("1,2\n2,3\n", {x}, "pass --first-id 1");
  refused("0,-1\n", {x}, "node -1 has no row");
  refused("0,1\n1,b\n", {x}, "line 2: node 'b' has no row");
  refused("0,1\n", {x, {Domain::kNodes, "y", four}}, "four.npy has 4 rows");
  refused("0,1\n", {{Domain::kEdges, "w", four}}, "has 1 edge");
  refused("0,1\n", {x, x}, "two tensors are named x");
  refused("0,1\n", {{Domain::kNodes, "n_id", four}}, "cannot name a tensor");
  refused("0,1\n", {{Domain::kNodes, "x", scratch / "absent.npy"}}, "absent.npy");
  refused("", {}, "no nodes");
}

TEST_CASE("shards are replaced only on request, and only by a whole set") {
  const test::Scratch scratch;
  Options options{.edges = {scratch.write("edges", "0,1\n")}, .parts = 2, .out = scratch / "out"};
  partition_graph(options, kQuiet);
  test::check_refusal([&] { partition_graph(options, kQuiet); }, "--overwrite");
  options.overwrite = true;
  options.parts = 1;
  scratch.write("edges", "0,1\n1\n");
  test::check_refusal([&] { partition_graph(options, kQuiet); }, "line");
  CHECK(ReadBack{options.out}.manifest.part_count() == 2);
  scratch.write("edges", "0,1\n1,2\n");
  partition_graph(options, kQuiet);
  CHECK(ReadBack{options.out}.manifest.nodes() == 3);
  CHECK(!std::filesystem::exists(options.out / "part-00001.h5"));
}

}  // namespace farhop::partition
