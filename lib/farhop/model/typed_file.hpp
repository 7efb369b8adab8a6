// What an exported model for typed graphs has besides its layers. docs/models.md specifies it.
#pragma once

#include <string>
#include <string_view>

#include "farhop/model/description.hpp"
#include "farhop/model/schema.hpp"
#include "farhop/model/weights.hpp"

namespace farhop::model {

struct TypedFile {
  Schema schema;
  Description layers;
  std::vector<std::string> outputs;  // labels, each of one type's rows
};

// Whether the list of layers begins with a format, which those without types don't.
bool names_format(std::string_view layers);
// Refuses any format but 2.
TypedFile read_typed_file(const Weights& weights, std::string_view layers,
                          const std::string& origin);

}  // namespace farhop::model
