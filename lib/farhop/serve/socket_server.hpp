#pragma once

#include <sys/epoll.h>

#include <atomic>
#include <list>
#include <mutex>

#include "farhop/io/descriptor.hpp"
#include "farhop/io/file.hpp"
#include "farhop/serve/conversation.hpp"

namespace farhop::serve {

// Serves the clients of a Unix socket. The workers wait on one epoll set, and the one that is woken
// for a client reads, answers one request and replies, so nothing is handed between threads. The
// client then queues up behind the others that are ready. Idle workers help with its model's
// stages.
class SocketServer {
 public:
  // Later ones wait to be accepted. This leaves descriptors for MPI under the usual limit of 1024.
  static constexpr std::size_t kMostClients = 512;

  // Refuses a path that holds anything but a socket that nobody listens on, and touches nothing.
  static void check(const io::Path& path);

  // Listens, for this user alone.
  explicit SocketServer(io::Path path);
  SocketServer(const SocketServer&) = delete;
  ~SocketServer();

  // Returns once the job is stopping.
  void serve(Service& service, rma::Cluster& cluster, int threads);

 private:
  struct Client {
    io::Descriptor socket;
    Conversation conversation;
  };

  void accept_clients(const rma::Cluster& cluster);
  // False if some must go on waiting, for lack of room.
  bool accept_waiting();
  void let_clients_finish();
  void stop_listening();
  void work(Service& service, engine::SharedStage& shared, bool wants_help);
  epoll_event next_event(Responder& responder);
  bool watch(Client& client, int operation) const;
  std::size_t client_count();

  io::Path path_;
  io::Descriptor listener_;
  io::Descriptor epoll_;
  io::Descriptor ending_;  // an event that sends every worker home
  io::Descriptor bell_;    // and one that wakes one of them, to help
  std::atomic<int> looking_ = 0;
  std::mutex mutex_;
  std::list<Client> clients_;
};

}  // namespace farhop::serve
