// No output of a command may be one of its inputs, or another of its outputs, under any name.
#pragma once

#include "command.hpp"
#include "farhop/io/file.hpp"

namespace farhop::app {

// For a command on a shard folder. Looks at the outputs that this rank writes.
void check_job_paths(const Arguments& arguments, int rank, int ranks);
// For a command whose --out is a folder, and which reads these files or folders.
void check_folder_output(const Arguments& arguments, const std::vector<io::Path>& inputs);

}  // namespace farhop::app
