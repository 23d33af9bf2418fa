#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "core/memory/host_memory.h"

namespace berth::cuda::simulator {

// Device memory that the host cannot touch. The addresses that it hands out stay unmapped in this
// process; their contents live at other addresses, which only the simulator looks up.
//
// Functions that return bool say whether the call was legal.
class AddressSpace {
 public:
  static constexpr int64_t kPageBytes = 2 << 20;

  // Null if the host has no addresses left.
  std::byte* Reserve(int64_t bytes);
  bool Release(std::byte* address, int64_t bytes);

  // Unmaps and releases all device memory, as the end of a process does.
  void Clear();

  // One page each. A page cannot be used until it is both mapped and opened.
  bool Map(std::byte* page);
  bool Open(std::byte* page);
  bool Unmap(std::byte* page);

  // Whole pages, reserved, mapped and open. Only the first is poisoned, so the rest cost nothing
  // until they are used.
  std::byte* Allocate(int64_t bytes);
  bool Free(std::byte* address);

  int64_t mapped_bytes() const { return static_cast<int64_t>(pages_.size()) * kPageBytes; }

  // Where these device bytes live, or null unless all of them can be used.
  std::byte* Contents(const void* address, int64_t bytes) const;

  void* AllocatePinned(int64_t bytes);
  bool FreePinned(void* address);
  bool IsPinned(const void* address, int64_t bytes) const;

 private:
  struct Range {
    int64_t bytes;
    std::byte* contents;
  };
  using Ranges = std::map<const std::byte*, Range>;

  static std::byte* Find(const Ranges& ranges, const void* address, int64_t bytes);

  HostMemory host_;
  Ranges reserved_;
  Ranges pinned_;
  std::map<const std::byte*, bool> pages_;  // Whether each mapped page is open.
};

}  // namespace berth::cuda::simulator
