#pragma once

#include "farhop/sample/options.hpp"
#include "farhop/serve/request.hpp"

namespace farhop::serve {

// How a request is drawn.
struct Settings {
  sample::Options sampling;
  sample::WalkOptions walk;
};

// The command's settings, with the request's in their place. Refuses a value of the wrong kind.
Settings settings_for(const Request& request, Settings defaults);

}  // namespace farhop::serve
