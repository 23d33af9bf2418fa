#include "core/device/cuda/simulator/address_space.h"

#include <cstdlib>
#include <cstring>

namespace berth::cuda::simulator {
namespace {

// NaN in every float type.
constexpr int kPoison = 0xff;

int64_t OffsetInPage(const void* address) {
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(address) % AddressSpace::kPageBytes);
}

}  // namespace

std::byte* AddressSpace::Find(const Ranges& ranges, const void* address, int64_t bytes) {
  const auto* first = static_cast<const std::byte*>(address);
  auto range = ranges.upper_bound(first);
  if (range == ranges.begin()) return nullptr;
  --range;
  const int64_t offset = first - range->first;
  return offset + bytes <= range->second.bytes ? range->second.contents + offset : nullptr;
}

std::byte* AddressSpace::Reserve(int64_t bytes) {
  const absl::StatusOr<std::byte*> both = host_.Reserve(2 * bytes);
  if (!both.ok()) return nullptr;
  reserved_[*both] = {bytes, *both + bytes};
  return *both;
}

bool AddressSpace::Release(std::byte* address, int64_t bytes) {
  const auto range = reserved_.find(address);
  if (range == reserved_.end() || range->second.bytes != bytes) return false;
  if (pages_.lower_bound(address) != pages_.lower_bound(address + bytes)) return false;
  host_.Release(address, 2 * bytes);
  reserved_.erase(range);
  return true;
}

void AddressSpace::Clear() {
  pages_.clear();
  while (!reserved_.empty()) {
    const auto [bytes, contents] = reserved_.begin()->second;
    Release(contents - bytes, bytes);
  }
}

bool AddressSpace::Map(std::byte* page) {
  std::byte* contents = Find(reserved_, page, kPageBytes);
  if (contents == nullptr || OffsetInPage(page) != 0 || pages_.contains(page)) return false;
  if (!host_.Map(contents, kPageBytes).ok()) return false;
  std::memset(contents, kPoison, kPageBytes);
  pages_[page] = false;
  return true;
}

bool AddressSpace::Open(std::byte* page) {
  const auto found = pages_.find(page);
  if (found == pages_.end()) return false;
  found->second = true;
  return true;
}

bool AddressSpace::Unmap(std::byte* page) {
  return pages_.erase(page) == 1 && host_.Unmap(Find(reserved_, page, kPageBytes), kPageBytes).ok();
}

std::byte* AddressSpace::Allocate(int64_t bytes) {
  bytes = (bytes + kPageBytes - 1) & -kPageBytes;
  std::byte* const address = Reserve(bytes);
  if (address == nullptr || !Map(address) || !host_.Map(address + bytes, bytes).ok())
    return nullptr;
  for (int64_t offset = 0; offset < bytes; offset += kPageBytes) pages_[address + offset] = true;
  return address;
}

bool AddressSpace::Free(std::byte* address) {
  const auto range = reserved_.find(address);
  if (range == reserved_.end()) return false;
  const int64_t bytes = range->second.bytes;
  pages_.erase(pages_.lower_bound(address), pages_.lower_bound(address + bytes));
  return Release(address, bytes);
}

std::byte* AddressSpace::Contents(const void* address, int64_t bytes) const {
  std::byte* contents = Find(reserved_, address, bytes);
  if (contents == nullptr) return nullptr;
  const auto* first = static_cast<const std::byte*>(address);
  for (const auto* page = first - OffsetInPage(first); page < first + bytes; page += kPageBytes) {
    const auto found = pages_.find(page);
    if (found == pages_.end() || !found->second) return nullptr;
  }
  return contents;
}

void* AddressSpace::AllocatePinned(int64_t bytes) {
  auto* address = static_cast<std::byte*>(std::malloc(bytes));
  if (address != nullptr) pinned_[address] = {bytes, address};
  return address;
}

bool AddressSpace::FreePinned(void* address) {
  if (pinned_.erase(static_cast<std::byte*>(address)) == 0) return false;
  std::free(address);
  return true;
}

bool AddressSpace::IsPinned(const void* address, int64_t bytes) const {
  return Find(pinned_, address, bytes) != nullptr;
}

}  // namespace berth::cuda::simulator
