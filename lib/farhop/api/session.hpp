// Private. A cluster as its handles share it.
#pragma once

#include <memory>

#include "farhop/core/text.hpp"
#include "farhop/engine/lifetime.hpp"

namespace farhop::api {

using Use = engine::Lifetime::Use;

class Session {
 public:
  Session(std::unique_ptr<rma::Cluster> cluster, Notify warn);

  // The cluster is reached through a Use of this.
  const std::shared_ptr<engine::Lifetime>& lifetime() const { return lifetime_; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  const Notify& warn() const { return warn_; }
  // Collective.
  void finish();
  // Leaves without the other ranks.
  void abandon();
  [[noreturn]] void abort(const std::string& message, int status) const;

 private:
  std::unique_ptr<rma::Cluster> cluster_;
  std::shared_ptr<engine::Lifetime> lifetime_;
  int rank_;
  int size_;
  Notify warn_;
};

}  // namespace farhop::api
