// The options that the commands under a launcher share.
#pragma once

#include "command.hpp"
#include "farhop/job/run.hpp"

namespace farhop::app {

inline constexpr double kLongestTimeout = 1e7;

void add_run_options(po::options_description& options);
job::RunOptions run_options(const Arguments& arguments);
job::RunOptions run_options(const Arguments& arguments, const io::Path& graph);

void add_output_options(po::options_description& options, const char* placeholder,
                        const char* help);
output::OutputOptions output_options(const Arguments& arguments, const io::Path& out);
void add_resume_options(po::options_description& options);
output::OutputOptions resumable_output_options(const Arguments& arguments, const io::Path& out);
void add_discard_option(po::options_description& options);
std::optional<output::OutputOptions> output_unless_discarded(const Arguments& arguments);

void add_tensor_dir_option(po::options_description& options);
// Empty for the shard folder.
io::Path tensor_dir(const Arguments& arguments);

}  // namespace farhop::app
