#include <fmt/ranges.h>

#include <algorithm>

#include "farhop/core/random.hpp"
#include "partition/partition.hpp"
#include "partition/schema/places.hpp"
#include "partition/schema/schema_checks.hpp"
#include "partition/schema/schema_file.hpp"
#include "partition/schema/word_lists.hpp"
#include "read_back.hpp"
#include "support/refusal.hpp"
#include "support/scratch.hpp"

namespace farhop::partition {
namespace {

std::string random_text(Random& random) {
  constexpr auto kPieces =
      std::to_array<std::string_view>({"a", "Z", "7", " ", "\"", "'", "\\", "#", "\n", "\t", "=",
                                       "[", "}", ".", "\xc5\x93", "\x01"});
  std::string text = "c";
  for (auto left = random.below(6); left > 0; --left) text += kPieces[random.below(kPieces.size())];
  return text;
}

// A schema's text, a key on each line, beside what it should give.
struct RandomSchema {
  explicit RandomSchema(Random& random) {
    const std::uint64_t node_types = 1 + random.below(5);
    for (std::uint64_t i = 0; i < node_types; ++i) {
      // Not in the order of their names, which is that of toml++.
      const std::string& name = nodes.emplace_back(fmt::format("t{}-{}", random.below(100), i));
      lines.push_back(fmt::format("[nodes.{}]", name));
      add_files_and_tensors(random);
    }
    for (auto left = random.below(5); left > 0; --left) {
      const std::string& source = nodes[random.below(node_types)];
      const std::string& target = nodes[random.below(node_types)];
      lines.emplace_back("[[edges]]");
      lines.push_back(fmt::format(R"(type = ["{}", "r{}", '{}'])", source, left, target));
      edges.push_back(fmt::format("{}__r{}__{}", source, left, target));
      if (random.below(2) == 0) {
        lines.push_back(fmt::format("reverse = \"b{}\"  # a remark", left));
        edges.push_back(fmt::format("{}__b{}__{}", target, left, source));
      }
      add_files_and_tensors(random);
    }
  }

  void add_files_and_tensors(Random& random) {
    lines.push_back("file = " + toml_string(texts.emplace_back(random_text(random))));
    for (auto left = random.below(4); left > 0; --left) {
      const std::string column = toml_string(texts.emplace_back(random_text(random)));
      const std::array forms{column, "[" + column + "]", "{ column = " + column + " }",
                             "[{ encode = 'ONE_HOT', column = [" + column + "] }]"};
      lines.push_back(fmt::format("tensors.v{} = {}", left, forms[random.below(forms.size())]));
      places.push_back(fmt::format("s, line {}", lines.size()));
    }
  }

  std::string text(std::string_view line_end) const {
    return fmt::to_string(fmt::join(lines, line_end));
  }

  std::vector<std::string> lines;
  std::vector<std::string> nodes;
  std::vector<std::string> edges;
  std::vector<std::string> texts;   // of files and columns
  std::vector<std::string> places;  // of the columns
};

template <class Kind>
std::vector<std::string> names_of(const std::vector<Kind>& types) {
  std::vector<std::string> names(types.size());
  std::ranges::transform(types, names.begin(), &Kind::name);
  return names;
}

// Two rings of 3,000 nodes, of the types a and b, and a few edges between them.
Options two_rings(const test::Scratch& scratch) {
  std::string ring;
  for (int node = 0; node < 3000; ++node) {
    ring += fmt::format("{0},{1}\n{0},{2}\n", node, (node + 1) % 3000, (node + 2) % 3000);
  }
  scratch.write("ring.csv", ring);
  scratch.write("few.csv", "0,5\n1500,7\n");
  const io::Path schema = scratch.write("s.toml", R"(
    nodes = { a = {}, b = {} }
    edges = [{ type = ["a", "next", "a"], file = "ring.csv" },
             { type = ["b", "next", "b"], file = "ring.csv", reverse = "last" },
             { type = ["a", "meets", "b"], file = "few.csv" }])");
  return {.parts = 4,
          .out = scratch / "out",
          .overwrite = true,
          .schema = std::make_shared<Schema>(read_schema(schema))};
}

}  // namespace

TEST_CASE("a random schema reads back in its own order, with its texts and lines") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random{make_key(seed)};
    const RandomSchema given{random};
    const std::string text = seed % 2 == 0 ? given.text("\n") : "\xef\xbb\xbf" + given.text("\r\n");
    CAPTURE(text);
    const Schema schema = parse_schema(text, "s");
    const shard::Types types = checked_types(schema);
    CHECK(names_of(types.node_types) == given.nodes);
    CHECK(names_of(types.edge_types) == given.edges);
    std::vector<std::string> texts;
    std::vector<std::string> places;
    const auto collect = [&](const auto& type) {
      texts.push_back(type.files.paths.at(0));
      for (const TensorSchema& tensor : type.tensors) {
        texts.push_back(tensor.pieces.at(0).column.name);
        places.push_back(tensor.pieces.at(0).column.place);
      }
    };
    std::ranges::for_each(schema.nodes, collect);
    std::ranges::for_each(schema.edges, collect);
    CHECK(texts == given.texts);
    CHECK(places == given.places);
  }
}

TEST_CASE("a slip in any key is refused with its line, and with the key that was meant") {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random{make_key(seed)};
    RandomSchema given{random};
    const std::size_t index = random.below(given.lines.size());
    std::string& line = given.lines[index];
    if (line.starts_with('[')) continue;
    const std::string key = line.substr(0, line.find_first_of(" ."));
    const std::size_t at = random.below(key.size() - 1);
    switch (seed % 4) {
      case 0:
        line.erase(at, 1);
        break;
      case 1:
        line.insert(at, "q");
        break;
      case 2:
        std::swap(line[at], line[at + 1]);
        break;
      default:
        line[at] = static_cast<char>(std::toupper(line[at]));
    }
    CAPTURE(line);
    const auto parse = [&] { parse_schema(given.text("\n"), "s"); };
    test::check_refusal(parse, fmt::format("s, line {}: unknown key", index + 1));
    test::check_refusal(parse, fmt::format("Did you mean '{}'?", key));
  }
}

TEST_CASE("a reader's cures are given in a schema's words") {
  CHECK(in_schema_words("Pass --header x=yes or --header x=no.") ==
        "Set header = true or header = false.");
  CHECK(in_schema_words("If not, pass --classes y.") == "If not, set encode = \"category\".");
  CHECK(in_schema_words("Pass --id-column x=1, --delimiter x=comma or --src-column and more") ==
        "Set id = 1, delimiter = \"comma\" or source and more");
  CHECK(in_schema_words("'--header' and a--format") == "'--header' and a--format");
}

TEST_CASE("lists of words split as people and programs write them") {
  const auto split = [](std::string_view field) {
    std::vector<std::string> words;
    split_words(field, '|', words);
    return fmt::to_string(fmt::join(words, "/"));
  };
  CHECK(split(" a || b, c |") == "a/b, c");
  CHECK(split("(none listed)") == "(none listed)");
  CHECK(split("[a]|[b]") == "[a]/[b]");
  CHECK(split("{a,b}") == "a/b");
  CHECK(split(R"(['a' 'it\'s'])") == "a/it's");
  CHECK(split(R"(["a]","say ""b"", c",3])") == "a]/say \"b\", c/3");
  CHECK(split("[]").empty());
}

TEST_CASE("each large type is balanced by every method, and so are its seeds") {
  const test::Scratch scratch;
  Options options = two_rings(scratch);
  std::string seeds;
  for (int node = 0; node < 200; ++node) seeds += fmt::format("{}\n", node);
  options.balance = scratch.write("seeds", seeds);
  options.balance_type = "b";
  for (const Method method : {Method::kMetis, Method::kMultilevel, Method::kRandom}) {
    options.method = method;
    const shard::Manifest manifest = partition_graph(options, {});
    for (const shard::NodeType& type : manifest.node_types)
      CHECK(std::ranges::max(type.counts) <= 788);
    if (method != Method::kRandom) CHECK(manifest.edge_cut() < 0.05);
    const shard::Array& ids = manifest.catalog.arrays.at(manifest.node_types[1].array(shard::kIds));
    for (const shard::Piece& piece : ids.pieces) {
      IntegerIds own(piece.rows);
      shard::read_piece(options.out, piece, writable_bytes_of(own));
      CHECK(std::ranges::count_if(own, [](std::int64_t id) { return id < 200; }) <= 55);
    }
  }
}

TEST_CASE("typed shards are the same on any threads, and whichever way rows are put in order") {
  const test::Scratch scratch;
  Options options = two_rings(scratch);
  options.out_edges = true;
  const std::uint64_t set_id = partition_graph(options, {}).set_id;
  options.threads = 3;
  options.window_bytes = 1000;
  for (const bool slices : {false, true}) {
    options.slices = slices;
    CHECK(partition_graph(options, {}).set_id == set_id);
  }
  Schema reordered = *options.schema;
  std::swap(reordered.edges[0], reordered.edges[2]);
  options.schema = std::make_shared<Schema>(reordered);
  CHECK(partition_graph(options, {}).set_id != set_id);
}

}  // namespace farhop::partition
