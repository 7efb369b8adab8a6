#include "command.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/io/paths.hpp"
#include "farhop/io/publish.hpp"
#include "partition/draft/draft.hpp"
#include "path_check.hpp"

namespace farhop::app {
namespace {

namespace fs = std::filesystem;

void add_options(po::options_description& options) {
  auto add = options.add_options();
  add("out", value("FILE"), "Where to save the draft. Default: standard output");
  add("overwrite", flag(), "Replace the file that is at --out");
}

// Where the draft will lie, also if the shell sends it to a file.
io::Path folder_of(const io::Path& out) {
  std::error_code error;
  if (!io::descriptor_at(out)) return fs::absolute(out).parent_path();
  const io::Path file = fs::canonical(out, error);
  return !error && fs::is_regular_file(file, error) ? file.parent_path() : fs::current_path();
}

void check_out(const Arguments& arguments, const io::Path& out,
               const std::vector<io::Path>& files) {
  if (!fs::is_directory(folder_of(out))) {
    reject("--out {} is in a folder that does not exist. Make it, or name another.", out);
  }
  if (!fs::exists(out)) return;
  if (!fs::is_regular_file(out)) reject("--out {} is no file. Name one, or leave out --out.", out);
  // A folder of tables is where their schema belongs, so it may hold an earlier draft.
  std::vector<io::Path> inputs = files;
  if (out.extension() == ".toml") inputs.clear();
  check_folder_output(arguments, inputs);
  if (!arguments.flag("overwrite")) {
    reject("{} exists already. Pass --overwrite to replace it, or choose another name.", out);
  }
}

int run(const Arguments& arguments) {
  const std::vector<std::string> names = arguments.texts("files");
  if (names.empty()) reject("name the tables, or their folder. See --help for an example.");
  const std::vector<io::Path> files(names.begin(), names.end());
  const io::Path out = arguments.has("out") ? arguments.text("out") : "/dev/stdout";
  const bool is_printed = io::descriptor_at(out) == 1;
  if (!is_printed) check_out(arguments, out, files);
  const std::string draft = partition::draft_schema(files, folder_of(out));
  if (is_printed) {
    fmt::print("{}", draft);
  } else {
    io::publish_text(out, draft);
    arguments.notes()(
        fmt::format("wrote {}. Check its guesses, then run farhop partition --schema", out));
  }
  return 0;
}

}  // namespace

Command schema_command() {
  return {.name = "schema",
          .summary = "Draft the schema of a typed graph from its tables",
          .usage = "FILE... [options]",
          .example = "farhop schema movies.csv ratings.csv --out movies.toml",
          .takes_files = true,
          .add_options = add_options,
          .run = run};
}

}  // namespace farhop::app
