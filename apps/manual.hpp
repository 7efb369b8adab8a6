// The man page and the bash completion, made from the same definitions as --help.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "command.hpp"

namespace farhop::app {

std::string man_page(const std::vector<Command>& commands, std::string_view version);
std::string bash_completion(const std::vector<Command>& commands);

}  // namespace farhop::app
