#pragma once

#include "farhop/io/descriptor.hpp"
#include "farhop/io/file.hpp"
#include "farhop/serve/service.hpp"

namespace farhop::serve {

struct StreamPaths {
  io::Path requests;
  io::Path replies;
};

// Serves one stream of requests. Each end is a file or a FIFO.
class StreamServer {
 public:
  // Refuses paths that could not be served, and touches nothing.
  static void check(const StreamPaths& paths, bool overwrite);

  // Never waits for a FIFO's other end.
  explicit StreamServer(StreamPaths paths);
  // Returns once the stream has ended, its reader has left, or the job is stopping.
  void serve(Service& service, const rma::Cluster& cluster) &&;

 private:
  void open_replies();

  StreamPaths paths_;
  io::Descriptor requests_;
  io::Descriptor replies_;
};

}  // namespace farhop::serve
