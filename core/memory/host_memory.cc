#include "core/memory/host_memory.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <optional>

#include "core/base/host_budget.h"
#include "core/base/host_limits.h"
#include "core/base/status.h"
#include "core/base/units.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace berth {
namespace {

constexpr int64_t kHugePageBytes = 2 * kMiB;

absl::Status Refused(std::string_view action, int64_t bytes) {
  return absl::ErrnoToStatus(
      errno, absl::StrCat("cannot ", action, " ", FormatBytes(bytes), " of host memory"));
}

}  // namespace

absl::StatusOr<DeviceMemory::Sizes> HostMemory::Capacity() const {
  const std::optional<int64_t> available = AvailableHostMemoryBytes();
  if (!available) return Internal("cannot read the host's memory from /proc/meminfo");
  return Sizes{.total_bytes = HostMemoryBytes(), .free_bytes = *available};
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
  BERTH_RETURN_IF_ERROR(HostBudget::OfProcess()->Take(HostGood::kBytes, bytes));
  if (mprotect(address, bytes, PROT_READ | PROT_WRITE) != 0) {
    HostBudget::OfProcess()->Adjust(HostGood::kBytes, -bytes);
    return Refused("map", bytes);
  }
  return absl::OkStatus();
}

absl::Status HostMemory::Unmap(std::byte* address, int64_t bytes) {
  if (madvise(address, bytes, MADV_DONTNEED) != 0 || mprotect(address, bytes, PROT_NONE) != 0) {
    return Refused("unmap", bytes);
  }
  HostBudget::OfProcess()->Adjust(HostGood::kBytes, -bytes);
  return absl::OkStatus();
}

#ifdef __SANITIZE_ADDRESS__
void HostMemory::MarkFree(std::byte* address, int64_t bytes, bool is_free) {
  (is_free ? __asan_poison_memory_region : __asan_unpoison_memory_region)(address, bytes);
}
#else
void HostMemory::MarkFree(std::byte* /*address*/, int64_t /*bytes*/, bool /*is_free*/) {}
#endif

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
