#include "farhop/engine/seed_spool.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/engine/ignored_columns.hpp"
#include "farhop/io/time_list.hpp"
#include "farhop/sample/time_doubts.hpp"

namespace farhop::engine {
namespace {

using Bytes = std::span<const std::byte>;
using FieldLength = std::uint16_t;

template <class T>
void append_value(ByteSpool& spool, const T& value) {
  spool.append(std::as_bytes(std::span{&value, 1}));
}

// Fills a column from its start, a value at a time.
class ColumnWriter {
 public:
  explicit ColumnWriter(SeedColumn& column) : column_{column} {}

  std::byte* next_value() {
    if (block_.size() >= kBlockBytes) flush();
    block_.resize(block_.size() + column_.row_bytes());
    return &block_[block_.size() - column_.row_bytes()];
  }
  template <class T>
  void add(T value) {
    std::memcpy(next_value(), &value, sizeof value);
  }
  void flush() {
    column_.write(written_, block_);
    written_ += block_.size() / column_.row_bytes();
    block_.clear();
  }

 private:
  static constexpr std::size_t kBlockBytes = 4 << 20;

  SeedColumn& column_;
  Buffer<std::byte> block_;
  std::uint64_t written_ = 0;
};

void copy_spool(const ByteSpool& spool, SeedColumn& out) {
  std::uint64_t first = 0;
  spool.for_each_chunk([&](Bytes rows) {
    out.write(first, rows);
    first += rows.size() / out.row_bytes();
  });
}

void require_one_each(std::size_t count, std::string_view what, std::uint64_t seeds) {
  if (count == seeds) return;
  reject("the list has {} for {}. Give one for each.", counted(count, what),
         counted(seeds, "seed"));
}

}  // namespace

SeedSpool::SeedSpool(const store::Store& store, const SeedOptions& options)
    : store_{store},
      options_{options},
      types_{options.types(store.manifest())},
      file_columns_(options.carried.size()) {
  if (!options.sampling.time.empty()) times_.emplace(store, options.sampling.time);
  options.list ? take_list(*options.list) : read_files();
  sample::doubt_before(store, options.sampling, options.warn);
}

bool SeedSpool::carries(std::string_view name) const {
  return std::ranges::count(options_.carried, name) != 0;
}

void SeedSpool::take_list(const SeedList& list) {
  if (options_.are_links) {
    require_one_each(list.targets.size(), "target", list.nodes.size());
    if (!list.labels.empty()) require_one_each(list.labels.size(), "label", list.nodes.size());
    add_links(list.nodes, list.targets, list.labels);
  } else {
    if (carries(kInputId)) input_ids_.append(bytes_of(list.input_ids));
    add_nodes(list.nodes);
  }
  if (!list.times.empty()) require_one_each(list.times.size(), "time", size_);
  for (const Time& time : list.times) add_time(time);
}

void SeedSpool::read_files() {
  io::NodeDirectory directory = store_.ids(types_.nodes).directory();
  directory.note = options_.note;
  if (options_.are_links) {
    bool has_labels = false;
    const auto add = [&](const io::Links& links) {
      add_links(links.sources, links.targets, links.labels);
      has_labels |= std::ranges::any_of(links.labels, [](float label) { return label != 1; });
    };
    io::read_link_list(options_.file, {directory, store_.ids(types_.targets).directory()}, add,
                       other_columns());
    if (has_labels && !options_.uses_labels && !carries("label")) {
      options_.note(
          fmt::format("{}: its labels are ignored, as links are only scored", options_.file));
    }
  } else if (options_.has(kNodes)) {
    io::read_node_list(
        options_.file, directory, [&](auto nodes) { add_nodes(nodes); }, other_columns());
  } else {
    size_ = directory.nodes;
  }
  describe_file_columns();
  if (!options_.has(kTimes)) return;

  bool has_dates = false;
  io::read_time_list(options_.times, options_.file, options_.date_format, [&](io::GivenTime time) {
    const bool is_first = query_[kTimes].size() == 0;
    if (is_first && !time.is_date) sample::doubt_number(*times_, time.value, options_.warn);
    has_dates |= time.is_date;
    add_time(time.value);
  });
  if (has_dates) sample::doubt_dates(*times_, options_.warn);
  if (const std::uint64_t times = query_[kTimes].size() / sizeof(sample::Key); times != size_) {
    reject("{} has {} for {}. Give one for each, in their order.", options_.times,
           counted(times, "time"), counted(size_, "seed"));
  }
}

void SeedSpool::describe_file_columns() const {
  for (std::size_t i = 0; i < file_columns_.size(); ++i) {
    if (file_columns_[i].fields.size() == 0) continue;
    const CarriedType type = carried_type(i);
    const std::string line =
        fmt::format("{}: its column {} is kept as {}", options_.file, options_.carried[i],
                    type.is_text() ? "text" : name_of(type.dtype));
    if (file_columns_[i].types.is_unclear()) {
      options_.warn(line +
                    ", since its commas may be decimal ones or group thousands.\nFor numbers, save "
                    "them with a decimal point and no other separator.");
    } else {
      options_.note(line);
    }
  }
}

io::OtherColumns SeedSpool::other_columns() {
  io::OtherColumns others{.cure = options_.cure_for_column};
  std::vector<FileColumn*> columns;
  for (std::size_t i = 0; i < options_.carried.size(); ++i) {
    const std::string& name = options_.carried[i];
    if (name == kInputId || name == kSeedTime) continue;
    others.wanted.push_back(name);
    columns.push_back(&file_columns_[i]);
  }
  others.take = [columns](std::size_t column, const std::string& field) {
    const auto length = static_cast<FieldLength>(field.size());
    std::string record{reinterpret_cast<const char*>(&length), sizeof length};
    columns[column]->fields.append(bytes_of(record += field));
    columns[column]->types.add(field);
  };
  // A folder's files have the same columns, and one warning is enough.
  others.unread = [this, told = io::Fields{}](const io::Path& table,
                                              const io::Fields& names) mutable {
    if (std::exchange(told, names) != names) doubt_ignored_columns(options_, table, names);
  };
  // As in PyG, a mask's seeds have their places in the mask.
  others.take_mask_positions = [this](std::span<const NodeId> positions) {
    if (carries(kInputId))
      input_ids_.append(bytes_of(IntegerIds(positions.begin(), positions.end())));
  };
  return others;
}

void SeedSpool::add_nodes(std::span<const NodeId> nodes) {
  query_[kNodes].append(bytes_of(nodes));
  size_ += nodes.size();
  if (!carries(kInputId)) return;
  const std::uint64_t numbered = input_ids_.size() / sizeof(std::int64_t);
  IntegerIds places(size_ - numbered);
  std::iota(places.begin(), places.end(), numbered);
  input_ids_.append(bytes_of(places));
}

void SeedSpool::add_links(std::span<const NodeId> sources, std::span<const NodeId> targets,
                          std::span<const float> labels) {
  if (options_.sampling.negatives > 0 && std::ranges::count(labels, 0) != 0) {
    reject(
        "{0} has links with the label 0, which {1} would give its own too.\nLeave out {1}, or "
        "count "
        "the labels from 1.",
        options_.list ? "the list" : options_.file.native(), option_name("negatives"));
  }
  const auto is_label = [](float label) { return label != 1; };
  if (options_.sampling.has_triplets() && !carries("label") &&
      std::ranges::any_of(labels, is_label)) {
    reject(
        "{} has labels, but triplets have none.\nLeave them out, or carry a column 'label' with "
        "{}.",
        options_.list ? "the list" : options_.file.native(),
        flag_or_member("--seed-columns", "columns"));
  }
  add_nodes(sources);
  query_[kTargets].append(bytes_of(targets));
  query_[kLabels].append(bytes_of(labels));
}

void SeedSpool::add_time(Time time) {
  append_value(query_[kTimes], times_->key_of(time, options_.sampling.strictly_before));
  has_fractional_times_ |= std::holds_alternative<double>(time);
  if (carries(kSeedTime)) append_value(given_times_, time);
}

void SeedSpool::copy_query_column(std::size_t column, SeedColumn& out) const {
  copy_spool(query_[column], out);
}

CarriedType SeedSpool::carried_type(std::size_t index) const {
  const std::string& name = options_.carried[index];
  if (name == kInputId) return {DType::kInt64};
  if (name != kSeedTime) return file_columns_[index].types.type();
  const std::optional<Time>& before = options_.sampling.before;
  const bool needs_floats = is_float(times_->dtype()) || has_fractional_times_ ||
                            (before && std::holds_alternative<double>(*before));
  return {needs_floats ? DType::kFloat64 : DType::kInt64};
}

void SeedSpool::copy_carried(std::size_t index, const SeedColumn& nodes, SeedColumn& out) const {
  const std::string& name = options_.carried[index];
  if (name == kSeedTime) return copy_seed_times(carried_type(index), nodes, out);
  if (name == kInputId && options_.has(kNodes)) return copy_spool(input_ids_, out);
  ColumnWriter writer{out};
  for (std::uint64_t place = 0; name == kInputId && place < size_; ++place) writer.add(place);
  file_columns_[index].fields.for_each_chunk([&, type = carried_type(index)](Bytes records) {
    while (!records.empty()) {
      FieldLength length = 0;
      std::memcpy(&length, records.data(), sizeof length);
      store_field({reinterpret_cast<const char*>(records.data() + sizeof length), length}, type,
                  writer.next_value());
      records = records.subspan(sizeof length + length);
    }
  });
  writer.flush();
}

void SeedSpool::copy_seed_times(CarriedType type, const SeedColumn& nodes, SeedColumn& out) const {
  ColumnWriter writer{out};
  const auto add = [&](auto time) {
    type.dtype == DType::kInt64 ? writer.add(static_cast<std::int64_t>(time))
                                : writer.add(static_cast<double>(time));
  };
  if (const std::optional<Time>& before = options_.sampling.before) {
    for (std::uint64_t i = 0; i < size_; ++i) std::visit(add, *before);
  } else if (options_.has(kTimes)) {
    given_times_.for_each_chunk([&](Bytes times) {
      for (const Time& time : values_in<Time>(times)) std::visit(add, time);
    });
  } else if (size_ > 0) {
    const store::Tensor& tensor = *times_->of(shard::Domain::kNodes, types_.nodes);
    const auto add_stored = [&]<class Value>(Value time, Row row) {
      convert(tensor.row.dtype, row, std::span{&time, 1});
      add(time);
    };
    SeedColumn::Reader reader;
    store::NodeFetch fetch;
    for (std::uint64_t first = 0; first < size_; first += io::kPieceIds) {
      fetch.start(*tensor.table, values_in<NodeId>(reader.range(nodes, first, io::kPieceIds)))
          .for_each([&](std::size_t, Row row) {
            is_float(tensor.row.dtype) ? add_stored(0.0, row) : add_stored(std::int64_t{0}, row);
          });
    }
  }
  writer.flush();
}

}  // namespace farhop::engine
