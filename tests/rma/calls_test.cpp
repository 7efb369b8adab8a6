#include <algorithm>
#include <future>
#include <latch>
#include <thread>

#include "farhop/core/random.hpp"
#include "farhop/rma/calls.hpp"
#include "farhop/rma/probe.hpp"
#include "support/ranks.hpp"
#include "support/refusal.hpp"

using namespace farhop;
using namespace farhop::rma;
using namespace std::chrono_literals;
using test::cluster;

namespace {

constexpr Seconds kPatience = 60s;

Calls& calls() { return cluster().calls(); }
int next_rank() { return (cluster().rank() + 1) % cluster().size(); }

// Collective. A handler for the length of a test, on every rank.
class Served {
 public:
  Served(std::string name, Calls::Handler handler) : name_{std::move(name)} {
    calls().on(name_, std::move(handler));
    cluster().barrier();
  }
  ~Served() {
    cluster().barrier();
    calls().remove(name_);
  }

  std::vector<Answer> call(const std::vector<Call>& list, Seconds timeout = kPatience) const {
    return calls().call(name_, list, timeout);
  }
  Answer call(int rank, const std::string& request) const { return call({{rank, request}})[0]; }

 private:
  std::string name_;
};

std::string signed_by(int rank, const std::string& text) { return text + std::to_string(rank); }
std::string sign(const std::string& request) { return signed_by(cluster().rank(), request); }

void check_answer(const Answer& answer, Answer::Status status, const std::string& text) {
  CHECK(answer.status == status);
  CHECK(answer.text == text);
}

}  // namespace

TEST_CASE("answers come in the order of the calls, for several threads at once") {
  const Served served{"sign", sign};
  CHECK(served.call({}).empty());
  std::vector<std::jthread> callers;
  callers.reserve(3);
  for (int caller = 0; caller < 3; ++caller) {
    callers.emplace_back([&, caller] {
      Random random{make_key(cluster().rank(), caller)};
      std::vector<Call> list(100);
      for (Call& call : list) {
        call = {static_cast<int>(random.below(cluster().size())),
                std::to_string(random.below(1 << 30))};
      }
      const std::vector<Answer> answers = served.call(list);
      CHECK(answers.size() == list.size());
      for (std::size_t i = 0; i < answers.size(); ++i) {
        check_answer(answers[i], Answer::kDone, signed_by(list[i].rank, list[i].request));
      }
    });
  }
}

TEST_CASE("a call to this rank runs on the calling thread, whatever the timeout") {
  const Served served{"where", [caller = std::this_thread::get_id()](const std::string&) {
                        return std::this_thread::get_id() == caller ? "here" : "elsewhere";
                      }};
  check_answer(served.call({{cluster().rank(), ""}}, 0s)[0], Answer::kDone, "here");
  if (cluster().size() > 1) check_answer(served.call(next_rank(), ""), Answer::kDone, "elsewhere");
}

TEST_CASE("a handler's exception and a missing handler fail that call alone") {
  const Served served{"moody", [](const std::string& request) {
                        if (request == "throw") throw Error{sign("refused by ")};
                        if (request == "odd") throw 7;
                        return request;
                      }};
  for (const int rank : {cluster().rank(), next_rank()}) {
    const auto answers = served.call({{rank, "throw"}, {rank, "fine"}, {rank, "odd"}});
    check_answer(answers[0], Answer::kFailed, signed_by(rank, "refused by "));
    check_answer(answers[1], Answer::kDone, "fine");
    CHECK(answers[2].status == Answer::kFailed);
    check_answer(calls().call("absent", std::vector<Call>{{rank, ""}}, kPatience)[0],
                 Answer::kFailed, signed_by(rank, "rank ") + " has no handler named 'absent'");
  }
  test::check_refusal([&] { served.call(cluster().size(), ""); }, "there is no rank");
  test::check_refusal([&] { served.call(-1, ""); }, "there is no rank -1");
  test::check_refusal([&] { served.call({{0, ""}}, -1s); }, "timeout");
}

TEST_CASE("a call carries any bytes, from none to many megabytes") {
  const Served served{
      "reverse", [](const std::string& text) { return std::string{text.rbegin(), text.rend()}; }};
  Random random{make_key(cluster().rank())};
  for (const std::size_t size : {0, 1, 70'000, 9'000'001}) {
    std::string text(size, '\0');
    std::ranges::generate(text, [&] { return static_cast<char>(random.below(256)); });
    const Answer answer = served.call(next_rank(), text);
    CHECK(answer.status == Answer::kDone);
    CHECK(std::equal(text.rbegin(), text.rend(), answer.text.begin(), answer.text.end()));
  }
}

TEST_CASE("a handler may call on") {
  const Served served{"relay", [](const std::string& trail) {
                        if (trail.size() == 5) return trail;
                        const std::vector<Call> onward{{next_rank(), sign(trail)}};
                        return calls().call("relay", onward, kPatience)[0].text;
                      }};
  std::string expected;
  for (int step = 0; step < 5; ++step) expected = signed_by(step % cluster().size(), expected);
  check_answer(served.call(0, ""), Answer::kDone, expected);
}

TEST_CASE("of three ranks the slow one times out, and its late reply goes to no other call") {
  if (cluster().size() < 3) return;
  const int last = cluster().size() - 1;
  const int slow = last - 1;
  // The slow rank answers the first call only once it has the second, and the second only once the
  // caller has seen the first reply arrive.
  std::latch second_came{1};
  std::latch first_dropped{1};
  const Served served{"slow", [&](const std::string& request) {
                        if (request == "dropped") first_dropped.count_down();
                        if (request == "first" && cluster().rank() == slow) second_came.wait();
                        if (request == "second") {
                          second_came.count_down();
                          first_dropped.wait();
                        }
                        return sign(request);
                      }};
  if (!cluster().is_root()) return;

  const std::uint64_t late = calls().late_replies();
  const auto answers = served.call({{last - 2, "first"}, {slow, "first"}, {last, "first"}}, 1.5s);
  check_answer(answers[0], Answer::kDone, signed_by(last - 2, "first"));
  check_answer(answers[1], Answer::kTimedOut,
               signed_by(slow, "rank ") + " did not answer within 1.5 s");
  check_answer(answers[2], Answer::kDone, signed_by(last, "first"));

  auto second = std::async(std::launch::async, [&] { return served.call(slow, "second"); });
  while (calls().late_replies() == late && second.wait_for(1ms) == std::future_status::timeout) {
  }
  CHECK(calls().late_replies() == late + 1);
  served.call(slow, "dropped");
  check_answer(second.get(), Answer::kDone, signed_by(slow, "second"));
}

TEST_CASE("a rank is read, and answers other calls, while one of its handlers is stuck") {
  Probe probe{cluster()};
  std::latch entered{1};
  std::latch released{1};
  const Served served{"stuck", [&](const std::string& request) {
                        if (request == "stick") {
                          entered.count_down();
                          released.wait();
                        }
                        if (request == "is it stuck?") entered.wait();
                        if (request == "release") released.count_down();
                        return request;
                      }};
  if (!cluster().is_root() || cluster().size() == 1) return;

  const int owner = probe.partner().value_or(1);
  auto stuck = std::async(std::launch::async, [&] { return served.call(owner, "stick"); });
  CHECK(served.call(owner, "is it stuck?").status == Answer::kDone);
  for (const Gather gather : test::kBothGathers) {
    cluster().set_gather(gather);
    if (probe.partner()) CHECK_NOTHROW(probe.time_read(owner, 512, 8));
  }
  CHECK(stuck.wait_for(0s) == std::future_status::timeout);
  served.call(owner, "release");
  check_answer(stuck.get(), Answer::kDone, "stick");
}
