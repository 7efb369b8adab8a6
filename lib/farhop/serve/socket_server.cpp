#include "farhop/serve/socket_server.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <future>
#include <thread>

#include "farhop/core/fail.hpp"

namespace farhop::serve {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

io::Descriptor made(int number) {
  if (number < 0) fail("cannot set up a socket: {}.", io::errno_text());
  return io::Descriptor{number};
}

io::Descriptor new_socket() {
  return made(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

// `call` is bind or connect.
template <class Call>
bool at_path(Call call, const io::Descriptor& socket, const io::Path& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.native().copy(address.sun_path, sizeof address.sun_path - 1);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace

void SocketServer::check(const io::Path& path) {
  constexpr std::size_t kLongestPath = sizeof(sockaddr_un::sun_path) - 1;
  if (path.native().size() > kLongestPath) {
    reject("{} is too long for a socket. Use a path of at most {} bytes, such as a relative one.",
           path, kLongestPath);
  }
  const fs::file_status status = fs::symlink_status(path);
  if (!fs::exists(status)) {
    io::File::temporary(fs::absolute(path).parent_path());
  } else if (!fs::is_socket(status)) {
    reject("{} exists and is not a socket. Remove it, or give --socket another path.", path);
  } else if (const io::Descriptor probe = new_socket();
             at_path(connect, probe, path) || errno != ECONNREFUSED) {
    reject("{} is in use. Stop its server, or give --socket another path.", path);
  }
}

SocketServer::SocketServer(io::Path path)
    : path_{std::move(path)},
      listener_{new_socket()},
      epoll_{made(epoll_create1(EPOLL_CLOEXEC))},
      ending_{made(eventfd(0, EFD_CLOEXEC))},
      bell_{made(eventfd(0, EFD_CLOEXEC))} {
  check(path_);
  fs::remove(path_);
  epoll_event event{.events = EPOLLIN, .data = {.ptr = nullptr}};
  epoll_event ring{.events = EPOLLIN | EPOLLET, .data = {.ptr = &bell_}};
  // Linux gives the file the socket's mode, so it is never open to others.
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, ending_.get(), &event) != 0 ||
      epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, bell_.get(), &ring) != 0 ||
      fchmod(listener_.get(), S_IRUSR | S_IWUSR) != 0 || !at_path(bind, listener_, path_) ||
      listen(listener_.get(), SOMAXCONN) != 0) {
    fail("cannot listen on {}: {}. Put the socket on a local file system.", path_,
         io::errno_text());
  }
}

SocketServer::~SocketServer() { stop_listening(); }

void SocketServer::stop_listening() {
  if (!listener_.is_open()) return;
  unlink(path_.c_str());
  listener_ = io::Descriptor{};
}

void SocketServer::serve(Service& service, rma::Cluster& cluster, int threads) {
  engine::SharedStage shared{threads};
  std::vector<std::future<void>> workers;
  const auto work_or_stop = [&] {
    try {
      work(service, shared, threads > 1 && service.inference() != nullptr);
    } catch (...) {
      cluster.request_stop();
      throw;
    }
  };
  try {
    for (int i = 0; i < threads; ++i)
      workers.push_back(std::async(std::launch::async, work_or_stop));
    accept_clients(cluster);
    let_clients_finish();
  } catch (...) {
    eventfd_write(ending_.get(), 1);
    throw;
  }
  eventfd_write(ending_.get(), 1);
  for (std::future<void>& worker : workers) worker.get();
  const Stopwatch finishing;
  for (Client& client : clients_) client.conversation.finish_reply(client.socket.get(), finishing);
  clients_.clear();
}

void SocketServer::accept_clients(const rma::Cluster& cluster) {
  while (!cluster.stop_requested()) {
    pollfd waiting{listener_.get(), POLLIN};
    if (poll(&waiting, 1, kStopCheckPeriod.count()) > 0 && !accept_waiting()) {
      std::this_thread::sleep_for(kStopCheckPeriod);
    }
  }
  accept_waiting();
  stop_listening();
}

bool SocketServer::accept_waiting() {
  while (client_count() < kMostClients) {
    io::Descriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
    if (!socket.is_open()) return errno == EAGAIN;
    const std::scoped_lock lock{mutex_};
    clients_.push_back({std::move(socket)});
    if (!watch(clients_.back(), EPOLL_CTL_ADD)) clients_.pop_back();
  }
  return false;
}

void SocketServer::let_clients_finish() {
  {
    // What has arrived can still be read, and after it comes the end.
    const std::scoped_lock lock{mutex_};
    for (const Client& client : clients_) shutdown(client.socket.get(), SHUT_RD);
  }
  for (const Stopwatch watch; client_count() > 0 && watch.seconds() < kStopGrace.count();) {
    std::this_thread::sleep_for(1ms);
  }
}

// A client often asks again at once, and waking a core that has gone to sleep costs as much as a
// small request. So a worker looks for a moment, for an event or a stage to help with, before it
// sleeps.
epoll_event SocketServer::next_event(Responder& responder) {
  constexpr auto kLooking = 300us;
  for (epoll_event event{};;) {
    int found = 0;
    ++looking_;
    for (auto end = Clock::now() + kLooking; found != 1 && Clock::now() < end;) {
      if (responder.help()) end = Clock::now() + kLooking;
      found = epoll_wait(epoll_.get(), &event, 1, 0);
      if (found != 1) std::this_thread::yield();
    }
    --looking_;
    if (found != 1) found = epoll_wait(epoll_.get(), &event, 1, -1);
    if (found == 1 && event.data.ptr != &bell_) return event;
  }
}

void SocketServer::work(Service& service, engine::SharedStage& shared, bool wants_help) {
  Responder responder{service, &shared};
  for (;;) {
    const epoll_event event = next_event(responder);
    auto* const client = static_cast<Client*>(event.data.ptr);
    if (client == nullptr) return;
    if (wants_help && looking_ == 0) eventfd_write(bell_.get(), 1);
    Conversation& conversation = client->conversation;
    const int socket = client->socket.get();
    if (conversation.read_from(socket, (event.events & EPOLLOUT) != 0) &&
        conversation.reply_to(socket, responder) && !conversation.is_over() &&
        watch(*client, EPOLL_CTL_MOD)) {
      continue;
    }
    const std::scoped_lock lock{mutex_};
    clients_.remove_if([client](const Client& other) { return &other == client; });
  }
}

// One worker gets the client's next event, and has it to itself until it calls this again.
bool SocketServer::watch(Client& client, int operation) const {
  epoll_event event{.events = EPOLLONESHOT, .data = {.ptr = &client}};
  if (client.conversation.wants_to_read()) event.events |= EPOLLIN;
  if (client.conversation.wants_to_write()) event.events |= EPOLLOUT;
  return epoll_ctl(epoll_.get(), operation, client.socket.get(), &event) == 0;
}

std::size_t SocketServer::client_count() {
  const std::scoped_lock lock{mutex_};
  return clients_.size();
}

}  // namespace farhop::serve
