#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "farhop/rma/cluster.hpp"

namespace farhop::engine {

// The time in which something that lies in windows may be used: a cluster, a graph, an index or a
// model. Lifetimes nest, and one ends at the latest with the one around it. Handles share it, so
// that a late call gets an error and not freed memory.
class Lifetime {
 public:
  // `refusal` is the message for a use that comes too late.
  Lifetime(rma::Cluster& cluster, std::string refusal);
  Lifetime(std::shared_ptr<Lifetime> outer, std::string refusal);

  // Keeps the lifetime from ending during one call. Throws an Error if it has ended.
  class Use {
   public:
    explicit Use(Lifetime& lifetime);
    Use(const Use&) = delete;
    ~Use() { lifetime_.leave(); }

    rma::Cluster& cluster() const { return lifetime_.cluster_; }

   private:
    Lifetime& lifetime_;
  };

  // Collective. Runs `step`, whose windows then last until this lifetime or an outer one is closed.
  // If the step fails on all ranks, they are freed at once. Steps don't nest.
  void adopt(const std::function<void()>& step);
  // Collective. Ends the lifetime and frees its windows, unless it has ended already.
  void close();
  // On this rank alone: refuses new uses, and waits for those under way. It frees nothing.
  void end();
  bool has_ended() const;

 private:
  void enter();
  void leave();
  void free(const std::vector<std::uint32_t>& windows);

  rma::Cluster& cluster_;
  std::shared_ptr<Lifetime> outer_;
  std::string refusal_;
  // Ascending, with those of the lifetimes within. Only collective calls use it.
  std::vector<std::uint32_t> windows_;

  mutable std::mutex mutex_;
  std::condition_variable unused_;
  int uses_ = 0;
  bool ended_ = false;
};

// Collective. Refuses settings that differ between ranks, which would take them different ways.
void require_same(rma::Cluster& cluster, const std::string& settings);

}  // namespace farhop::engine
