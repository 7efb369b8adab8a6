#include "farhop/core/option_name.hpp"

#include <algorithm>
#include <atomic>

namespace farhop {
namespace {

std::atomic<bool> for_library = false;
// Never destroyed, since threads may still make messages while the process exits.
const std::map<std::string, std::string, std::less<>>* python_keywords = nullptr;

}  // namespace

void name_options_for_library() { for_library = true; }

void name_options_for_python(std::map<std::string, std::string, std::less<>> keywords) {
  for_library = true;
  python_keywords = new std::map{std::move(keywords)};
}

std::string option_name(std::string_view name, std::string_view value) {
  std::string text = flag_or_member("--" + with_dashes(name), name);
  if (value.empty()) return text;
  if (python_keywords != nullptr) return text.append("='").append(value).append("'");
  return text.append(for_library ? " = " : " ").append(value);
}

std::string flag_or_member(std::string_view flag, std::string_view member) {
  if (python_keywords != nullptr) {
    const auto found = python_keywords->find(member);
    if (found != python_keywords->end()) return found->second;
  }
  return std::string{for_library ? member : flag};
}

std::string with_dashes(std::string_view name) {
  std::string text{name};
  std::ranges::replace(text, '_', '-');
  return text;
}

}  // namespace farhop
