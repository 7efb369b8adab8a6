#include "farhop/core/free_memory.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <string>

namespace farhop {
namespace {

using Path = std::filesystem::path;

struct CgroupVersion {
  std::string_view mark;  // in the process's line of /proc/self/cgroup, before its path
  const char* root;
  const char* limit_file;
  // The lines of memory.stat that count what the kernel can't drop, as it can the page cache.
  std::array<std::string_view, 2> held;
};
constexpr std::array<CgroupVersion, 2> kCgroupVersions{
    {{":memory:/", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", {"total_rss", "total_shmem"}},
     {"0::/", "/sys/fs/cgroup", "memory.max", {"anon", "shmem"}}}};

std::uint64_t number_after(std::string_view name, const Path& file) {
  std::ifstream words{file};
  std::string word;
  while (words >> word && word != name) continue;
  std::uint64_t number = 0;
  words >> number;
  return number;
}

// Slurm sets the limit on the job, some levels above the task.
void lower_to_limits(FreeMemory& free, const CgroupVersion& version, Path group) {
  for (;; group = group.parent_path()) {
    const Path folder = version.root / group;
    if (std::uint64_t left = 0; std::ifstream{folder / version.limit_file} >> left) {
      for (const std::string_view name : version.held) {
        left -= std::min(left, number_after(name, folder / "memory.stat"));
      }
      if (left < free.bytes) free = {left, "the job's memory limit (cgroup)"};
    }
    if (!group.has_relative_path()) return;
  }
}

}  // namespace

FreeMemory free_memory() {
  FreeMemory free{number_after("MemAvailable:", "/proc/meminfo") << 10, "memory"};
  std::ifstream lines{"/proc/self/cgroup"};
  for (std::string line; std::getline(lines, line);) {
    for (const CgroupVersion& version : kCgroupVersions) {
      const std::size_t at = line.find(version.mark);
      if (at == std::string::npos) continue;
      lower_to_limits(free, version, line.substr(at + version.mark.size()));
    }
  }
  return free;
}

}  // namespace farhop
