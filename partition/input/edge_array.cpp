#include "partition/input/edge_array.hpp"

#include "partition/input/edge_input.hpp"

namespace farhop::partition {

EdgeAxis axis_of(const io::NpyFile& file, std::optional<EdgeAxis> given) {
  const std::vector<std::uint64_t>& shape = file.layout().shape;
  const bool in_rows = shape.size() == 2 && shape[1] == 2 && given != EdgeAxis::kColumns;
  const bool in_columns = shape.size() == 2 && shape[0] == 2 && given != EdgeAxis::kRows;
  if (shape.size() == 2 && shape[0] == shape[1] && shape[0] > 2) {
    reject(
        "{} has the shape {}, as an adjacency matrix does.\n"
        "Save it with scipy.sparse.save_npz(OUT, scipy.sparse.csr_matrix(array)).",
        file.path(), io::shape_text(shape));
  }
  if (!in_rows && !in_columns) {
    reject("{} has the shape {}. Save edges as {}, and their other values with --edge-data.",
           file.path(), io::shape_text(shape),
           !given                     ? "(2, E) or (E, 2)"
           : given == EdgeAxis::kRows ? "(E, 2)"
                                      : "(2, E)");
  }
  if (in_rows && in_columns) {
    IntegerIds ids(4);
    file.read_ids(0, ids);
    if (ids[1] != ids[2]) {
      reject(
          "{} has the shape (2, 2), so its edges may be its rows or its columns.\n"
          "Pass --edges-in rows, or --edges-in columns for PyG's edge_index.",
          file.path());
    }
  }
  return in_rows ? EdgeAxis::kRows : EdgeAxis::kColumns;
}

void read_edge_array(const io::NpyFile& file, const EdgeReading& reading) {
  const io::NpyLayout& layout = file.layout();
  if (layout.count == 0) return;
  const EdgeAxis axis = axis_of(file, reading.source.axis);
  reading.say.note(fmt::format("{}: {} of shape {}, an edge in each {}", file.path(),
                               name_of(layout.dtype), io::shape_text(layout.shape),
                               axis == EdgeAxis::kRows ? "row" : "column"));
  IdMapper& ids = reading.ids;
  for_each_id_pair(file, axis, reading.threads, [&](std::int64_t source, std::int64_t target) {
    reading.add({ids.number(source), ids.number(target)});
  });
}

}  // namespace farhop::partition
