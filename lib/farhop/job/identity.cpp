#include "farhop/job/identity.hpp"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "farhop/core/fail.hpp"
#include "farhop/core/hash.hpp"

namespace farhop::job {
namespace {

// Of the saved work as a whole: this text, the segments and the passes.
constexpr int kFormatVersion = 1;

Identity parse_identity(const std::string& text, const io::Path& source) {
  try {
    const auto json = nlohmann::json::parse(text);
    if (json.at("format_version").get<int>() > kFormatVersion) {
      reject("{} was made by a newer farhop. Use that one, or pass --overwrite without --resume.",
             source);
    }
    return json.at("job").get<Identity>();
  } catch (const nlohmann::json::exception&) {
    reject("{} is damaged. Pass --overwrite without --resume, to start afresh.", source);
  }
}

}  // namespace

std::string as_flag(bool given) { return given ? "on" : "off"; }

Identity identity_of(const shard::Manifest& manifest, std::span<const shard::TensorInfo> tensors,
                     const SeedOptions& seeds, const sample::Options& sampling) {
  // A tensor may have been attached or replaced, which leaves the set's id as it was.
  std::uint64_t values = 0;
  for (const shard::TensorInfo& tensor : tensors) {
    const std::string array = shard::tensor_array(tensor.domain, tensor.name);
    values = make_key(values, checksum(array));
    for (const shard::Piece& piece : manifest.catalog.arrays.at(array).pieces) {
      values = make_key(values, piece.checksum);
    }
  }
  // An option at its default reads as one that the saved job's version didn't have.
  const auto named = [](auto choice, const auto& names) {
    return std::string{choice == decltype(choice){} ? "" : names[static_cast<std::size_t>(choice)]};
  };
  const auto if_given = [](bool given) { return given ? "on" : ""; };
  const auto text_of = [](auto time) { return fmt::to_string(time); };
  return {{"the graph", shard::to_hex(manifest.set_id)},
          {"the tensors' content", shard::to_hex(values)},
          {"--batch-size", std::to_string(seeds.batch_size)},
          {"--order", seeds.order == Order::kLocal ? "local" : "given"},
          {"--fanout", fmt::to_string(fmt::join(sampling.fanout, ","))},
          {"--replace", as_flag(sampling.replace)},
          {"--seed", std::to_string(sampling.seed)},
          {"--strategy", named(sampling.strategy, sample::kStrategies)},
          {"--direction", named(sampling.direction, sample::kDirections)},
          {"--subgraph", named(sampling.subgraph, sample::kSubgraphs)},
          {"--exclude", named(sampling.exclude, sample::kExclusions)},
          {"--weight", sampling.weight},
          {"--time", sampling.time},
          {"--before", sampling.before ? std::visit(text_of, *sampling.before) : ""},
          {"--strictly-before", if_given(sampling.strictly_before)},
          {"--disjoint", if_given(sampling.is_disjoint())},
          {"--links", if_given(seeds.are_links)},
          {"--negatives", sampling.negatives == 0 ? "" : std::to_string(sampling.negatives)},
          {"--strict-negatives", if_given(sampling.strict_negatives)}};
}

std::uint64_t key_of(const Identity& identity) {
  std::uint64_t key = 0;
  for (const auto& [name, value] : identity) {
    if (!value.empty()) key = make_key(key, checksum(name), checksum(value));
  }
  return key;
}

std::string to_text(const Identity& identity) {
  return nlohmann::json{{"format_version", kFormatVersion}, {"job", identity}}.dump() + "\n";
}

void require_same_job(const Identity& identity, const std::string& text, const io::Path& source) {
  Identity earlier = parse_identity(text, source);
  const auto shown = [](const std::string& value) { return value.empty() ? "not given" : value; };
  std::vector<std::string> differences;
  for (const auto& [name, value] : identity) {
    if (earlier[name] == value) continue;
    differences.push_back(name.starts_with("--") ? fmt::format("{} was {} and is now {}", name,
                                                               shown(earlier[name]), shown(value))
                                                 : name + " has changed");
  }
  for (const auto& [name, value] : earlier) {
    if (identity.contains(name) || name == kSeedListName) continue;
    differences.push_back(fmt::format(
        "it depends on {}, which this command or version of farhop doesn't know", name));
  }
  if (differences.empty()) return;
  reject(
      "{} is from another job: {}.\nRun that job again, or pass --overwrite without --resume, to "
      "start afresh.",
      source, fmt::join(differences, "; "));
}

}  // namespace farhop::job
