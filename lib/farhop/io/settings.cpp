#include "farhop/io/settings.hpp"

#include <boost/algorithm/string.hpp>

#include "farhop/io/lines.hpp"

namespace farhop::io {
namespace {

Setting parse_setting(std::uint64_t number, std::string line) {
  boost::trim_left_if(line, boost::is_any_of("- \t"));
  const std::size_t name_end = std::min(line.find_first_of("=: \t"), line.size());
  std::string text = boost::trim_copy(line.substr(name_end));
  if (text.starts_with('=') || text.starts_with(':')) text = boost::trim_copy(text.substr(1));
  const std::size_t closing =
      text.find_first_of("\"'") == 0 ? text.find(text[0], 1) : std::string::npos;
  return {number, boost::replace_all_copy(boost::to_lower_copy(line.substr(0, name_end)), "_", "-"),
          closing != std::string::npos
              ? text.substr(1, closing - 1)
              : boost::trim_copy(text.substr(0, std::min(text.find(" #"), text.find("\t#"))))};
}

}  // namespace

std::vector<Setting> read_settings(const Path& path) {
  InputStream input{path};
  LineReader lines{input};
  std::vector<Setting> settings;
  for (Line line; lines.next(line);) {
    if (!line.is_comment()) settings.push_back(parse_setting(line.number, line.text));
  }
  return settings;
}

}  // namespace farhop::io
