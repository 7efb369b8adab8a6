#include "farhop/job/lock_check.hpp"

#include <algorithm>
#include <optional>

#include "farhop/io/publish.hpp"

namespace farhop::job {

LockCheck check_locks(rma::Cluster& cluster, const io::Path& folder) {
  enum Finding { kRefused, kGranted, kUnseen };
  std::optional<io::File> held;
  cluster.agree_on_root([&] {
    held = io::File::create(io::staged_name(folder / "farhop.lock"));
    held->lock();
  });
  const io::Path path = folder / cluster.broadcast(held ? held->path().filename().string() : "");
  Finding own = kUnseen;
  std::error_code ignored;
  const auto clean_up = [&] {
    held.reset();
    if (cluster.is_root()) std::filesystem::remove(path, ignored);
  };
  try {
    cluster.agree([&] {
      if (!std::filesystem::exists(path, ignored)) return;
      own = io::File::update(path).try_lock() ? kGranted : kRefused;
    });
  } catch (...) {
    clean_up();
    throw;
  }
  const std::vector<Finding> findings = cluster.all_gather_values(own);
  clean_up();

  LockCheck check;
  for (const rma::Host& host : cluster.hosts()) {
    const auto any = [&](Finding finding) {
      return std::ranges::any_of(host.ranks, [&](int rank) { return findings[rank] == finding; });
    };
    if (any(kUnseen)) check.not_sharing.push_back(host.name);
    if (any(kGranted)) check.not_locked.push_back(host.name);
  }
  return check;
}

}  // namespace farhop::job
