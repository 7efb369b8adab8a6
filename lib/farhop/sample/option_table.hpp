// The rows of option_table.def as data, for code that treats all options alike.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "farhop/sample/options.hpp"

namespace farhop::sample {

// The commands, and the ops of a request, that take an option.
enum UsedBy : unsigned { kSample = 1, kInfer = 2, kWalk = 4, kPull = 8 };

enum Trait : unsigned {
  kPerRequest = 1,  // a request may set it
  kForLinks = 2,    // it needs seeds that are links
  // Format 1 records it in a job's identity even at its default. Not for new options, which would
  // keep older saved work from resuming.
  kAlwaysInIdentity = 4,
  kRequiredFlag = 8,  // its flag has no default, though the library's member has
};

// What an option that is given asks of another one.
struct Rule {
  bool is_needed;  // or else it is excluded
  std::string_view other;
  std::string_view other_value;  // empty: any but its default
  std::string_view own_value;    // likewise

  Rule when(std::string_view value) const { return {is_needed, other, other_value, value}; }
};

struct Range {
  double least;
  double most;
};

// What a row says besides its type, name and default.
struct OptionRow {
  const char* help = nullptr;
  const char* placeholder = nullptr;  // for its value in --help
  unsigned uses = 0;
  unsigned traits = 0;
  std::optional<Range> range;
  std::vector<Rule> rules;
};

// An enumerator is held as its name.
using OptionValue =
    std::variant<bool, std::int64_t, std::uint64_t, double, std::string, std::vector<std::int64_t>,
                 std::optional<Time>, FanoutOf, std::vector<std::string>>;

struct Option : OptionRow {
  std::string_view name;
  bool is_of_walks = false;
  std::span<const std::string_view> choices;  // the names of its enumerators, if it has any

  // Whether it differs from its default.
  bool (*is_given)(const AllOptions&) = nullptr;
  OptionValue (*get)(const AllOptions&) = nullptr;
  // Takes the kind of value that get() gives, and of names only one of `choices`.
  void (*set)(AllOptions&, OptionValue) = nullptr;

  bool has(Trait trait) const { return (traits & trait) != 0; }
  void reset(AllOptions& options) const { set(options, get({})); }
  // As typed after its flag, and "on" or "off" for a switch.
  std::string text(const AllOptions& options) const;
};

const std::vector<Option>& option_table();
// Null if there is none.
const Option* option_called(std::string_view name);

}  // namespace farhop::sample
