#include "partition/cut/assignment.hpp"

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"
#include "farhop/io/field.hpp"
#include "farhop/io/npy.hpp"
#include "farhop/io/text_table.hpp"

namespace farhop::partition {
namespace {

std::string not_a_part(std::string_view value, PartId parts) {
  return fmt::format("{} is not a part from 0 to {}.\nNumber parts from 0, and match --parts.",
                     value, parts - 1);
}

Buffer<PartId> read_array(const io::Path& path, PartId parts) {
  constexpr std::uint64_t kBlock = 1 << 16;
  const io::NpyFile file{path};
  const io::NpyLayout& layout = file.layout();
  file.require_list("the parts");
  Buffer<PartId> part_of;
  for (std::uint64_t first = 0; first < layout.count; first += kBlock) {
    IntegerIds block(std::min(kBlock, layout.count - first));
    file.read_ids(first, block);
    for (const std::int64_t part : block) {
      if (part < 0 || part >= parts) {
        reject("{}, index {}: {}", path, part_of.size(), not_a_part(std::to_string(part), parts));
      }
      part_of.push_back(static_cast<PartId>(part));
    }
  }
  return part_of;
}

Buffer<PartId> read_table(io::InputStream& input, PartId parts) {
  io::TextTable table{input, {.is_header = [](const io::Fields&) { return false; }}};
  Buffer<PartId> part_of;
  for (io::TableRow row; table.next(row);) {
    if (io::filled_width(row.fields) > 1) {
      table.reject_line(row.line, "it has several fields. Give one part a line, in input order.");
    }
    const auto part = io::parse_whole_id(row.fields[0]);
    if (!part || *part < 0 || *part >= parts) {
      table.reject_line(row.line, not_a_part(io::shown(row.fields[0]), parts));
    }
    part_of.push_back(static_cast<PartId>(*part));
  }
  return part_of;
}

}  // namespace

Buffer<PartId> read_assignment(const io::Path& path, NodeId nodes, PartId parts) {
  io::InputStream input{path};
  Buffer<PartId> part_of = io::is_npy(input) ? read_array(path, parts) : read_table(input, parts);
  if (part_of.size() != nodes) {
    reject("{} has {}, but the graph has {}.\nGive one part for each node, in input order.", path,
           counted(part_of.size(), "value"), counted(nodes, "node"));
  }
  return part_of;
}

}  // namespace farhop::partition
