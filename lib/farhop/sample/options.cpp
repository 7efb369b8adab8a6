#include "farhop/sample/options.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/core/text.hpp"
#include "farhop/sample/option_table.hpp"

namespace farhop::sample {
namespace {

// An empty `value` stands for any but the default.
bool has_value(const AllOptions& all, const Option& option, std::string_view value) {
  return option.is_given(all) && (value.empty() || option.text(all) == value);
}

[[noreturn]] void refuse_together(std::string_view one, std::string_view other) {
  reject("{} with {} is not supported. Leave out one of them.", one, other);
}

void check_range(const AllOptions& all, const Option& option) {
  if (!option.range) return;
  const OptionValue value = option.get(all);
  const auto* whole = std::get_if<std::int64_t>(&value);
  const double number = whole != nullptr ? static_cast<double>(*whole) : std::get<double>(value);
  if (number >= option.range->least && number <= option.range->most) return;
  reject("{} takes {} to {}, not {}.", option_name(option.name), option.range->least,
         option.range->most, option.text(all));
}

void check_rules(const AllOptions& all, const Option& option) {
  for (const Rule& rule : option.rules) {
    if (!has_value(all, option, rule.own_value) ||
        has_value(all, *option_called(rule.other), rule.other_value) == rule.is_needed) {
      continue;
    }
    const std::string own = option_name(option.name, rule.own_value);
    const std::string other = option_name(rule.other, rule.other_value);
    if (rule.is_needed) reject("{} needs {}.", own, other);
    refuse_together(own, other);
  }
}

}  // namespace

std::vector<std::int64_t> parse_fanout(const std::string& text, std::string_view flag) {
  std::vector<std::string> words;
  boost::split(words, boost::trim_copy_if(text, boost::is_any_of("[]() ")), boost::is_any_of(",; "),
               boost::token_compress_on);
  std::vector<std::int64_t> fanout;
  for (const std::string& word : words) {
    const auto count = boost::iequals(word, "all") ? kEveryEdge : parse_integer_id(word);
    if (!count || *count < kEveryEdge || text.find(",,") != std::string::npos) {
      reject("{} takes a count for each hop, or -1 or all, such as 15,10,5, not '{}'.", flag, text);
    }
    fanout.push_back(*count);
  }
  check_fanout(fanout);
  return fanout;
}

void check_fanout(std::span<const std::int64_t> fanout) {
  if (fanout.empty() || fanout.size() > kMostHops) {
    reject("a fanout has 1 to {} hops, and this one has {}.", kMostHops, fanout.size());
  }
  for (const std::int64_t count : fanout) {
    if (count < kEveryEdge || count > kLargestFanout) {
      reject("a fanout of {} is out of range. Use 0 to {}, or -1 for every neighbour.", count,
             with_commas(kLargestFanout));
    }
  }
}

void check_options(const Options& options) {
  const AllOptions all{options};
  for (const Option& option : option_table()) {
    if (!option.is_given(all)) continue;
    check_range(all, option);
    // A server's options for links are completed by each request.
    if (!option.has(kForLinks)) check_rules(all, option);
  }
  for (const auto& [type, fanout] : options.fanout_of) check_fanout(fanout);
  if (options.subgraph == Subgraph::kBidirectional && options.exclude == Exclude::kLinks) {
    reject("{} would put back what {} drops. Use {}.", option_name("subgraph", "bidirectional"),
           option_name("exclude", "links"), option_name("exclude", "both"));
  }
}

void check_for_seeds(const Options& options, bool are_links) {
  check_options(options);
  const AllOptions all{options};
  for (const Option& option : option_table()) {
    if (!option.has(kForLinks) || !option.is_given(all)) continue;
    check_rules(all, option);
    if (are_links) continue;
    reject("{} needs {}.", option_name(option.name), flag_or_member("--links", "links as seeds"));
  }
  if (are_links && !options.node_type.empty()) {
    reject("links take {}, and not {}.", option_name("edge_type"), option_name("node_type"));
  }
  if (!options.metapath.empty() && !options.fanout.empty()) {
    refuse_together(option_name("metapath"), option_name("fanout"));
  }
}

void check_given_direction(const Options& options) {
  if (options.metapath.empty() || options.direction != Direction::kIn) return;
  reject("a metapath goes along its edge types. Name their reverses in place of {}.",
         option_name("direction", "in"));
}

void check_for_walks(const Options& options, const WalkOptions& walk) {
  if (options.direction == Direction::kBoth)
    refuse_together("a walk", option_name("direction", "both"));
  if (!options.time.empty()) refuse_together("a walk", option_name("time"));
  if (options.strategy != Strategy::kRandom) refuse_together("a walk", option_name("strategy"));
  constexpr std::int64_t kMost = WalkOptions::kMostSteps;
  if (walk.length < 1 || walk.walks < 1 || walk.length > kMost / walk.walks) {
    reject("{} and {} must be at least 1, and their product at most {}.", option_name("length"),
           option_name("walks"), with_commas(kMost));
  }
  const AllOptions all{options, walk};
  for (const Option& option : option_table()) {
    if (!option.is_of_walks) continue;
    check_range(all, option);
    check_rules(all, option);
  }
  for (const char* bias : {"p", "q", "restart"}) {
    if (options.metapath.empty() || !option_called(bias)->is_given(all)) continue;
    refuse_together(option_name("metapath"), option_name(bias));
  }
}

}  // namespace farhop::sample
