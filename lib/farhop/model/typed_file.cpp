#include "farhop/model/typed_file.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/model/example.hpp"

namespace farhop::model {
namespace {

constexpr std::string_view kFormatItem = "format:";
constexpr std::string_view kFormat = "2";

Description read_list(const io::Safetensors& file, const std::string& key, std::size_t arguments) {
  const std::string origin = fmt::format("{} in {}", key, file.path());
  Description items = parse_description(file.metadata(key), origin, kTypedLimits);
  for (const Item& item : items) {
    if (item.arguments.size() == arguments) continue;
    reject("{}: '{}' is not understood. Export the model again.", origin, to_text(item));
  }
  return items;
}

Schema read_schema(const Weights& weights) {
  const io::Safetensors& file = weights.file();
  Schema schema{.origin = file.path(), .is_typed = true};
  const auto require = [&](bool condition) {
    if (!condition) reject("{}: its types don't fit together. Export it again.", file.path());
  };
  for (const Item& item : read_list(file, "farhop.node_types", 0)) {
    const TypeIndex type = schema.node_types.size();
    require(schema.node_type_called(item.name) == type);
    schema.node_types.push_back({item.name, example_width(weights, type)});
  }
  require(!schema.merges_nodes() || schema.node_types.size() == 1);
  for (const Item& item : read_list(file, "farhop.edge_types", 2)) {
    const TypeIndex type = schema.edge_types.size();
    schema.edge_types.push_back({item.name, item.arguments[0], item.arguments[1]});
    require(schema.source_of(type) < schema.node_types.size() &&
            schema.target_of(type) < schema.node_types.size());
    require(schema.merges_nodes() || (item.name != kAnyName && item.arguments[0] != kAnyName));
  }
  return schema;
}

}  // namespace

bool names_format(std::string_view layers) {
  // A module may be called "format" too, but its options have an equals sign.
  const std::string_view first = layers.substr(0, layers.find(','));
  return first.starts_with(kFormatItem) && first.find('=') == std::string_view::npos;
}

TypedFile read_typed_file(const Weights& weights, std::string_view layers,
                          const std::string& origin) {
  const std::string_view first = layers.substr(0, layers.find(','));
  if (const std::string_view format = first.substr(kFormatItem.size()); format != kFormat) {
    reject("{} has format {}, and this farhop reads formats up to {}. Use a newer farhop.",
           weights.file().path(), format, kFormat);
  }
  TypedFile typed{read_schema(weights),
                  parse_description(layers.substr(first.size()), origin, kTypedLimits)};
  for (const Item& item : read_list(weights.file(), "farhop.outputs", 0)) {
    typed.outputs.push_back(item.name);
  }
  return typed;
}

}  // namespace farhop::model
