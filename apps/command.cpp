#include "command.hpp"

#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>

#include <sstream>

#include "farhop/core/fail.hpp"
#include "farhop/io/settings.hpp"

namespace farhop::app {
namespace {

constexpr unsigned kHelpColumns = 100;

// An abbreviation that works today would break when an option is added.
constexpr int kStyle = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;

void read_config(const io::Path& path, const po::options_description& options,
                 po::variables_map& values) {
  po::parsed_options settings{&options};
  std::string where;
  try {
    for (const auto& [line, name, text] : io::read_settings(path)) {
      where = fmt::format(", line {}", line);
      if (options.find_nothrow(name, false) == nullptr) throw po::unknown_option{name};
      // Stored alone first, so that a bad value is named with its line.
      po::parsed_options alone{&options};
      alone.options.emplace_back(name, std::vector{text});
      po::variables_map checked;
      po::store(alone, checked);
      settings.options.push_back(alone.options.front());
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
  add("quiet", flag(), "Print only results, errors, and warnings that a result may be wrong");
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
  if (command.takes_files) {
    options.add_options()("files", values("FILE"));
    positional.add("files", -1);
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
