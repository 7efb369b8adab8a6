// Private. A cluster as its handles share it, which knows whether it may still be used.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>

#include "farhop/core/text.hpp"
#include "farhop/rma/cluster.hpp"

namespace farhop::api {

class Session {
 public:
  Session(std::unique_ptr<rma::Cluster> cluster, Notify warn);

  // Keeps the cluster and its windows in place for one call. Throws if they are gone.
  class Use {
   public:
    explicit Use(Session& session);
    Use(const Use&) = delete;
    ~Use();

    rma::Cluster& cluster() const { return *session_.cluster_; }

   private:
    Session& session_;
  };

  int rank() const { return rank_; }
  int size() const { return size_; }
  const Notify& warn() const { return warn_; }
  // Collective.
  void finish();
  // Leaves alone.
  void abandon();

 private:
  // Refuses new uses, and waits for those under way.
  void close();

  std::unique_ptr<rma::Cluster> cluster_;
  int rank_;
  int size_;
  Notify warn_;

  std::mutex mutex_;
  std::condition_variable unused_;
  int uses_ = 0;
  bool closed_ = false;
};

// Collective. Refuses settings that differ between ranks, which would take them different ways.
void require_same(rma::Cluster& cluster, const std::string& settings);

}  // namespace farhop::api
