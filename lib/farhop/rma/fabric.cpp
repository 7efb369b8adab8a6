#include "farhop/rma/fabric.hpp"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"

namespace farhop::rma {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code absent;
  return {fs::directory_iterator{folder, absent}, fs::directory_iterator{}};
}

std::vector<fs::path> device_folders() {
  std::vector<fs::path> folders = entries_of("/sys/class/infiniband");
  // Slingshot's cards are the only ones in wide use that have no verbs driver.
  std::ranges::move(entries_of("/sys/class/cxi"), std::back_inserter(folders));
  return folders;
}

bool is_down(const fs::path& port) {
  std::string state;
  std::getline(std::ifstream{port / "state"}, state);
  return state.ends_with("DOWN");
}

bool may_lock_any_amount() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  syscall(SYS_capget, &header, sets.data());
  return (sets[0].effective & CAP_TO_MASK(CAP_IPC_LOCK)) != 0;
}

}  // namespace

std::vector<std::string> rdma_devices() {
  std::vector<std::string> names;
  for (const fs::path& device : device_folders()) names.push_back(device.filename());
  std::ranges::sort(names);
  return names;
}

bool has_live_rdma_device() {
  return std::ranges::any_of(device_folders(), [](const fs::path& device) {
    const std::vector<fs::path> ports = entries_of(device / "ports");
    return ports.empty() || !std::ranges::all_of(ports, is_down);
  });
}

bool uses_rdma_device() {
  return std::ranges::any_of(entries_of("/proc/self/fd"), [](const fs::path& descriptor) {
    std::error_code closed;
    const std::string file = fs::read_symlink(descriptor, closed);
    return std::ranges::any_of(
        std::array{"/dev/infiniband/uverbs", "/dev/hfi1", "/dev/cxi"},
        [&](const char* device) { return file.find(device) != std::string::npos; });
  });
}

std::optional<std::uint64_t> locked_memory_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  if (limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

void raise_locked_memory_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_MEMLOCK, &limit);
}

std::string locked_memory_advice(std::uint64_t bytes, std::uint64_t limit) {
  return fmt::format(
      "the limit on locked memory (memlock, ulimit -l) is {}, and over RDMA a rank pins {}.\nHave "
      "the hard limit made unlimited: in limits.conf, with LimitMEMLOCK=infinity for slurmd, or "
      "with docker run --ulimit memlock=-1.",
      format_bytes(limit), format_bytes(bytes));
}

void require_locked_memory(std::uint64_t bytes) {
  const auto limit = locked_memory_limit();
  if (!limit || bytes <= *limit || may_lock_any_amount() || !uses_rdma_device()) return;
  fail("{}", locked_memory_advice(bytes, *limit));
}

}  // namespace farhop::rma
