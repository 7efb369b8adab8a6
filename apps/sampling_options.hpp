// The options that say which seeds a command takes, and how it draws around them.
#pragma once

#include "command.hpp"
#include "farhop/job/inference.hpp"
#include "farhop/job/seed_files.hpp"
#include "farhop/sample/options.hpp"

namespace farhop::app {

void add_seed_options(po::options_description& options);
// --links and --seed-times.
void add_seed_file_options(po::options_description& options);
// Refuses seeds that don't fit the sampling.
job::SeedOptions seed_options(const Arguments& arguments, const sample::Options& sampling = {});

// How in-edges are picked, which is all that inference can use.
void add_picking_options(po::options_description& options);
// Direction, subgraph and negatives.
void add_subgraph_options(po::options_description& options);
void add_walk_options(po::options_description& options);
// These read those of the options that the command has.
std::string date_format(const Arguments& arguments);
sample::Options sampling_options(const Arguments& arguments);
sample::WalkOptions walk_options(const Arguments& arguments);

void add_gcn_norm_option(po::options_description& options);
job::GcnNorm gcn_norm(const Arguments& arguments);

}  // namespace farhop::app
