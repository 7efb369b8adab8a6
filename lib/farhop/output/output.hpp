// A job's result while it is being made. Each rank writes its batches to segments of its own under
// OUT.partial: HDF5 files that are committed by a rename, and never changed after it.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "farhop/engine/seeds.hpp"
#include "farhop/output/saved_work.hpp"

namespace farhop::output {

class Output {
 public:
  enum Kind {
    kSegments,  // the result is the folder of segments
    kFile,      // the result is a file that is made from them
  };
  using Attributes = std::map<std::string, std::string>;

  // Collective. Claims the output, and checks that every rank can write there.
  Output(rma::Cluster& cluster, const OutputOptions& options, Kind kind, const Identity& identity);

  // Whether --resume has found the result whole.
  bool is_finished() const { return finished_; }
  // The same for every run of this job, whatever its seeds.
  std::uint32_t job_id() const { return job_id_; }
  // Collective. Finds which of the batches are saved already, and drops damaged segments. Every
  // segment gets the attributes.
  void begin(const engine::Seeds& seeds, std::uint64_t batches, Attributes attributes = {});
  bool has(std::uint64_t batch) const { return (saved_batches_[batch / 8] >> batch % 8 & 1) != 0; }
  const WorkFolders& folders() const { return folders_; }
  double checkpoint_seconds() const { return checkpoint_seconds_; }

  // Has `fill` add one batch to this rank's segment. Any thread may call it.
  void write(std::uint64_t batch, const std::function<void(SegmentFile&)>& fill);
  // Collective. Commits what every rank has written.
  void commit();

  // These are for rank 0.
  const SavedWork& work() const { return *work_; }
  std::vector<io::Path> segments() const { return segments_in(folders_.segments()); }
  // Where a result of kind kFile is to be made.
  io::Path result() const { return work_->staging().result(); }
  void publish() { work_->publish(); }

 private:
  struct Segment;

  // Collective. The ranks share the reading.
  void drop_damaged_segments();
  std::shared_ptr<Segment> enter_segment(std::uint64_t batch);
  // Returns whether the caller was the last writer of a segment that is due.
  bool leave_segment(const std::shared_ptr<Segment>& segment);
  void commit(Segment& segment);

  rma::Cluster& cluster_;
  Kind kind_;
  double checkpoint_seconds_;
  std::uint32_t job_id_;
  std::optional<SavedWork> work_;
  bool finished_ = false;
  WorkFolders folders_;
  Attributes attributes_;
  std::vector<std::uint8_t> saved_batches_;  // a bit for each
  // How many segments this rank has committed. Rank 0 adds those that were there at the start.
  std::atomic<std::uint64_t> segment_count_ = 0;
  std::mutex mutex_;
  std::shared_ptr<Segment> open_;
};

}  // namespace farhop::output
