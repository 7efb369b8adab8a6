#include "farhop/job/save_as.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/shard/saved.hpp"

namespace farhop::job {

namespace {

constexpr std::string_view kReceiptStart = "farhop infer saved ";

}  // namespace

io::Path receipt_of(const SaveAs& save, const io::Path& graph) {
  shard::check_tensor_name(save.name);
  return (save.tensor_dir.empty() ? graph : save.tensor_dir) / (save.name + ".job");
}

std::string receipt_text(const store::Shards& shards, const SaveAs& save) {
  const io::Path& folder = shards.saved_folder();
  const shard::Catalog saved =
      shard::parse_saved(shard::read_saved_text(folder), folder, shards.manifest());
  const auto array = saved.arrays.find(shard::tensor_array(shard::Domain::kNodes, save.name));
  if (array == saved.arrays.end()) return {};
  return fmt::format("{}{} in {}\n", kReceiptStart, save.name, array->second.pieces.front().file);
}

void prepare_save(Run& run, const SaveAs& save) {
  run.shards().open_saved(save.tensor_dir);
  run.cluster().agree_on_root([&] {
    shard::check_can_save(run.shards().saved_folder());
    const io::Path receipt = receipt_of(save, run.shards().folder());
    if (!std::filesystem::is_regular_file(receipt)) return;
    const std::string text = io::read_text(receipt);
    if (text.starts_with(kReceiptStart) && text != receipt_text(run.shards(), save)) {
      std::filesystem::remove(receipt);
    }
  });
}

void check_save_name(Run& run, const SaveAs& save, bool may_replace) {
  run.cluster().agree_on_root([&] { run.shards().check_new_name(save.name, may_replace); });
}

void check_still_saved(Run& run, const SaveAs& save) {
  run.cluster().agree_on_root([&] {
    if (!receipt_text(run.shards(), save).empty()) return;
    reject(
        "--out is finished, but {} has no saved tensor {}. Pass --overwrite to compute both again.",
        run.shards().saved_folder(), save.name);
  });
}

void save_table(Run& run, const SaveAs& save, const RowType& row, const store::Table& table) {
  run.cluster().agree_on_root([&] {
    store::RangeFetch fetch;
    const auto read = [&](std::uint64_t first, std::span<std::byte> out) {
      const std::uint64_t count = out.size() / row.bytes();
      const Row rows = fetch.get(table, first, count);
      for (std::uint64_t i = 0; i < count; ++i) {
        std::copy_n(rows + i * table.row_bytes(), row.bytes(), &out[i * row.bytes()]);
      }
    };
    shard::save_tensors(run.shards().saved_folder(), run.shards().manifest(),
                        {{{save.name, row, read}}});
  });
  run.note(fmt::format("saved the tensor {} in {}", save.name, run.shards().saved_folder()));
}

void save_result(Run& run, const SaveAs& save, const Seeds& seeds, const RowResult& result) {
  // The rows come in the input's order, and the table puts them in the shards'.
  const store::Table table{run.cluster(), run.shards().node_layout(), result.row().bytes()};
  run.cluster().barrier();
  run.cluster().agree_on_root([&] {
    result.read(seeds, [&](const sample::Query& block, std::span<const std::byte> rows) {
      store::push_floats(table, block.nodes,
                         {reinterpret_cast<const float*>(rows.data()), rows.size() / sizeof(float)},
                         store::Update::kReplace);
    });
  });
  save_table(run, save, result.row(), table);
}

}  // namespace farhop::job
