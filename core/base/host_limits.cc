#include "core/base/host_limits.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace berth {
namespace {

// The directories of the process's control group and of all above it, any of which may set a limit.
std::vector<std::string> ControlGroups(std::string_view controller) {
  std::vector<std::string> directories;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (parts.size() != 3) continue;
    const std::vector<std::string_view> controllers = absl::StrSplit(parts[1], ',');
    if (!parts[1].empty() && std::ranges::count(controllers, controller) == 0) continue;
    const std::string_view hierarchy = parts[1].empty() ? std::string_view() : controller;
    for (std::string group = parts[2] + '/'; group.find('/') != std::string::npos;) {
      group.resize(group.rfind('/'));
      directories.push_back(absl::StrCat("/sys/fs/cgroup/", hierarchy, group, "/"));
    }
  }
  return directories;
}

}  // namespace

int SchedulableCores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

int AvailableCores() {
  int64_t cores = SchedulableCores();
  for (const std::string& group : ControlGroups("cpu")) {
    int64_t quota = 0;
    int64_t period = 0;
    std::ifstream(group + "cpu.max") >> quota >> period;
    std::ifstream(group + "cpu.cfs_quota_us") >> quota;
    std::ifstream(group + "cpu.cfs_period_us") >> period;
    if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
  }
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

int64_t HostMemoryBytes() {
  static const int64_t least = [] {
    int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    for (const std::string& group : ControlGroups("memory")) {
      for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
        if (int64_t limit = 0; std::ifstream(group + file) >> limit) bytes = std::min(bytes, limit);
      }
    }
    return bytes;
  }();
  return least;
}

std::optional<int64_t> AvailableHostMemoryBytes() {
  std::ifstream file("/proc/meminfo");
  for (std::string word; word != "MemAvailable:" && file >> word;) continue;
  int64_t kibibytes = 0;
  if (file >> kibibytes) return std::min(kibibytes * 1024, HostMemoryBytes());
  return std::nullopt;
}

int64_t MaxOpenFiles() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int64_t>(std::min<rlim_t>(limit.rlim_cur, INT32_MAX));
}

}  // namespace berth
