#include "farhop/shard/encoding.hpp"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "farhop/core/text.hpp"
#include "farhop/io/field.hpp"
#include "farhop/shard/document.hpp"

namespace farhop::shard {
namespace {

// In the order of Encoding::Kind.
constexpr std::array<std::string_view, 7> kKinds{"numbers",     "one-hot", "multi-hot", "category",
                                                 "standardize", "file",    "mask"};
constexpr std::size_t kMostShown = 8;

std::string describe(const Encoding& encoding) {
  if (encoding.kind == Encoding::kMask) return "a list of nodes";
  if (encoding.kind == Encoding::kWholeFile)
    return counted(encoding.width, "column") + " of a file";
  std::vector<std::string> details;
  if (encoding.date) details.emplace_back("dates");
  if (encoding.kind != Encoding::kNumbers) details.emplace_back(name_of(encoding.kind));
  if (!encoding.categories.empty()) {
    details.push_back(counted(encoding.categories.size(), "category", "categories"));
  } else if (encoding.means.size() == 1) {
    details.push_back(
        fmt::format("mean {:.6g}, deviation {:.6g}", encoding.means[0], encoding.deviations[0]));
  } else if (encoding.width > 1) {
    details.push_back(fmt::format("lists of {}", encoding.width));
  }
  if (encoding.fill) details.push_back("fill " + io::shown(*encoding.fill));
  const std::string column = io::shown(encoding.column);
  return details.empty() ? column : fmt::format("{} ({})", column, fmt::join(details, ", "));
}

std::optional<std::string> text_at(const Json& json, const char* key) {
  if (!json.contains(key)) return std::nullopt;
  return json.at(key).get<std::string>();
}

}  // namespace

std::string_view name_of(Encoding::Kind kind) { return kKinds[kind]; }

std::string describe(const std::vector<Encoding>& encodings) {
  std::string text;
  for (std::size_t i = 0; i < std::min(encodings.size(), kMostShown); ++i) {
    text += (i == 0 ? "" : ", ") + describe(encodings[i]);
  }
  if (encodings.size() <= kMostShown) return text;
  return fmt::format("{} and {} more", text, encodings.size() - kMostShown);
}

Json to_document(const std::vector<Encoding>& encodings) {
  Json list = Json::array();
  for (const Encoding& encoding : encodings) {
    Json& json = list.emplace_back(Json{{"encode", name_of(encoding.kind)},
                                        {"column", encoding.column},
                                        {"width", encoding.width}});
    if (encoding.separator) json["separator"] = *encoding.separator;
    if (encoding.fill) json["fill"] = *encoding.fill;
    if (encoding.date) json["date"] = *encoding.date;
    if (!encoding.categories.empty()) json["categories"] = encoding.categories;
    if (encoding.means.empty()) continue;
    json["means"] = encoding.means;
    json["deviations"] = encoding.deviations;
  }
  return list;
}

std::vector<Encoding> parse_encodings(const Json& list) {
  std::vector<Encoding> encodings;
  for (const Json& json : list.get_ref<const Json::array_t&>()) {
    const auto* kind = std::ranges::find(kKinds, json.at("encode").get<std::string>());
    if (kind == kKinds.end()) throw std::out_of_range{"a tensor's encoding is unknown"};
    const Encoding& encoding = encodings.emplace_back(
        Encoding{.kind = static_cast<Encoding::Kind>(kind - kKinds.begin()),
                 .column = json.at("column"),
                 .width = to_count(json.at("width")),
                 .separator = text_at(json, "separator"),
                 .fill = text_at(json, "fill"),
                 .date = text_at(json, "date"),
                 .categories = json.value("categories", std::vector<std::string>{}),
                 .means = json.value("means", std::vector<double>{}),
                 .deviations = json.value("deviations", std::vector<double>{})});
    if (encoding.means.size() != encoding.deviations.size()) {
      throw std::out_of_range{"a tensor's means and deviations differ in number"};
    }
  }
  return encodings;
}

}  // namespace farhop::shard
