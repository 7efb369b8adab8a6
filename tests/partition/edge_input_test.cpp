#include "partition/input/graph.hpp"
#include "support/npy_bytes.hpp"
#include "support/refusal.hpp"
#include "support/scratch.hpp"

namespace farhop::partition {
namespace {

using shard::IdKind;
using test::npy_bytes;

Graph read(const std::string& content, EdgeSource source = {}) {
  const test::Scratch scratch;
  source.path = scratch.write("edges", content);
  return read_graph({.edges = source, .scratch = scratch.path()}, {});
}

// Such as "1>2 2>3 ".
std::string edges_in(const std::string& content, const EdgeSource& source = {}) {
  const Graph graph = read(content, source);
  const NodeIds& ids = graph.nodes[0];
  const auto name = [&](NodeId node) {
    return ids.kind == IdKind::kText ? ids.texts[node] : std::to_string(ids.integer(node));
  };
  std::string text;
  graph.edges[0].for_each([&](Edge edge, std::uint64_t) {
    text += fmt::format("{}>{} ", name(edge.source), name(edge.target));
  });
  return text;
}

void refused(const std::string& content, std::string_view words) {
  test::check_refusal([&] { read(content); }, words);
}

}  // namespace

TEST_CASE("an edge list is the same however it was saved") {
  const std::vector<std::int32_t> pairs{5, 2, 2, 9, 9, 9};
  const std::vector<std::int32_t> ends{5, 2, 9, 2, 9, 9};
  for (const std::string& content : std::vector<std::string>{
           "5,2\n2,9\n9,9",
           "5 2\n  2\t9\n9   9 \n",
           "5\t2\r2\t9\r9\t9\r",
           "5, 2,\n2, 9,\n9, 9,\n",
           "\xef\xbb\xbfSource;TARGET;w\r\n5;2;0,5\r\n;;\r\n2;9;1,5\r\n9;9;\r\n",
           "\"a\",\"b\"\n\"5\",\"2\"\n2,9\n9,9\n",
           "dst,src\n2,5\n9,2\n9,9\n",
           "w,To Node,From Node\n1,2,5\n1,9,2\n1,9,9\n",
           ",a,b\n0,5,2\n1,2,9\n2,9,9\n",
           ",0,1\n0,5,2\n1,2,9\n2,9,9\n",
           "# Nodes: 3\n# dst src\n2 5\n% and\n9 2\n9 9\n",
           "# src -> dst\n5 2 7\n2 9 8\n9 9 7\n",
           "# Source to target\n5 2 7\n2 9 8\n9 9 7\n",
           "# dst <- src\n2 5\n9 2\n9 9\n",
           "5,2,2024-01-01 10:00\n2,9,2024-01-01 10:00\n9,9,2024-01-01 10:00\n",
           "Citations, 2024\n\nsrc dst\n5 2\n2 9\n9 9\n",
           "My graph,\nx,y\n5,2\n2,9\n9,9\n",
           "Citation graph\nsrc dst\n5 2\n2 9\n9 9\n",
           "A graph of 3 nodes\n5\t2\n2\t9\n9\t9\n",
           "5.000000000000000000e+00 2.0\n2 9.0\n9e+00 9\n",
           "5 2 0,5\n2 9 0,5\n9 9 1,5\n",
           "src,dst,note\n5,2,\"two\nlines, \"\"quoted\"\"\"\n2,9,\n9,9,x\n",
           npy_bytes(DType::kInt32, {3, 2}, pairs),
           npy_bytes(DType::kInt32, {2, 3}, ends),
           test::replaced(npy_bytes(DType::kInt32, {3, 2}, ends), "False", "True "),
           test::replaced(npy_bytes(DType::kInt32, {2, 3}, pairs), "False", "True "),
           npy_bytes<double>(DType::kFloat64, {3, 2}, {5, 2, 2, 9, 9, 9})}) {
    CAPTURE(content);
    CHECK(edges_in(content) == "5>2 2>9 9>9 ");
    CHECK(read(content).nodes[0].integers == IntegerIds{2, 5, 9});
  }
}

TEST_CASE("the ids decide their kind and order") {
  const NodeIds dense = read("3,-1\n0,1\n2,2\n").nodes[0];
  CHECK(dense.kind == IdKind::kDense);
  CHECK(dense.first == -1);
  CHECK(read("9,7\n7,007\n").nodes[0].texts == TextIds{"9", "7", "007"});
  CHECK(read("1.0,1\n1.10,1.1\n").nodes[0].texts == TextIds{"1.0", "1", "1.10", "1.1"});
  CHECK(edges_in("src,dst\nNA,ZA\n7,NA\n") == "NA>ZA 7>NA ");
  CHECK(edges_in("bob,ann\nann,cy\n") == "bob>ann ann>cy ");
  CHECK(edges_in("From\tTo\nNew York\tRome, GA\n") == "New York>Rome, GA ");
  CHECK(edges_in("p,q,weight\nann,bob,0.5\n") == "ann>bob ");
}

TEST_CASE("what is ambiguous is refused until an option settles it") {
  const std::string words = "gene,protein\nabc,def\n";
  refused(words, "--header");
  CHECK(edges_in(words, {.header = true}) == "abc>def ");
  CHECK(edges_in(words, {.header = false}) == "gene>protein abc>def ");

  const std::string square = npy_bytes<std::int64_t>(DType::kInt64, {2, 2}, {1, 2, 3, 4});
  refused(square, "--edges-in");
  CHECK(edges_in(square, {.axis = EdgeAxis::kRows}) == "1>2 3>4 ");
  CHECK(edges_in(square, {.axis = EdgeAxis::kColumns}) == "1>3 2>4 ");

  refused("0,7,8\n1,7,8\n2,7,8\n3,7,8\n4,8,7\n", "counts its rows");
  const std::string decimals = "ann bob 0,5\nbob ann 1,25\n";
  refused(decimals, "--delimiter");
  CHECK(edges_in(decimals, {.delimiter = ' '}) == "ann>bob bob>ann ");
  refused("target,regulator\n1,2\n", "--src-column");
  CHECK(edges_in("target,regulator\n1,2\n", {.source_column = "Regulator", .target_column = "1"}) ==
        "2>1 ");
  refused("src,dst\na,b\n#c,a\n", "line 3: '#c,a' may be a comment");
}

TEST_CASE("a malformed edge list is refused with its line") {
  refused("# c\n\n1,2\n3\n4,5\n", "edges, line 4: it has 1 field, but line 3 has 2");
  refused("1,2\n3,4,5\n6,7\n", "line 2: it has 3 fields");
  refused("src,dst\n0,1,2\n1,3,4\n", "line 2: it has 3 fields");
  refused("1,2\n,4\n", "line 2: an id is missing");
  refused("1.0,2.0\nnan,4.0\n", "line 2: 'nan' stands among integer ids");
  refused("src,dst\nN/A,2\n3,4\n", "line 2: 'N/A' stands among integer ids");
  refused("1,2\n#REF!,4\n", "line 2: '#REF!' stands among integer ids");
  refused("1,2\n1.23457E+11,4\n", "lost digits");
  refused("src,dst\n1,2\nsrc,dst\n", "line 3: it repeats the header");
  refused("src,dst\ncaf\xe9,b\n", "not UTF-8");
  refused("1,2\n\"3,4\n5,6\n", "line 2: a quote is never closed");
  refused("1\n2\n", "two ids");
  refused(npy_bytes(DType::kInt32, {3, 3}, std::vector<int>(9)), "shape (3, 3)");
  refused(npy_bytes<float>(DType::kFloat32, {1, 2}, {1, 0x1p24F}), "rounded");
}

TEST_CASE("a table of random pieces is read or refused, and never crashes") {
  const std::vector<std::string> pieces{"1",  "20", "a",  "src", "dst", ",",  ",", " ",
                                        "\t", ";",  "\n", "\n",  "\r",  "\"", "#", "1.0"};
  Random random{3};
  int accepted = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string content;
    for (auto count = random.below(14); count > 0; --count)
      content += pieces[random.below(pieces.size())];
    CAPTURE(content);
    try {
      const Graph graph = read(content);
      REQUIRE(graph.nodes[0].count <= 2 * graph.edges[0].size());
      ++accepted;
    } catch (const InputError& error) {
      REQUIRE(std::string_view{error.what()}.find("edges") != std::string_view::npos);
    }
  }
  CHECK(accepted > 50);
}

}  // namespace farhop::partition
