#include "farhop/serve/conversation.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

namespace farhop::serve {
namespace {

constexpr std::size_t kReadBytes = 64 << 10;

bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

bool Conversation::wants_to_read() const {
  return !input_ended_ && (!has_request() || input_.size() - line_start_ < kLongestLine);
}

bool Conversation::read_from(int descriptor, bool can_write) {
  // Reading ahead is only for a client that sends many requests before it takes the first reply.
  if (!wants_to_read() || (has_request() && can_write)) return true;
  std::array<char, kReadBytes> block;
  const ssize_t count = read(descriptor, block.data(), block.size());
  if (count < 0) return would_block();

  if (line_start_ >= input_.size() / 2) {
    input_.erase(0, line_start_);
    if (has_request()) line_end_ -= line_start_;
    line_start_ = 0;
    if (input_.empty()) input_.shrink_to_fit();
  }
  const std::size_t old_size = input_.size();
  input_.append(block.data(), count);
  input_ended_ = count == 0;
  if (input_ended_ && (overlong_ || line_start_ < old_size)) input_ += '\n';
  if (!has_request()) find_line(old_size);
  return true;
}

void Conversation::find_line(std::size_t from) {
  line_end_ = input_.find('\n', from);
  if (std::min(line_end_, input_.size()) - line_start_ > kLongestLine) overlong_ = true;
  if (overlong_ && !has_request()) line_start_ = input_.size();
}

void Conversation::answer_line(Responder& responder) {
  const auto line = std::string_view{input_}.substr(line_start_, line_end_ - line_start_);
  if (std::exchange(overlong_, false)) {
    reply_ = responder.refuse(
        fmt::format("the line is longer than {}. Split the request", format_bytes(kLongestLine)));
  } else if (line.find_first_not_of(" \t\r") != std::string_view::npos) {
    reply_ = responder.answer(line);
  }
  line_start_ = line_end_ + 1;
  find_line(line_start_);
}

bool Conversation::reply_to(int descriptor, Responder& responder) {
  if (!is_sending() && has_request()) answer_line(responder);
  return send_to(descriptor);
}

void Conversation::finish_reply(int descriptor, const Stopwatch& watch) {
  pollfd room{descriptor, POLLOUT};
  while (is_sending() && watch.seconds() < kStopGrace.count() &&
         poll(&room, 1, 2 * kStopCheckPeriod.count()) > 0 && send_to(descriptor)) {
  }
}

bool Conversation::send_to(int descriptor) {
  if (!is_sending() || descriptor < 0) return true;
  const ssize_t count = write(descriptor, reply_.data() + sent_, reply_.size() - sent_);
  if (count < 0) return would_block();
  sent_ += count;
  if (!is_sending()) {
    std::string{}.swap(reply_);
    sent_ = 0;
  }
  return true;
}

}  // namespace farhop::serve
