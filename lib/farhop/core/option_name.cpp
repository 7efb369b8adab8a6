#include "farhop/core/option_name.hpp"

#include <algorithm>
#include <atomic>

namespace farhop {
namespace {

std::atomic<bool> for_library = false;

}  // namespace

void name_options_for_library() { for_library = true; }

std::string option_name(std::string_view name, std::string_view value) {
  std::string text = flag_or_member("--" + with_dashes(name), name);
  if (!value.empty()) text.append(for_library ? " = " : " ").append(value);
  return text;
}

std::string flag_or_member(std::string_view flag, std::string_view member) {
  return std::string{for_library ? member : flag};
}

std::string with_dashes(std::string_view name) {
  std::string text{name};
  std::ranges::replace(text, '_', '-');
  return text;
}

}  // namespace farhop
