#include <arrow/array.h>
#include <arrow/config.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "farhop/core/fail.hpp"
#include "farhop/parquet/arrow_cells.hpp"

namespace farhop::parquet {
namespace {

using ::parquet::arrow::SchemaField;

// A batch has about this many values, however long its lists are.
constexpr std::int64_t kBatchValues = 1 << 16;
// Of each column, so that a row group is never whole in memory.
constexpr std::int64_t kBufferBytes = 64 << 10;

// The stored columns that make up a field.
void add_leaves(const SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const SchemaField& child : field.children) add_leaves(child, leaves);
}

class ArrowReader final : public Reader {
 public:
  explicit ArrowReader(std::filesystem::path path) : path_{std::move(path)} {
    // Arrow's own allocator keeps what is freed, which --memory couldn't count.
    arrow::MemoryPool* const pool = arrow::system_memory_pool();
    ::parquet::ReaderProperties storage{pool};
    storage.enable_buffered_stream();
    storage.set_buffer_size(kBufferBytes);
    storage.set_page_checksum_verification(true);
    ::parquet::ArrowReaderProperties decoding{/*use_threads=*/false};
    decoding.set_pre_buffer(false);
    // Spark's old timestamps would overflow as nanoseconds, from the year 2262 on.
    decoding.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    ::parquet::arrow::FileReaderBuilder builder;
    check([&] { return builder.OpenFile(path_, /*memory_map=*/false, storage); });
    file_ = *checked([&] { return builder.memory_pool(pool)->properties(decoding)->Build(); });
    footer_ = file_->parquet_reader()->metadata();
    for (const SchemaField& field : file_->manifest().schema_fields) add_columns(field, "");
    arrays_.resize(columns_.size());
  }

  const std::vector<Column>& columns() const override { return columns_; }
  std::uint64_t rows() const override { return footer_->num_rows(); }

  std::string metadata(const std::string& key) const override {
    const auto& pairs = footer_->key_value_metadata();
    return pairs ? pairs->Get(key).ValueOr("") : "";
  }

  void start(std::span<const std::size_t> columns) override {
    chosen_.assign(columns.begin(), columns.end());
    std::vector<int> leaves;
    for (const std::size_t column : columns) add_leaves(*fields_[column], leaves);
    std::vector<int> groups(file_->num_row_groups());
    std::iota(groups.begin(), groups.end(), 0);
    batches_ = *checked([&] {
      file_->set_batch_size(std::max<std::int64_t>(kBatchValues / values_in_row(leaves), 1));
      return file_->GetRecordBatchReader(groups, leaves);
    });
    rows_read_ = 0;
  }

  std::size_t next_batch() override {
    std::ranges::fill(arrays_, nullptr);
    const std::shared_ptr<arrow::RecordBatch> batch = *checked([&] { return batches_->Next(); });
    if (batch == nullptr) {
      if (rows_read_ != rows()) reject_file("it has another number of rows than its footer says");
      return 0;
    }
    std::size_t taken = 0;
    for (const auto& array : batch->columns()) take_arrays(array, taken);
    rows_read_ += batch->num_rows();
    return batch->num_rows();
  }

  void print(std::size_t column, std::size_t row, std::string& field) const override {
    field.clear();
    append_cell(*arrays_[column], static_cast<std::int64_t>(row), field);
  }

  bool integers(std::size_t column, std::vector<std::int64_t>& values) const override {
    return copy_integers(*arrays_[column], values);
  }

 private:
  [[noreturn]] void reject_file(std::string_view cause) const {
    cause = cause.substr(0, cause.find('\n'));
    reject("{} is Parquet that Arrow cannot read: {}.\nCopy or save it again.", path_,
           cause.substr(0, cause.find_last_not_of(". ") + 1));
  }

  // Arrow returns most faults, and throws some.
  template <class Call>
  std::invoke_result_t<Call> checked(Call call) const {
    try {
      auto result = call();
      if (result.ok()) return result;
      reject_file(arrow::ToStatus(result).message());
    } catch (const ::parquet::ParquetException& error) {
      reject_file(error.what());
    }
  }

  template <class Call>
  void check(Call call) const {
    std::ignore = checked(call);
  }

  void add_columns(const SchemaField& field, const std::string& prefix) {
    const std::string name = prefix + field.field->name();
    if (field.field->type()->id() == arrow::Type::STRUCT) {
      for (const SchemaField& member : field.children) add_columns(member, name + ".");
      return;
    }
    columns_.push_back(describe_column(name, *field.field->type()));
    fields_.push_back(&field);
  }

  void take_arrays(const std::shared_ptr<arrow::Array>& array, std::size_t& taken) {
    if (array->type_id() == arrow::Type::STRUCT) {
      const auto& record = static_cast<const arrow::StructArray&>(*array);
      const arrow::ArrayVector members = *checked([&] { return record.Flatten(); });
      for (const auto& member : members) take_arrays(member, taken);
      return;
    }
    // A damaged dictionary's codes may lie outside it. Text is checked by those who need UTF-8.
    if (array->type_id() == arrow::Type::DICTIONARY) check([&] { return array->ValidateFull(); });
    arrays_[chosen_.at(taken++)] = array;
  }

  // The mean, in the row group where that is largest.
  std::int64_t values_in_row(const std::vector<int>& leaves) const {
    std::int64_t most = 1;
    for (int index = 0; index < footer_->num_row_groups(); ++index) {
      const auto group = footer_->RowGroup(index);
      std::int64_t values = 0;
      for (const int leaf : leaves) {
        const std::int64_t count = group->ColumnChunk(leaf)->num_values();
        values += std::clamp<std::int64_t>(count / std::max<std::int64_t>(group->num_rows(), 1), 1,
                                           kBatchValues);
      }
      most = std::max(most, values);
    }
    return most;
  }

  std::filesystem::path path_;
  std::unique_ptr<::parquet::arrow::FileReader> file_;
  std::shared_ptr<::parquet::FileMetaData> footer_;
  std::vector<Column> columns_;
  std::vector<const SchemaField*> fields_;  // of each column
  std::vector<std::size_t> chosen_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  arrow::ArrayVector arrays_;  // the batch's, or null for a column that wasn't chosen
  std::uint64_t rows_read_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open(const std::filesystem::path& path) {
  return std::make_unique<ArrowReader>(path);
}

std::optional<std::string> arrow_version() { return arrow::GetBuildInfo().version_string; }

}  // namespace farhop::parquet
