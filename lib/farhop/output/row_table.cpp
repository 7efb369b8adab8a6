#include "farhop/output/row_table.hpp"

#include "farhop/engine/scores.hpp"
#include "farhop/output/accuracy.hpp"

namespace farhop::output {

std::optional<Accuracy> write_row_table(const io::Path& path, RowFormat format,
                                        const store::Store& store, const engine::Seeds& seeds,
                                        const RowResult& result, Predictions wanted,
                                        const RowResult::Visit& visit) {
  const store::IdMap& ids = store.ids(seeds.types().nodes);
  const store::IdMap& target_ids = store.ids(seeds.types().targets);
  const engine::Predictor* predictor = wanted.predictor;
  std::optional<AccuracyCounter> accuracy;
  const store::Tensor* labels = store.find(shard::Domain::kNodes, seeds.types().nodes, "y");
  if (labels != nullptr && predictor != nullptr) {
    accuracy.emplace(*labels, predictor->is_binary());
  }
  RowFileShape shape{format,        result.row(),         seeds.size(),
                     ids.is_text(), predictor != nullptr, wanted.with_names};
  if (seeds.are_links()) shape.id_columns = {"source", "target"};
  shape.carried = seeds.carried();
  const auto file = RowFile::create(path, shape);
  result.read(seeds, [&](const RowResult::Block& block) {
    if (visit) visit(block);
    std::vector<std::int64_t> predictions;
    TextIds names;
    if (predictor != nullptr) {
      predictions = predictor->predict(engine::as_floats(block.rows));
      if (wanted.with_names) names = predictor->names_of(predictions);
    }
    if (accuracy) accuracy->add(block.seeds.nodes, engine::as_floats(block.rows), predictions);
    std::vector<UserIds> columns;
    if (format != RowFormat::kNpy) {
      columns.push_back(ids.ids_of(block.seeds.nodes));
      if (seeds.are_links()) columns.push_back(target_ids.ids_of(block.seeds.targets));
    }
    file->append({columns, block.rows, predictions, names, block.carried});
  });
  file->close();
  return accuracy ? accuracy->finish() : std::nullopt;
}

}  // namespace farhop::output
