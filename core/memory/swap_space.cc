#include "core/memory/swap_space.h"

#include <sys/mman.h>

#include <cstdlib>
#include <utility>

#include "absl/time/clock.h"
#include "core/base/host_budget.h"
#include "core/base/status.h"
#include "core/base/units.h"

namespace berth {
namespace {

// malloc keeps freed blocks of many megabytes for itself, which would defeat the host limit.
constexpr int64_t kSmallestMapping = 256 * kKiB;

void* AcquireFromSystem(int64_t bytes) {
  if (bytes < kSmallestMapping) return std::malloc(bytes);
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  madvise(data, bytes, MADV_HUGEPAGE);  // Only a hint: it saves page faults.
  return data;
}

void* Acquire(int64_t bytes) {
  if (!HostBudget::OfProcess()->Take(HostGood::kBytes, bytes).ok()) return nullptr;
  void* const data = AcquireFromSystem(bytes);
  if (data == nullptr) HostBudget::OfProcess()->Adjust(HostGood::kBytes, -bytes);
  return data;
}

}  // namespace

void SwapSpace::Release::operator()(void* data) const {
  HostBudget::OfProcess()->Adjust(HostGood::kBytes, -bytes);
  if (bytes < kSmallestMapping) return std::free(data);
  munmap(data, bytes);
}

absl::Status SwapSpace::Store(const Buffer& buffer) {
  const int64_t start = absl::GetCurrentTimeNanos();
  std::unique_ptr<void, Release> copy(Acquire(buffer.bytes()), Release{buffer.bytes()});
  if (copy == nullptr) {
    return ResourceExhausted("the host has no memory for an evicted buffer of ",
                             FormatBytes(buffer.bytes()));
  }
  BERTH_RETURN_IF_ERROR(device_.CopyToHost(copy.get(), buffer.address(), buffer.bytes()));
  copies_.emplace(&buffer, std::move(copy));
  nanoseconds_ += absl::GetCurrentTimeNanos() - start;
  return absl::OkStatus();
}

absl::Status SwapSpace::Load(const Buffer& buffer, bool keeps_spare) {
  const int64_t start = absl::GetCurrentTimeNanos();
  const auto copy = copies_.find(&buffer);
  BERTH_RETURN_IF_ERROR(device_.CopyToDevice(buffer.address(), copy->second.get(), buffer.bytes()));
  if (keeps_spare) {
    spares_[&buffer] = std::move(copy->second);
    spare_bytes_ += buffer.bytes();
  }
  copies_.erase(copy);
  nanoseconds_ += absl::GetCurrentTimeNanos() - start;
  return absl::OkStatus();
}

bool SwapSpace::ReuseSpare(const Buffer& buffer) {
  auto spare = spares_.extract(&buffer);
  if (spare.empty()) return false;
  spare_bytes_ -= buffer.bytes();
  copies_.insert(std::move(spare));
  return true;
}

void SwapSpace::DropSpare(const Buffer& buffer) {
  if (spares_.erase(&buffer) > 0) spare_bytes_ -= buffer.bytes();
}

void SwapSpace::DropSpares() {
  spares_.clear();
  spare_bytes_ = 0;
}

}  // namespace berth
