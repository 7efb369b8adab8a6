#pragma once

#include "farhop/core/text.hpp"

namespace farhop::partition {

// Where the lines for the user go. By default, nowhere.
struct Messages {
  // What was understood and done.
  Notify note = [](const std::string&) {};
  // That the result may be wrong, with the cure. A clean file draws none.
  Notify warn = [](const std::string&) {};
};

}  // namespace farhop::partition
