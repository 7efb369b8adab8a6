#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "farhop/shard/saved.hpp"
#include "farhop/store/placement.hpp"
#include "farhop/store/table.hpp"

namespace farhop::store {

// Refuses a name that is no tensor of that node type among them, and says which are.
shard::TensorInfo node_tensor(const shard::Types& types,
                              const std::vector<shard::TensorInfo>& tensors, TypeIndex type,
                              std::string_view name);

// A shard set as a job sees it: its manifest, who holds which part, and the loading of its arrays.
class Shards {
 public:
  // Collective. Ranks that `holders` leaves out don't need the folder.
  Shards(rma::Cluster& cluster, io::Path folder, Holders holders, int threads);

  rma::Cluster& cluster() const { return cluster_; }
  const io::Path& folder() const { return folder_; }
  const shard::Manifest& manifest() const { return manifest_; }
  // The rank that holds each part.
  const std::vector<int>& owners() const { return owners_; }
  const Layout& node_layout(TypeIndex type) const { return nodes_[type]; }
  Layout layout_of(const std::string& array, std::uint64_t first_row = 0) const;

  // Collective. Makes the tensors that are saved in `folder` (if empty, the shard folder) loadable
  // like the set's own.
  void open_saved(const io::Path& folder);
  const io::Path& saved_folder() const { return saved_folder_; }
  std::vector<shard::TensorInfo> saved_tensors() const { return manifest_.tensors_in(saved_); }
  // For a job of this id to save in that folder.
  shard::Saver saver(std::uint32_t id) const;
  // The set's own, then the saved ones.
  std::vector<shard::TensorInfo> tensors() const;
  // Of the set, or saved.
  const shard::Array& array_named(const std::string& array) const;
  // Refuses a name for a new tensor that the set has, or without `overwrite` one that is saved.
  void check_new_name(TypeIndex type, const std::string& name, bool overwrite) const;

  // Collective. Calls `step` for each part that this rank holds, on several threads. Once it
  // returns, every rank may read what the steps wrote.
  void for_own_parts(const std::function<void(std::size_t part)>& step) const;

  // Refuses a part of an array whose values would be unsafe to use as addresses.
  using Check = std::function<bool(const Table& table, std::size_t part)>;
  // Collective. Reads an array of the set into a new table.
  std::unique_ptr<Table> load(const std::string& array, std::uint64_t first_row = 0,
                              const Check& is_sound = {}) const;
  // Reads a part of an array into memory of its size.
  void read(const std::string& array, std::size_t part, std::span<std::byte> out) const;
  [[noreturn]] void reject_unsound(const std::string& array, std::size_t part) const;

 private:
  bool is_saved(const std::string& array) const { return saved_.arrays.contains(array); }
  const io::Path& folder_of(const std::string& array) const;

  rma::Cluster& cluster_;
  io::Path folder_;
  int threads_;
  shard::Manifest manifest_;
  io::Path saved_folder_;
  shard::Catalog saved_;
  std::vector<int> owners_;
  std::vector<Layout> nodes_;  // by type
};

}  // namespace farhop::store
