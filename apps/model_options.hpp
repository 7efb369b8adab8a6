// The options that say how to run a model, for every command that takes --model.
#pragma once

#include "command.hpp"
#include "farhop/model/options.hpp"

namespace farhop::app {

void add_model_options(po::options_description& options);
model::Options model_options(const Arguments& arguments);

}  // namespace farhop::app
