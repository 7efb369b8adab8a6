#include "command.hpp"

#include <boost/algorithm/string.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>

#include <sstream>

#include "farhop/core/fail.hpp"
#include "farhop/io/lines.hpp"

namespace farhop::app {
namespace {

constexpr unsigned kHelpColumns = 100;

// An abbreviation that works today would break when an option is added.
constexpr int kStyle = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;

// Stores one line of a config file. It may be typed as on the command line, with dashes and quotes.
po::parsed_options parse_setting(std::string line, const po::options_description& options) {
  boost::trim_left_if(line, boost::is_any_of("- \t"));
  const std::size_t name_end = std::min(line.find_first_of("=: \t"), line.size());
  const std::string name =
      boost::replace_all_copy(boost::to_lower_copy(line.substr(0, name_end)), "_", "-");
  std::string text = boost::trim_copy(line.substr(name_end));
  if (text.starts_with('=') || text.starts_with(':')) text = boost::trim_copy(text.substr(1));
  const std::size_t closing =
      text.find_first_of("\"'") == 0 ? text.find(text[0], 1) : std::string::npos;
  text = closing != std::string::npos
             ? text.substr(1, closing - 1)
             : boost::trim_copy(text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
  if (options.find_nothrow(name, false) == nullptr) throw po::unknown_option{name};
  po::parsed_options parsed{&options};
  parsed.options.emplace_back(name, std::vector{text});
  return parsed;
}

void read_config(const io::Path& path, const po::options_description& options,
                 po::variables_map& values) {
  po::parsed_options settings{&options};
  io::InputStream input{path};
  io::LineReader lines{input};
  std::string where;
  try {
    for (io::Line line; lines.next(line);) {
      if (line.is_comment()) continue;
      where = fmt::format(", line {}", line.number);
      const po::parsed_options parsed = parse_setting(line.text, options);
      po::variables_map checked;
      po::store(parsed, checked);
      settings.options.push_back(parsed.options.front());
    }
    where.clear();
    po::store(settings, values);
  } catch (const po::error& error) {
    reject("{}{}: {}. Each line is `option = value`, as --help names them.", path, where,
           error.what());
  }
}

}  // namespace

po::value_semantic* value(const char* placeholder, const char* default_value) {
  auto* semantic = po::value<std::string>()->value_name(placeholder);
  return default_value == nullptr ? semantic : semantic->default_value(default_value);
}

po::value_semantic* values(const char* placeholder) {
  return po::value<std::vector<std::string>>()->value_name(placeholder);
}

po::value_semantic* flag() { return po::bool_switch(); }

po::options_description options_of(const Command& command) {
  po::options_description options{"Options", kHelpColumns};
  command.add_options(options);
  auto add = options.add_options();
  add("config", value("FILE"), "More options, as lines of `option = value`");
  add("quiet", flag(), "Print only results and errors");
  add("help,h", flag(), "Show this help");
  return options;
}

std::string help_for(const Command& command) {
  std::ostringstream options;
  options << options_of(command);
  return fmt::format("{}.\n\nUsage: farhop {} {}\n\n{}\nExample:\n  {}\n", command.summary,
                     command.name, command.usage, options.str(), command.example);
}

Arguments parse(const Command& command, const std::vector<std::string>& words) {
  po::options_description options = options_of(command);
  po::positional_options_description positional;
  if (command.takes_graph) {
    options.add_options()("graph", value("DIR"));
    positional.add("graph", 1);
  }
  po::variables_map given;
  try {
    po::store(
        po::command_line_parser{words}.options(options).positional(positional).style(kStyle).run(),
        given);
  } catch (const po::error& error) {
    reject("{}. See farhop {} --help.", error.what(), command.name);
  }
  if (given.count("config") != 0) read_config(given["config"].as<std::string>(), options, given);
  return Arguments{given};
}

}  // namespace farhop::app
