// Private.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace farhop::api {

// Workers that one thread uses at a time, kept between calls for the sake of their buffers.
template <class Worker>
class Pool {
 public:
  // Calls `use` with an idle worker, or else one made from `source`. One that throws is dropped.
  template <class Source, class Use>
  auto with(const Source& source, Use use) {
    std::unique_ptr<Worker> worker = take();
    if (!worker) worker = std::make_unique<Worker>(source);
    auto result = use(*worker);
    const std::scoped_lock lock{mutex_};
    idle_.push_back(std::move(worker));
    return result;
  }

 private:
  std::unique_ptr<Worker> take() {
    const std::scoped_lock lock{mutex_};
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Worker> worker = std::move(idle_.back());
    idle_.pop_back();
    return worker;
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
};

}  // namespace farhop::api
