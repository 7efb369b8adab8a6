#include "model_options.hpp"

namespace farhop::app {

void add_model_options(po::options_description& options) {
  auto add = options.add_options();
  add("precision", value("TYPE", "float32"),
      "float32, or bf16: faster and half the hidden bytes, with about two digits right");
}

model::Options model_options(const Arguments& arguments) {
  return {.precision =
              static_cast<model::Precision>(arguments.choice("precision", {"float32", "bf16"}))};
}

}  // namespace farhop::app
