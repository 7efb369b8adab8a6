#include "farhop/job/row_table.hpp"

#include "farhop/job/accuracy.hpp"
#include "farhop/job/scores.hpp"

namespace farhop::job {

std::optional<Accuracy> write_row_table(const io::Path& path, RowFormat format,
                                        const store::Store& store, const Seeds& seeds,
                                        const RowResult& result, Predictions wanted,
                                        const RowResult::Visit& visit) {
  const store::IdMap& ids = store.ids();
  const Predictor* predictor = wanted.predictor;
  std::optional<AccuracyCounter> accuracy;
  if (const store::Tensor* labels = store.find("y"); labels != nullptr && predictor != nullptr) {
    accuracy.emplace(*labels, predictor->is_binary());
  }
  RowFileShape shape{format,        result.row(),         seeds.size(),
                     ids.is_text(), predictor != nullptr, wanted.with_names};
  if (seeds.are_links()) shape.id_columns = {"source", "target"};
  const auto file = RowFile::create(path, shape);
  result.read(seeds, [&](const sample::Query& block, std::span<const std::byte> rows) {
    if (visit) visit(block, rows);
    std::vector<std::int64_t> predictions;
    TextIds names;
    if (predictor != nullptr) {
      predictions = predictor->predict(as_floats(rows));
      if (wanted.with_names) names = predictor->names_of(predictions);
    }
    if (accuracy) accuracy->add(block.nodes, as_floats(rows), predictions);
    std::vector<UserIds> columns;
    if (format != RowFormat::kNpy) {
      columns.push_back(ids.ids_of(block.nodes));
      if (seeds.are_links()) columns.push_back(ids.ids_of(block.targets));
    }
    file->append({columns, rows, predictions, names});
  });
  file->close();
  return accuracy ? accuracy->finish() : std::nullopt;
}

}  // namespace farhop::job
