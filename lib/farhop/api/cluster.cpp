#include "farhop/api/cluster.hpp"

#include <algorithm>
#include <cstdio>

#include "farhop/api/session.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/engine/meeting.hpp"
#include "farhop/rma/calls.hpp"
#include "farhop/rma/probe.hpp"

namespace farhop {
namespace {

using api::Use;

constexpr Seconds kShortestTimeout{0.1};

void configure(rma::Cluster& cluster, const ClusterOptions& options,
               std::optional<rma::Gather> gather) {
  const double timeout = options.timeout.count();
  engine::require_same(cluster, fmt::format("timeout {} s and gather {}", timeout,
                                            static_cast<int>(options.gather)));
  cluster.agree([&] {
    if (timeout >= kShortestTimeout.count()) return;
    reject("a timeout of {} s is too short. Give at least {} s.", timeout,
           kShortestTimeout.count());
  });
  cluster.set_timeout(timeout);
  if (options.gather != Gather::kAuto) {
    gather = options.gather == Gather::kGet ? rma::Gather::kGet : rma::Gather::kOwner;
  }
  rma::choose_gather(cluster, gather);
}

void print_warning(const std::string& line) {
  std::fputs(fmt::format("farhop: warning: {}\n", line).c_str(), stderr);
}

template <class Start>
std::shared_ptr<api::Session> start(const Start& how, const ClusterOptions& options,
                                    std::optional<rma::Gather> default_gather) {
  name_options_for_library();
  auto cluster = std::make_unique<rma::Cluster>(how);
  try {
    configure(*cluster, options, default_gather);
  } catch (const rma::Agreed&) {
    cluster->finish();
    throw;
  }
  return std::make_shared<api::Session>(std::move(cluster),
                                        options.warn ? options.warn : print_warning);
}

Reply::Status status_of(const rma::Answer& answer) {
  if (answer.status == rma::Answer::kDone) return Reply::Status::kDone;
  return answer.status == rma::Answer::kFailed ? Reply::Status::kFailed : Reply::Status::kTimedOut;
}

}  // namespace

Cluster::Cluster(int /*argc*/, char** /*argv*/, const ClusterOptions& options)
    : state_{start(options.start_timeout.count(), options, std::nullopt)} {}

// A get is answered inside the application's own MPI calls. A gather would wait for their lock.
Cluster::Cluster(const Communicator& communicator, const ClusterOptions& options)
    : state_{start(communicator, options, rma::Gather::kGet)} {}

Cluster::~Cluster() { state_->abandon(); }

void Cluster::finish() { state_->finish(); }
int Cluster::rank() const { return state_->rank(); }
int Cluster::size() const { return state_->size(); }
void Cluster::barrier() { engine::meet(Use{*state_->lifetime()}.cluster(), "a barrier"); }

int Cluster::local_rank() const {
  const Use use{*state_->lifetime()};
  const std::vector<int>& ranks = use.cluster().host().ranks;
  return static_cast<int>(std::ranges::find(ranks, rank()) - ranks.begin());
}

std::vector<std::string> Cluster::all_gather(const std::string& text) {
  const Use use{*state_->lifetime()};
  engine::meet(use.cluster(), "an exchange, as in opening a graph");
  return use.cluster().all_gather(text);
}

void Cluster::abort(const std::string& message, int status) const {
  state_->abort(message, status);
}

void Cluster::on(const std::string& name, Handler handler) {
  const Use use{*state_->lifetime()};
  rma::Cluster& cluster = use.cluster();
  engine::require_same(cluster, fmt::format("the handler '{}'", name));
  cluster.agree([&] { cluster.calls().on(name, std::move(handler)); });
}

std::vector<Reply> Cluster::call(const std::string& name, std::vector<Call> calls,
                                 Seconds timeout) const {
  const Use use{*state_->lifetime()};
  std::vector<rma::Call> sent;
  sent.reserve(calls.size());
  for (Call& call : calls) sent.push_back({call.rank, std::move(call.request)});
  std::vector<Reply> replies;
  for (rma::Answer& answer : use.cluster().calls().call(name, sent, timeout)) {
    replies.push_back({status_of(answer), std::move(answer.text)});
  }
  return replies;
}

}  // namespace farhop
