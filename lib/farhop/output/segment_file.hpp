// A segment is an HDF5 file with some of a job's batches.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "farhop/io/file_sum.hpp"
#include "farhop/io/hdf5.hpp"

namespace farhop::output {

// The group or dataset of a batch in its segment.
std::string batch_name(std::uint64_t batch);
std::uint64_t batch_named(const std::string& name);

// No other segment has the same first batch.
std::string segment_name(std::uint64_t first_batch);
bool is_segment(const io::Path& path);
std::vector<io::Path> segments_in(const io::Path& folder);
std::vector<std::uint64_t> batches_in(const io::Path& segment);

// Writes a segment, and sums it on the way. Threads may share one.
class SegmentFile {
 public:
  explicit SegmentFile(const io::Path& path) : hdf5_{path}, summer_{hdf5_.file()} {}

  // For attributes and text.
  io::Hdf5Writer& hdf5() { return hdf5_; }
  // Makes a dataset, whose values the caller appends.
  io::FileSummer::Stream add(const std::string& name, DType type,
                             std::span<const std::uint64_t> shape) {
    return {summer_, hdf5_.reserve(name, type, shape)};
  }
  io::FileSum close();

 private:
  io::Hdf5Writer hdf5_;
  io::FileSummer summer_;
};

// A saved file's size and checksum are kept as one line in a file of their own. The line also names
// the file and its job, so that a whole file in the wrong place is noticed too.
struct SumFile {
  io::Path path;
  std::uint64_t job = 0;  // the key of its identity
  std::string subject;    // the saved file

  void write(const io::FileSum& sum) const;
  // Nothing if the file is missing, or is about anything else.
  std::optional<io::FileSum> read() const;
};

}  // namespace farhop::output
