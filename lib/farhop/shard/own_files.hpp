// Which entries of a shard folder, or of a folder of saved tensors, are farhop's.
#pragma once

#include "farhop/io/file.hpp"

namespace farhop::shard {

// Whether farhop keeps a graph's data under this name, whether or not the file exists.
bool is_data_name(const io::Path& name);
bool is_receipt(const io::Path& file);
// Those files, and what saving, attaching and `infer --save-as` leave beside them.
bool is_own_entry(const io::Path& entry);

}  // namespace farhop::shard
