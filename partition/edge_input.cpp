#include "partition/edge_input.hpp"

#include "farhop/io/npy.hpp"

namespace farhop::partition {

void read_edges(const EdgeReading& reading) {
  const EdgeSource& source = reading.source;
  io::InputStream input{source.path};
  if (!io::is_npy(input)) {
    if (source.axis)
      reject("--edges-in is for .npy files, and {} is text. Leave it out.", source.path);
    return read_edge_table(input, reading);
  }
  if (source.header || !source.source_column.empty()) {
    reject("--header, --src-column and --dst-column are for text, and {} is .npy. Leave them out.",
           source.path);
  }
  read_edge_array(reading);
}

}  // namespace farhop::partition
