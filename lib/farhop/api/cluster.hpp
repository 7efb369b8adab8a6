#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace farhop {

namespace api {
struct Access;
class Session;
}  // namespace api

struct Communicator;  // in farhop/rma/own_mpi.hpp

// How scattered rows come from another host.
enum class Gather {
  kAuto,   // whichever a probe finds faster, but kGet on an application's own communicator
  kGet,    // one-sided gets
  kOwner,  // the owner's progress thread packs them into a reply
};

// The same on every rank.
struct ClusterOptions {
  // A rank whose progress thread is silent for this long is named, and the job ends.
  std::chrono::duration<double> timeout{60};
  Gather gather = Gather::kAuto;
  // Is told when a result may be wrong, by the thread that finds out. Default: to standard error.
  std::function<void(const std::string&)> warn = {};
  // Where farhop starts MPI, the job ends if a rank has not done so this long after another.
  std::chrono::duration<double> start_timeout{600};
};

struct Call {
  int rank = 0;
  std::string request;  // any bytes, up to 1 GiB
};

struct Reply {
  enum class Status { kDone, kFailed, kTimedOut };

  Status status = Status::kTimedOut;
  std::string text;  // what the handler returned, or else what went wrong

  bool ok() const { return status == Status::kDone; }
};

// The ranks of a job, and the thread that keeps this one readable while it does other things.
// Objects made from it may outlive it: once it has finished or is gone, they throw Error.
class Cluster {
 public:
  using Handler = std::function<std::string(const std::string& request)>;

  // Collective. Starts MPI, which a process can do once. The arguments are left as they are.
  Cluster(int argc, char** argv, const ClusterOptions& options = {});
  // Collective over the communicator, in an application that has started MPI itself.
  explicit Cluster(const Communicator& communicator, const ClusterOptions& options = {});
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  // Without finish(), as when an exception passes, this rank leaves without waiting for the others.
  // The job then ends, when this process exits or else after the timeout.
  ~Cluster();

  // Collective. This rank stays readable, and answers calls, until all ranks have come here. Then
  // the stores are freed, and MPI is finalised if farhop started it. A second call does nothing.
  void finish();

  int rank() const;
  int size() const;
  // Its place among the ranks of its host.
  int local_rank() const;
  // Collective.
  void barrier();
  // Collective. Gives every rank's text, in the order of the ranks.
  std::vector<std::string> all_gather(const std::string& text);
  // Prints the message, and ends every rank at once with that exit status.
  [[noreturn]] void abort(const std::string& message, int status = 1) const;

  // Collective, so that no call can arrive before its handler. Sets or replaces the handler of a
  // name. Handlers run on threads of their own, up to 32 at once, until finish() returns or the
  // cluster is destroyed, so capture by value. They may make any call that is not collective.
  void on(const std::string& name, Handler handler);
  // Sends all the calls at once, and returns their replies in the same order. A reply that comes
  // after the timeout is dropped. A call to this rank runs on this thread, with no time limit.
  std::vector<Reply> call(const std::string& name, std::vector<Call> calls,
                          std::chrono::duration<double> timeout) const;

 private:
  friend api::Access;
  std::shared_ptr<api::Session> state_;
};

}  // namespace farhop
