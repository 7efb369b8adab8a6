#include "partition/tensor_values.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "farhop/io/field.hpp"

namespace farhop::partition {
namespace {

constexpr std::size_t kMostClassesShown = 50;
constexpr std::int64_t kNoClass = -1;

bool may_group_thousands(std::string_view field) {
  if (field.starts_with('-')) field.remove_prefix(1);
  const std::size_t comma = field.find(',');
  return comma >= 1 && comma <= 3 && field.size() == comma + 4 && field[0] != '0';
}

void note_similar_names(const io::Path& file, const std::vector<std::string>& names,
                        const Messages& say) {
  std::map<std::string, std::string_view> spellings;
  for (const std::string& name : names) {
    const auto [known, is_new] = spellings.emplace(io::plain_name(name), name);
    if (is_new || known->first.empty()) continue;
    return say.warn(fmt::format("{} has {} and {}, which are taken as two classes", file,
                                io::shown(known->second), io::shown(name)));
  }
}

}  // namespace

void TensorValues::note_separator(std::string_view field) {
  if (field.find(',') != std::string_view::npos) {
    if (with_comma_.empty()) with_comma_ = field;
    comma_is_decimal_ = comma_is_decimal_ || !may_group_thousands(field);
  } else if (with_point_.empty() && field.find('.') != std::string_view::npos) {
    with_point_ = field;
  }
}

std::optional<std::string> TensorValues::add(std::string_view field) {
  if (kind_ == kClassNames) {
    const bool is_missing = field.empty() || std::isnan(io::parse_value(field).value_or(0));
    if (is_missing && !field.empty()) missing_as_ = field;
    const std::int64_t number = is_missing ? kNoClass : std::int64_t{names_.intern(field)};
    first_name_count_ += number == 0 ? 1 : 0;
    array_.add(number);
    return std::nullopt;
  }
  const std::optional<double> value = io::parse_value(field);
  if (!value) {
    return fmt::format(
        "{} is no number.\nMend it, pick other columns as in FILE:2-9, or pass the "
        "right --delimiter or --id-column.",
        io::shown(field));
  }
  note_separator(field);
  if (!with_comma_.empty() && !with_point_.empty()) {
    return fmt::format(
        "{} and {} mix points and commas.\nWrite numbers with one kind of decimal "
        "mark, and without grouping thousands.",
        io::shown(with_point_), io::shown(with_comma_));
  }
  if (kind_ == kFeatures) {
    array_.add(static_cast<float>(*value));
    return std::nullopt;
  }
  if (whole_) {
    // np.savetxt writes a label as 3.000e+00.
    auto integer = parse_integer_id(field);
    const bool is_class = kind_ == kLabels || field.find_first_of(".,") == std::string_view::npos;
    if (!integer && is_class && std::abs(*value) < 0x1p53 && *value == std::trunc(*value)) {
      integer = static_cast<std::int64_t>(*value);
    }
    if (integer) {
      array_.add(*integer);
      return std::nullopt;
    }
    array_.rewrite_integers([](std::int64_t earlier) { return static_cast<double>(earlier); });
    whole_ = false;
  }
  array_.add(*value);
  return std::nullopt;
}

shard::Classes TensorValues::number_classes(const io::Path& name, const Messages& say) {
  if (kind_ != kClassNames) return {};
  const std::vector<std::string> names = names_.take();
  std::vector<std::size_t> sorted(names.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::ranges::sort(sorted, {}, [&](std::size_t i) -> std::string_view { return names[i]; });
  std::vector<std::int64_t> numbers(names.size());
  std::string list;
  for (std::size_t number = 0; number < sorted.size(); ++number) {
    numbers[sorted[number]] = static_cast<std::int64_t>(number);
    if (number >= kMostClassesShown) continue;
    list += fmt::format("{}{} is {}", number == 0 ? "" : ", ", number,
                        io::shown(names[sorted[number]]));
  }
  array_.rewrite_integers([&](std::int64_t i) { return i == kNoClass ? kNoClass : numbers[i]; });
  say.note(fmt::format("{}: {}, numbered in sorted order: {}{}", name,
                       counted(names.size(), "class name"), list,
                       names.size() > kMostClassesShown ? ", and so on" : ""));
  note_similar_names(name, names, say);
  if (!missing_as_.empty()) {
    say.note(fmt::format("{}: {} is taken as a missing label, -1", name, io::shown(missing_as_)));
  }
  shard::Classes classes{.count = names.size()};
  if (classes.count > shard::Classes::kMostNames) return classes;
  for (const std::size_t i : sorted) {
    classes.names.push_back(io::is_utf8(names[i]) ? names[i] : io::shown(names[i]));
  }
  return classes;
}

io::NpyFile TensorValues::finish(const io::Path& name, std::uint64_t width,
                                 const Messages& say) && {
  if (!with_comma_.empty() && !comma_is_decimal_) {
    reject(
        "{}: the comma in {} may mark decimals or group thousands.\n"
        "Write numbers with a decimal point, and without grouping.",
        name, io::shown(with_comma_));
  }
  if (comma_is_decimal_) say.note(fmt::format("{}: its numbers have decimal commas", name));
  RowType row{kind_ == kFeatures ? DType::kFloat32 : whole_ ? DType::kInt64 : DType::kFloat64};
  if (width > 1 || kind_ == kFeatures) row.shape = {width};
  return std::move(array_).finish(name, row);
}

}  // namespace farhop::partition
