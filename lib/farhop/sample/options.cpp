#include "farhop/sample/options.hpp"

#include <boost/algorithm/string.hpp>

#include <cmath>

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"

namespace farhop::sample {
namespace {

struct Choice {
  bool is_made;
  std::string_view name;
};

void refuse_together(Choice choice, std::initializer_list<Choice> others) {
  for (const Choice other : others) {
    if (!choice.is_made || !other.is_made) continue;
    reject("{} with {} is not supported. Leave out one of them.", choice.name, other.name);
  }
}

void require_for(Choice choice, Choice needed) {
  if (choice.is_made && !needed.is_made) reject("{} needs {}.", choice.name, needed.name);
}

}  // namespace

std::vector<std::int64_t> parse_fanout(const std::string& text) {
  std::vector<std::string> words;
  boost::split(words, boost::trim_copy_if(text, boost::is_any_of("[]() ")), boost::is_any_of(",; "),
               boost::token_compress_on);
  std::vector<std::int64_t> fanout;
  for (const std::string& word : words) {
    const auto count = boost::iequals(word, "all") ? kEveryEdge : parse_integer_id(word);
    if (!count || *count < kEveryEdge || text.find(",,") != std::string::npos) {
      reject("--fanout takes a count for each hop, or -1 or all, such as 15,10,5, not '{}'.", text);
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
  const Choice weight{!options.weight.empty(), "--weight"};
  const Choice time{!options.time.empty(), "--time"};
  const Choice top{options.strategy == Strategy::kTop, "--strategy top"};
  const Choice last{options.strategy == Strategy::kLast, "--strategy last"};
  const Choice labor{options.strategy == Strategy::kLabor, "--strategy labor"};
  const Choice disjoint{options.disjoint, "--disjoint"};
  require_for(top, weight);
  require_for(last, time);
  require_for({options.before.has_value(), "--before"}, time);
  require_for({options.strictly_before, "--strictly-before"}, time);
  refuse_together(weight, {time});
  refuse_together(labor, {weight, time, disjoint});
  refuse_together({options.replace, "--replace"},
                  {top, last, labor, {options.direction == Direction::kBoth, "--direction both"}});
  refuse_together({options.subgraph == Subgraph::kInduced, "--subgraph induced"}, {time, disjoint});
  if (options.subgraph == Subgraph::kBidirectional && options.exclude == Exclude::kLinks) {
    reject(
        "--subgraph bidirectional would put back what --exclude links drops. Use --exclude both.");
  }
  if (options.negatives < 0 || options.negatives > kMostNegatives) {
    reject("--negatives takes 0 to {}, not {}.", kMostNegatives, options.negatives);
  }
}

void check_for_seeds(const Options& options, bool are_links) {
  check_options(options);
  const Choice links{are_links, "--links"};
  require_for({options.negatives > 0, "--negatives"}, links);
  require_for({options.exclude != Exclude::kNone, "--exclude"}, links);
  require_for({options.strict_negatives, "--strict-negatives"},
              {options.negatives > 0, "--negatives"});
}

void check_for_walks(const Options& options, const WalkOptions& walk) {
  refuse_together({true, "a walk"}, {{options.direction == Direction::kBoth, "--direction both"},
                                     {!options.time.empty(), "--time"},
                                     {options.strategy != Strategy::kRandom, "--strategy"}});
  constexpr std::int64_t kMost = WalkOptions::kMostSteps;
  if (walk.length < 1 || walk.walks < 1 || walk.length > kMost / walk.walks) {
    reject("--length and --walks must be at least 1, and their product at most {}.",
           with_commas(kMost));
  }
  constexpr double kLargest = WalkOptions::kLargestBias;
  for (const double bias : {walk.p, walk.q}) {
    if (bias >= 1 / kLargest && bias <= kLargest) continue;
    reject("--p and --q take {} to {}, not {}.", 1 / kLargest, kLargest, bias);
  }
  if (std::isnan(walk.restart) || walk.restart < 0 || walk.restart > 1) {
    reject("--restart takes a probability from 0 to 1, not {}.", walk.restart);
  }
}

}  // namespace farhop::sample
