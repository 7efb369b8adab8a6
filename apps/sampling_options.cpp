#include "sampling_options.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/io/date.hpp"
#include "farhop/io/time_list.hpp"

namespace farhop::app {
namespace {

constexpr std::int64_t kLargestBatch = 1 << 30;

template <class Choice>
Choice chosen(const Arguments& arguments, const std::string& name,
              std::span<const std::string_view> names) {
  if (!arguments.has(name)) return {};
  return static_cast<Choice>(arguments.choice(name, {names.begin(), names.end()}));
}

bool is_set(const Arguments& arguments, const std::string& name) {
  return arguments.has(name) && arguments.flag(name);
}

}  // namespace

void add_seed_options(po::options_description& options) {
  auto add = options.add_options();
  add("nodes", value("FILE"),
      "The seeds: ids, one a line, or a .npy of ids or a boolean mask. Default: every node");
  add("batch-size", value("N", "1024"), "Seeds in a batch");
  add("order", value("ORDER", "given"),
      "given: batches follow the list. local: they are grouped by shard, for less traffic");
}

void add_seed_file_options(po::options_description& options) {
  auto add = options.add_options();
  add("links", value("FILE"), "Seeds that are pairs of nodes, saved like an edge list");
  add("seed-times", value("FILE"), "A time for each seed, in their order. Implies --disjoint");
}

job::SeedOptions seed_options(const Arguments& arguments, const sample::Options& sampling) {
  const bool are_links = arguments.has("links");
  if (are_links && arguments.has("nodes")) reject("give either --nodes or --links.");
  if (arguments.has("seed-times") && (sampling.time.empty() || sampling.before)) {
    reject("--seed-times needs --time, and takes the place of --before.");
  }
  sample::check_for_seeds(sampling, are_links);
  return {
      .file = arguments.text_or_empty(are_links ? "links" : "nodes"),
      .are_links = are_links,
      .times = arguments.text_or_empty("seed-times"),
      .date_format = date_format(arguments),
      .sampling = sampling,
      .batch_size = static_cast<std::uint64_t>(arguments.integer("batch-size", 1, kLargestBatch)),
      .order = static_cast<job::Order>(arguments.choice("order", {"given", "local"})),
      .note = arguments.notes(),
      .warn = Arguments::warnings()};
}

void add_picking_options(po::options_description& options) {
  auto add = options.add_options();
  add("fanout", value("N,N,..."),
      "Neighbours for each hop, from the seeds out; -1 or all takes every one");
  add("replace", flag(), "Draw with replacement");
  add("seed", value("N", "0"), "The seed of the random numbers");
  add("weight", value("NAME"), "Draw in proportion to this edge tensor");
  add("time", value("NAME"),
      "Take only what is no later than the seed, by this edge or node tensor");
  add("before", value("T"),
      "The time of all seeds: a number or a date. Edges at that very time count");
  add("strictly-before", flag(), "Leave out what has the seed's very time");
  add("date-format", value("PATTERN"),
      "How dates are spelled, for strptime, such as '%m/%d/%Y'. Default: ISO 8601");
  add("strategy", value("HOW", "random"),
      "random; top: the heaviest; last: the latest; labor: nodes tend to draw the same neighbours");
  add("disjoint", flag(), "Give each seed a subgraph of its own");
  add("exclude", value("WHICH", "none"),
      "Leave edges out of a batch of links: links, or both for their reverses too");
}

void add_subgraph_options(po::options_description& options) {
  auto add = options.add_options();
  add("direction", value("WAY", "in"), "The edges to follow: in, out or both");
  add("subgraph", value("KIND", "directional"),
      "directional: the drawn edges; bidirectional: with reverses; induced: all between the nodes");
  add("negatives", value("N", "0"), "Random pairs of nodes to add for each link");
  add("strict-negatives", flag(), "Draw a negative again if it is an edge of the graph");
}

void add_walk_options(po::options_description& options) {
  auto add = options.add_options();
  add("length", value("L"), "Steps in a walk");
  add("walks", value("N", "1"), "Walks from each seed");
  add("p", value("P", "1"), "node2vec: a step straight back is 1/P times as likely");
  add("q", value("Q", "1"), "node2vec: a step away from the last node is 1/Q times as likely");
  add("restart", value("CHANCE", "0"), "The chance that a step goes back to the seed");
}

std::string date_format(const Arguments& arguments) {
  const std::string format = arguments.text_or_empty("date-format");
  if (!format.empty()) io::check_date_format(format);
  return format;
}

sample::Options sampling_options(const Arguments& arguments) {
  sample::Options options{
      .replace = is_set(arguments, "replace"),
      .seed = arguments.seed(),
      .strategy = chosen<Strategy>(arguments, "strategy", sample::kStrategies),
      .weight = arguments.text_or_empty("weight"),
      .time = arguments.text_or_empty("time"),
      .strictly_before = is_set(arguments, "strictly-before"),
      .disjoint = is_set(arguments, "disjoint"),
      .direction = chosen<Direction>(arguments, "direction", sample::kDirections),
      .subgraph = chosen<Subgraph>(arguments, "subgraph", sample::kSubgraphs),
      .negatives = arguments.has("negatives")
                       ? arguments.integer("negatives", 0, sample::kMostNegatives)
                       : 0,
      .strict_negatives = is_set(arguments, "strict-negatives"),
      .exclude = chosen<Exclude>(arguments, "exclude", sample::kExclusions)};
  if (arguments.has("fanout")) options.fanout = sample::parse_fanout(arguments.text("fanout"));
  if (arguments.has("before")) {
    const std::string format = date_format(arguments);
    const auto time = io::parse_time(arguments.text("before"), format);
    if (!time) {
      reject("--before takes a number or a date, and {}",
             io::why_no_time(arguments.text("before"), format));
    }
    options.before = time->value;
    options.before_is_date = time->is_date;
  }
  sample::check_options(options);
  return options;
}

sample::WalkOptions walk_options(const Arguments& arguments) {
  constexpr std::int64_t kMost = sample::WalkOptions::kMostSteps;
  constexpr double kLargest = sample::WalkOptions::kLargestBias;
  return {.length = arguments.has("length") ? arguments.integer("length", 1, kMost) : 0,
          .walks = arguments.integer("walks", 1, kMost),
          .p = arguments.number("p", 1 / kLargest, kLargest),
          .q = arguments.number("q", 1 / kLargest, kLargest),
          .restart = arguments.number("restart", 0, 1)};
}

void add_gcn_norm_option(po::options_description& options) {
  options.add_options()(
      "gcn-norm", value("BY", "graph"),
      "Whose degrees a sampled GCN uses: graph, or batch as PyG does on a loader's batch");
}

job::GcnNorm gcn_norm(const Arguments& arguments) {
  return static_cast<job::GcnNorm>(arguments.choice("gcn-norm", {"graph", "batch"}));
}

}  // namespace farhop::app
