#pragma once

#include "farhop/core/clock.hpp"
#include "farhop/job/saved_work.hpp"
#include "farhop/store/shards.hpp"

namespace farhop::job {

// The rows of the last pass of exact inference that was saved: a folder `pass-N` with a file for
// each part, so that any number of ranks can read it. A file is the part's rows and their checksum.
// A SumFile beside it tells it from the same part of another pass or job.
class SavedPasses {
 public:
  SavedPasses(rma::Cluster& cluster, WorkFolders folders, double period_seconds);

  // Collective, all of these. Passes count from 1, and the first returns 0 if none is saved.
  std::size_t last() const;
  bool is_due() const;
  void read(std::size_t pass, const store::Shards& shards, const store::Table& rows) const;
  void write(std::size_t pass, const store::Shards& shards, const store::Table& rows);

 private:
  SumFile sum_file(const io::Path& folder, std::size_t pass, std::size_t part) const;

  rma::Cluster& cluster_;
  WorkFolders folders_;
  io::Path folder_;
  double period_seconds_;
  Stopwatch unsaved_;
};

}  // namespace farhop::job
