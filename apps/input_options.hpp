// The options of `partition` that name the user's files and say how to read them.
#pragma once

#include "command.hpp"
#include "partition/options.hpp"

namespace farhop::app {

void add_input_options(po::options_description& options);
// For a command whose schema says all that they would.
void refuse_input_options(const Arguments& arguments);
partition::EdgeSource edge_source(const Arguments& arguments);
std::vector<partition::TensorSource> tensor_sources(const Arguments& arguments);

}  // namespace farhop::app
