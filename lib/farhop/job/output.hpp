// A job's result while it is being made. Each rank writes its batches to segments of its own under
// OUT.partial: HDF5 files that are committed by a rename, and never changed after it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "farhop/io/hdf5.hpp"
#include "farhop/io/publish.hpp"
#include "farhop/rma/cluster.hpp"

namespace farhop::job {

struct OutputOptions {
  io::Path path;
  bool overwrite = false;
};

// The group or dataset of a batch in its segment.
std::string batch_name(std::uint64_t batch);
std::uint64_t batch_named(const std::string& name);

class Output {
 public:
  enum Kind {
    kSegments,  // the result is the folder of segments
    kFile,      // the result is a file that is made from them
  };

  // Collective. Claims the output, and checks that every rank can write there.
  Output(rma::Cluster& cluster, const OutputOptions& options, Kind kind);

  // Has `fill` add one batch to this rank's segment. Any thread may call it.
  void write(std::uint64_t batch, const std::function<void(io::Hdf5Writer&)>& fill);
  // Collective. Commits what every rank has written.
  void commit();

  // These are for rank 0.
  std::vector<io::Path> segments() const;
  // Where a result of kind kFile is to be made.
  io::Path result() const { return staging_->result(); }
  void publish() { staging_->publish(); }

 private:
  struct Segment;

  rma::Cluster& cluster_;
  Kind kind_;
  io::Path work_folder_;
  io::Path segment_folder_;
  std::optional<io::Staging> staging_;
  std::mutex mutex_;
  std::shared_ptr<Segment> open_;
};

}  // namespace farhop::job
