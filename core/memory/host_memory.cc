#include "core/memory/host_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/base/units.h"

namespace berth {
namespace {

constexpr int64_t kHugePageBytes = 2 * kMiB;

// The number that follows the word `key` in a file, or that opens the file if `key` is empty.
std::optional<int64_t> ReadNumber(const std::string& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  int64_t number = 0;
  if (file >> number) return number;
  return std::nullopt;
}

// The tightest memory limit among the process's control group and its ancestors.
int64_t ControlGroupLimit() {
  constexpr int64_t kNone = std::numeric_limits<int64_t>::max();
  int64_t limit = kNone;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    std::string group = line.substr(line.rfind(':') + 1) + "/";
    for (size_t slash = group.rfind('/'); slash != std::string::npos; slash = group.rfind('/')) {
      group.resize(slash);
      const std::string path = unified ? "/sys/fs/cgroup" + group + "/memory.max"
                                       : "/sys/fs/cgroup/memory" + group + "/memory.limit_in_bytes";
      limit = std::min(limit, ReadNumber(path).value_or(kNone));
    }
  }
  return limit;
}

absl::Status Refused(std::string_view action, int64_t bytes) {
  return absl::ErrnoToStatus(
      errno, absl::StrCat("cannot ", action, " ", FormatBytes(bytes), " of host memory"));
}

}  // namespace

absl::StatusOr<DeviceMemory::Sizes> HostMemory::Capacity() const {
  const std::optional<int64_t> total = ReadNumber("/proc/meminfo", "MemTotal:");
  const std::optional<int64_t> available = ReadNumber("/proc/meminfo", "MemAvailable:");
  if (!total || !available) return Internal("cannot read the host's memory from /proc/meminfo");
  const int64_t limit = ControlGroupLimit();
  return Sizes{.total_bytes = std::min(*total * kKiB, limit),
               .free_bytes = std::min(*available * kKiB, limit)};
}

int64_t HostMemory::page_bytes() const { return kHugePageBytes; }

absl::StatusOr<std::byte*> HostMemory::Reserve(int64_t bytes) {
  void* mapping = mmap(nullptr, bytes + kHugePageBytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return Refused("reserve", bytes);
  // Huge pages need aligned addresses, so take one page too many and cut both ends.
  const auto head = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(mapping) % kHugePageBytes);
  std::byte* address = static_cast<std::byte*>(mapping) + head;
  if (head > 0) munmap(mapping, head);
  munmap(address + bytes, kHugePageBytes - head);
  madvise(address, bytes, MADV_HUGEPAGE);  // Only a hint: small pages work too.
  return address;
}

void HostMemory::Release(std::byte* address, int64_t bytes) { munmap(address, bytes); }

absl::Status HostMemory::Map(std::byte* address, int64_t bytes) {
  if (mprotect(address, bytes, PROT_READ | PROT_WRITE) != 0) return Refused("map", bytes);
  return absl::OkStatus();
}

absl::Status HostMemory::Unmap(std::byte* address, int64_t bytes) {
  if (madvise(address, bytes, MADV_DONTNEED) != 0 || mprotect(address, bytes, PROT_NONE) != 0) {
    return Refused("unmap", bytes);
  }
  return absl::OkStatus();
}

absl::Status HostMemory::CopyToDevice(void* destination, const void* source, int64_t bytes) {
  return CopyOnDevice(destination, source, bytes);
}

absl::Status HostMemory::CopyToHost(void* destination, const void* source, int64_t bytes) {
  return CopyOnDevice(destination, source, bytes);
}

absl::Status HostMemory::CopyOnDevice(void* destination, const void* source, int64_t bytes) {
  if (bytes > 0) std::memcpy(destination, source, bytes);
  return absl::OkStatus();
}

absl::Status HostMemory::Zero(void* destination, int64_t bytes) {
  if (bytes > 0) std::memset(destination, 0, bytes);
  return absl::OkStatus();
}

}  // namespace berth
