// All that a job's result depends on, so that --resume never joins the work of two different jobs.
#pragma once

#include <map>
#include <span>
#include <string>

#include "farhop/engine/seed_options.hpp"
#include "farhop/sample/options.hpp"
#include "farhop/shard/document.hpp"
#include "farhop/store/shards.hpp"

namespace farhop::output {

// A name that starts with -- has that option's value. Any other has a checksum.
using Identity = std::map<std::string, std::string>;

// The one part that is known only after loading.
inline constexpr const char* kSeedListName = "the seed list";

// The rest of what all jobs have: the graph, the tensors that are read, and the options of the
// seeds and of their sampling.
Identity identity_of(const store::Shards& shards, std::span<const shard::TensorInfo> tensors,
                     const engine::SeedOptions& seeds);
void add_walk_options(Identity& identity, const sample::WalkOptions& walk);
std::string as_flag(bool given);

// A hash that options at their default leave as it is.
std::uint64_t key_of(const Identity& identity);
std::string to_text(const Identity& identity);
// Refuses, naming each difference, unless the text of an earlier job agrees with all of `identity`
// and has no other part. `source` is where that text was kept.
void require_same_job(const Identity& identity, const std::string& text, const io::Path& source);

}  // namespace farhop::output
