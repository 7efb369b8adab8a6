#include "farhop/api/session.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/rma/application.hpp"

namespace farhop::api {

Session::Session(std::unique_ptr<rma::Cluster> cluster, Notify warn)
    : cluster_{std::move(cluster)},
      rank_{cluster_->rank()},
      size_{cluster_->size()},
      warn_{std::move(warn)} {}

Session::Use::Use(Session& session) : session_{session} {
  rma::refuse_under_mpi_lock();
  const std::scoped_lock lock{session.mutex_};
  if (session.closed_) {
    fail("the cluster has finished or is gone, and its data with it. Call finish() last.");
  }
  ++session.uses_;
}

Session::Use::~Use() {
  const std::scoped_lock lock{session_.mutex_};
  if (--session_.uses_ == 0) session_.unused_.notify_all();
}

void Session::finish() {
  if (!cluster_) return;
  // Until all ranks are here, this one's handlers have calls to answer and need the stores.
  Use{*this}.cluster().barrier();
  close();
  std::exchange(cluster_, nullptr)->finish();
}

void Session::abandon() {
  close();
  cluster_.reset();
}

void Session::close() {
  std::unique_lock lock{mutex_};
  closed_ = true;
  unused_.wait(lock, [this] { return uses_ == 0; });
}

void require_same(rma::Cluster& cluster, const std::string& settings) {
  const std::string first = cluster.broadcast(settings);
  cluster.agree([&] {
    if (settings == first) return;
    reject("rank {} has {}, but rank 0 has {}. Give a collective call the same on every rank.",
           cluster.rank(), settings, first);
  });
}

}  // namespace farhop::api
