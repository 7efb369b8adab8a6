#include "farhop/job/row_table.hpp"

#include <cmath>

#include "farhop/job/scores.hpp"

namespace farhop::job {
namespace {

// A negative or NaN label means that the node has none, and a fraction that it is no class.
void score(const store::Tensor& labels, std::span<const NodeId> nodes,
           std::span<const std::int64_t> predictions, Accuracy& accuracy) {
  store::NodeFetch{}.start(*labels.table, nodes).for_each([&](std::size_t i, Row row) {
    double label = 0;
    convert(labels.row.dtype, row, std::span{&label, 1});
    if (!(label >= 0) || label != std::floor(label)) return;
    ++accuracy.labelled;
    if (label == static_cast<double>(predictions[i])) ++accuracy.correct;
  });
}

}  // namespace

std::optional<Accuracy> write_row_table(const io::Path& path, RowFormat format,
                                        const store::Store& store, const Seeds& seeds,
                                        const RowResult& result, bool predict) {
  const store::IdMap& ids = store.ids();
  const store::Tensor* labels = predict ? store.find("y") : nullptr;
  const std::size_t width = result.row().width();
  RowFileShape shape{format, result.row(), seeds.size(), ids.is_text(), predict};
  if (seeds.are_links()) shape.id_columns = {"source", "target"};
  const auto file = RowFile::create(path, shape);
  std::vector<std::int64_t> predictions;
  Accuracy accuracy;
  result.read(seeds, [&](const sample::Query& block, std::span<const std::byte> rows) {
    predictions.resize(predict ? block.nodes.size() : 0);
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      predictions[i] =
          prediction_of({reinterpret_cast<const float*>(rows.data()) + i * width, width});
    }
    if (labels != nullptr) score(*labels, block.nodes, predictions, accuracy);
    std::vector<UserIds> columns;
    if (format != RowFormat::kNpy) {
      columns.push_back(ids.ids_of(block.nodes));
      if (seeds.are_links()) columns.push_back(ids.ids_of(block.targets));
    }
    file->append({columns, rows, predictions});
  });
  file->close();
  return accuracy.labelled > 0 ? std::optional{accuracy} : std::nullopt;
}

}  // namespace farhop::job
