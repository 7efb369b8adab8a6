#include "farhop/job/seed_files.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/io/link_list.hpp"
#include "farhop/io/node_list.hpp"
#include "farhop/io/time_list.hpp"

namespace farhop::job {

void check_seed_times(const SeedOptions& seeds, const sample::Options& sampling,
                      const shard::Manifest& manifest) {
  const std::string of_edges = shard::tensor_array(shard::Domain::kEdges, sampling.time);
  if (sampling.before || seeds.has(kTimes) || !manifest.catalog.arrays.contains(of_edges)) return;
  reject(
      "the times in {} are of edges, so the seeds need one too.\nPass --before T for all, or "
      "--seed-times FILE with one for each.",
      sampling.time);
}

SeedSpool::SeedSpool(const store::Store& store, const SeedOptions& options)
    : size_{store.shards().manifest().nodes()} {
  io::NodeDirectory directory = store.ids().directory();
  directory.note = options.note;
  if (options.are_links) {
    io::read_link_list(options.file, directory, [&](const io::Links& links) {
      if (options.refuses_label_zero && std::ranges::count(links.labels, 0) != 0) {
        reject(
            "{} has links with the label 0, which --negatives would give its own too.\nLeave "
            "out --negatives, or count the labels from 1.",
            options.file);
      }
      append(kNodes, bytes_of(links.sources));
      append(kTargets, bytes_of(links.targets));
      append(kLabels, bytes_of(links.labels));
    });
  } else if (options.has(kNodes)) {
    io::read_node_list(options.file, directory,
                       [&](auto nodes) { append(kNodes, bytes_of(nodes)); });
  }
  if (options.has(kNodes)) size_ = rows_[kNodes];
  if (options.has(kTimes)) read_times(store, options);
}

void SeedSpool::read_times(const store::Store& store, const SeedOptions& options) {
  const std::vector<shard::TensorInfo> tensors = store.shards().manifest().tensors();
  const DType type =
      std::ranges::find(tensors, options.time_tensor, &shard::TensorInfo::name)->row.dtype;
  std::vector<sample::Key> keys;
  io::read_time_list(options.times, options.file, [&](Time time) {
    keys.push_back(sample::time_key(type, time));
    if (keys.size() == io::kPieceIds) append(kTimes, bytes_of(std::exchange(keys, {})));
  });
  append(kTimes, bytes_of(keys));
  if (rows_[kTimes] == size_) return;
  reject("{} has {} for {}. Give one for each, in their order.", options.times,
         counted(rows_[kTimes], "time"), counted(size_, "seed"));
}

void SeedSpool::append(std::size_t column, std::span<const std::byte> rows) {
  std::optional<io::File>& file = files_[column];
  if (!file) file = io::File::temporary(std::filesystem::temp_directory_path());
  file->write_at(rows_[column] * kSeedColumnBytes[column], rows);
  rows_[column] += rows.size() / kSeedColumnBytes[column];
}

void SeedSpool::copy(std::size_t column, const store::Table& table) const {
  Buffer<std::byte> block;
  for (std::uint64_t first = 0; first < size_; first += io::kPieceIds) {
    block.resize(std::min(io::kPieceIds, size_ - first) * table.row_bytes());
    files_[column].value().read_at(first * table.row_bytes(), block);
    table.write(first, block);
  }
}

}  // namespace farhop::job
