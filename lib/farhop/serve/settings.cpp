#include "farhop/serve/settings.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "farhop/core/fail.hpp"

namespace farhop::serve {
namespace {

// Each call sets a value if the request has that field.
class Fields {
 public:
  explicit Fields(const Request& request) : given_{request.settings} {}

  void read(std::string_view name, bool& value) const { take<bool>(name, value, "true or false"); }
  void read(std::string_view name, std::int64_t& value) const {
    take<std::int64_t>(name, value, "a whole number");
  }
  template <class Number>
  void read_number(std::string_view name, Number& value) const {
    const auto found = given_.find(name);
    const bool is_whole = found != given_.end() && std::get_if<std::int64_t>(&found->second);
    is_whole ? take<std::int64_t>(name, value, "") : take<double>(name, value, "a number");
  }
  template <class Choice>
  void read(std::string_view name, Choice& value, std::span<const std::string_view> names) const {
    if (!given_.contains(name)) return;
    const auto* text = std::get_if<std::string>(&given_.at(name));
    const auto found = text == nullptr ? names.end() : std::ranges::find(names, *text);
    if (found == names.end()) reject("\"{}\" takes {}", name, fmt::join(names, " or "));
    value = static_cast<Choice>(found - names.begin());
  }

 private:
  template <class Kind, class Value>
  void take(std::string_view name, Value& value, std::string_view kind) const {
    if (!given_.contains(name)) return;
    const auto* given = std::get_if<Kind>(&given_.at(name));
    if (given == nullptr) reject("\"{}\" takes {}", name, kind);
    value = *given;
  }

  const std::map<std::string_view, Scalar>& given_;
};

}  // namespace

Settings settings_for(const Request& request, Settings defaults) {
  sample::Options& sampling = defaults.sampling;
  sample::WalkOptions& walk = defaults.walk;
  if (!request.are_links || request.op == Op::kInfer) sampling.negatives = 0;
  if (request.op == Op::kInfer) {
    sampling.direction = Direction::kIn;
    sampling.subgraph = Subgraph::kDirectional;
  }
  if (!request.are_links) sampling.exclude = Exclude::kNone;
  if (request.times) sampling.before.reset();
  if (request.fanout) sampling.fanout = *request.fanout;
  sampling.seed = request.seed.value_or(sampling.seed);

  const Fields fields{request};
  fields.read("strategy", sampling.strategy, sample::kStrategies);
  fields.read("direction", sampling.direction, sample::kDirections);
  fields.read("subgraph", sampling.subgraph, sample::kSubgraphs);
  fields.read("exclude", sampling.exclude, sample::kExclusions);
  fields.read("disjoint", sampling.disjoint);
  fields.read("negatives", sampling.negatives);
  fields.read_number("before", sampling.before);
  fields.read("strictly_before", sampling.strictly_before);
  fields.read("class_names", defaults.class_names);
  fields.read("length", walk.length);
  fields.read("walks", walk.walks);
  fields.read_number("p", walk.p);
  fields.read_number("q", walk.q);
  fields.read_number("restart", walk.restart);
  sampling.strict_negatives &= sampling.negatives > 0;
  return defaults;
}

}  // namespace farhop::serve
