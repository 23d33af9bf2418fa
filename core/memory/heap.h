#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "core/memory/buffer.h"
#include "core/memory/device_memory.h"
#include "core/memory/tag.h"

namespace berth {

class Arena;
class PageTable;
class SwapSpace;

struct HeapOptions {
  int64_t limit_bytes = 0;       // What resident buffers may take. Rounded down to 256 bytes.
  int64_t host_limit_bytes = 0;  // What evicted buffers may take. 0 turns eviction off.

  // Frees buffers of kind kCache. Called from Allocate() or MakeResident(), with no lock of the
  // heap held, before anything is evicted or refused.
  std::function<void()> drop_caches;
};

// All sizes are rounded as the heap rounds them. Subtract two readings to learn what a step cost.
struct HeapStats {
  int64_t limit_bytes = 0;
  int64_t host_limit_bytes = 0;
  int64_t in_use_bytes = 0;   // On the device now.
  int64_t evicted_bytes = 0;  // On the host now.
  int64_t mapped_bytes = 0;   // Taken from the system now.
  int64_t peak_bytes = 0;
  int64_t allocation_count = 0;
  int64_t largest_allocation_bytes = 0;
  int64_t refusal_count = 0;
  int64_t compaction_count = 0;
  int64_t total_moved_bytes = 0;
  int64_t eviction_count = 0;
  int64_t total_evicted_bytes = 0;
  int64_t total_restored_bytes = 0;
  int64_t total_swap_nanoseconds = 0;  // Spent copying to the host and back.
};

struct HeapSnapshot {
  struct Entry {
    int64_t offset = 0;  // 0 if evicted.
    int64_t bytes = 0;
    int64_t requested_bytes = 0;
    SharedTag tag;  // Null for a hole.
  };

  HeapStats stats;
  std::vector<Entry> chunks;  // In address order, without gaps.
  std::vector<Entry> evicted;
};

// The memory of one device: best fit with coalescing, over pages that are mapped on demand.
//
// A request that finds no hole climbs a ladder: drop caches, evict to the host, compact. It is
// refused, with ResourceExhausted, only if it does not fit beside the buffers that cannot be
// evicted, or in its owner's cap. Fragmentation is never the cause. A refusal or a failed copy
// leaves every buffer's contents whole, unless the error is DataLoss.
//
// Threads: only the holder of the device turn may call the functions that are not const. The const
// ones, and freeing a buffer, are for any thread.
class Heap {
 public:
  using Owners = std::span<const std::shared_ptr<MemoryOwner>>;

  // `device` must outlive the heap, and the heap its buffers.
  static absl::StatusOr<std::unique_ptr<Heap>> Create(DeviceMemory& device, HeapOptions options);
  ~Heap();

  // A resident buffer whose contents are unspecified, but not another user's. May move any buffer
  // and evict any that is not held. `bytes` may be 0; `tag` must not be null.
  absl::StatusOr<std::shared_ptr<Buffer>> Allocate(int64_t bytes, SharedTag tag);

  // Brings an evicted buffer back, moving and evicting others as Allocate() does.
  absl::Status MakeResident(Buffer& buffer) {
    return buffer.resident() ? absl::OkStatus() : Restore(buffer, /*keeps_spare=*/false);
  }

  // The same for a buffer that is only to be read. The host keeps its copy as a spare, so evicting
  // it again moves nothing. REQUIRES: the spare is dropped before anything may write the buffer.
  absl::Status MakeReadable(Buffer& buffer) {
    return buffer.resident() ? absl::OkStatus() : Restore(buffer, /*keeps_spare=*/true);
  }
  void DropSpare(const Buffer& buffer);
  void DropSpares();

  // Changes whose a buffer is and what it is for, as when a variable adopts a temporary.
  void Retag(Buffer& buffer, SharedTag tag);

  // Says that `owner` runs now. Owners are evicted in the order in which they last ran.
  void BeginTurn(MemoryOwner& owner);

  // Evicts buffers of `owners` that are not held and for which the host has room, until
  // `enough_bytes` have gone.
  absl::Status EvictFrom(Owners owners, int64_t enough_bytes);
  bool CouldEvictFrom(Owners owners) const;

  // Gives the pages that no buffer touches back to the system. Moves nothing.
  absl::Status Trim();

  // Changes whenever a buffer moves or is evicted. Addresses read before that are stale.
  uint64_t generation() const { return generation_.load(std::memory_order_relaxed); }

  // For admission: whether `owner` (which may be null) could get `more_bytes` on top of all that is
  // live, caches apart, given that `resident_bytes` of new and old buffers must be on the device at
  // once. Changes nothing.
  bool CouldFit(const MemoryOwner* owner, int64_t more_bytes, int64_t resident_bytes) const;

  // For one that admission made, without asking for a buffer.
  void CountRefusal();

  HeapStats stats() const;
  HeapSnapshot Snapshot() const;

  DeviceMemory& device() const { return device_; }

 private:
  friend class Buffer;

  Heap(DeviceMemory& device, HeapOptions options, std::unique_ptr<PageTable> pages);

  absl::Status Restore(Buffer& buffer, bool keeps_spare);
  void Free(Buffer& buffer);

  // The rest need the lock. Place and MakeRoom may release it for a while.
  HeapStats CurrentStats() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Charge(const Buffer& buffer, int64_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Place(Buffer& buffer, MutexLock& lock) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Bind(Buffer& buffer, Chunk* hole) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Unplace(Buffer& buffer) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status MapPages(int64_t offset, int64_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status UnmapFreePages() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // The ladder, in heap_ladder.cc.
  absl::StatusOr<Chunk*> MakeRoom(const Buffer& buffer, MutexLock& lock)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::vector<Buffer*> ChooseVictims(const Buffer& newcomer, int64_t shortfall) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::vector<Buffer*> EvictableOf(Owners owners, int64_t enough_bytes) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Evict(Buffer& buffer) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Compact(int64_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Move(Buffer& buffer, Chunk* hole) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  DeviceMemory& device_;
  const std::function<void()> drop_caches_;
  std::atomic<uint64_t> generation_ = 0;

  mutable Mutex mutex_;
  std::unique_ptr<Arena> arena_ ABSL_GUARDED_BY(mutex_);
  const std::unique_ptr<PageTable> pages_;
  std::unique_ptr<SwapSpace> swap_ ABSL_GUARDED_BY(mutex_);
  HeapStats stats_ ABSL_GUARDED_BY(mutex_);
  int64_t cache_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t turn_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace berth
