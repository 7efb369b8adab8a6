#pragma once

#include <chrono>
#include <string>

#include "farhop/serve/responder.hpp"

namespace farhop::serve {

inline constexpr std::size_t kLongestLine = 16 << 20;
// How often a waiting loop looks whether the job is stopping.
inline constexpr std::chrono::milliseconds kStopCheckPeriod{50};
// Once it is, requests that have arrived get this long. mpirun kills a second after its SIGTERM.
inline constexpr Seconds kStopGrace{0.5};

// One client's requests and replies, over descriptors that never block. It holds one reply at most,
// and while that waits to be taken reads ahead by the longest line at most.
class Conversation {
 public:
  bool wants_to_read() const;
  // Also if it only has a request to answer.
  bool wants_to_write() const { return is_sending() || has_request(); }
  bool is_over() const { return input_ended_ && !wants_to_write(); }

  // These two return false, and set errno, if the descriptor has failed.
  bool read_from(int descriptor, bool can_write);
  // Answers one request, unless the last reply is still unsent, and sends what it can.
  bool reply_to(int descriptor, Responder& responder);
  // At a stop: sends the rest of the reply in hand, for as long as the client takes it, up to
  // kStopGrace on the watch.
  void finish_reply(int descriptor, const Stopwatch& watch);

 private:
  bool is_sending() const { return sent_ < reply_.size(); }
  bool has_request() const { return line_end_ != std::string::npos; }
  bool send_to(int descriptor);
  void find_line(std::size_t from);
  void answer_line(Responder& responder);

  std::string input_;
  std::size_t line_start_ = 0;
  std::size_t line_end_ = std::string::npos;
  bool overlong_ = false;  // the start of this line has been dropped
  bool input_ended_ = false;
  std::string reply_;
  std::size_t sent_ = 0;
};

}  // namespace farhop::serve
