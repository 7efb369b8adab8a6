#pragma once

#include <array>
#include <vector>

#include "farhop/engine/byte_spool.hpp"
#include "farhop/engine/carried_column.hpp"
#include "farhop/engine/seed_column.hpp"
#include "farhop/engine/seed_options.hpp"
#include "farhop/io/link_list.hpp"
#include "farhop/sample/times.hpp"

namespace farhop::engine {

// The seeds as they were read and checked, before they go into columns. A column's size and type
// must be known first, and a file may be a pipe, which can't be read twice.
class SeedSpool {
 public:
  // Both must outlive it.
  SeedSpool(const store::Store& store, const SeedOptions& options);

  std::uint64_t size() const { return size_; }
  void copy_query_column(std::size_t column, SeedColumn& out) const;
  // These take a place in SeedOptions::carried.
  CarriedType carried_type(std::size_t index) const;
  void copy_carried(std::size_t index, const SeedColumn& nodes, SeedColumn& out) const;

 private:
  // A column of the file. Each field is kept after its length, as a uint16.
  struct FileColumn {
    ByteSpool fields;
    TypeFinder types;
  };

  bool carries(std::string_view name) const;
  void read_files();
  io::OtherColumns other_columns();
  void describe_file_columns() const;
  void take_list(const SeedList& list);
  void add_nodes(std::span<const NodeId> nodes);
  void add_links(std::span<const NodeId> sources, std::span<const NodeId> targets,
                 std::span<const float> labels);
  void add_time(Time time);
  void copy_seed_times(CarriedType type, const SeedColumn& nodes, SeedColumn& out) const;

  const store::Store& store_;
  const SeedOptions& options_;
  sample::SeedTypes types_;
  std::optional<sample::Times> times_;
  std::uint64_t size_ = 0;
  std::array<ByteSpool, kQueryColumns> query_;
  ByteSpool input_ids_;
  ByteSpool given_times_;
  bool has_fractional_times_ = false;
  std::vector<FileColumn> file_columns_;  // by their places in SeedOptions::carried
};

}  // namespace farhop::engine
