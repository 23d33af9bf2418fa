// What a Heap does when a request finds no hole.

#include <algorithm>
#include <limits>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/base/status.h"
#include "core/base/units.h"
#include "core/memory/arena.h"
#include "core/memory/compaction.h"
#include "core/memory/heap.h"
#include "core/memory/page_table.h"
#include "core/memory/swap_space.h"

namespace berth {
namespace {

// Choosing victims takes a pass over all buffers, so one pass also evicts small buffers up to this
// share of the limit, for the requests that follow.
constexpr int64_t kLimitPerSpareByte = 128;

// Takes candidates in order until they make up `shortfall`, passing over those that exceed `room`,
// then spares those that the larger ones made needless. Empty if they do not suffice.
std::vector<Buffer*> TakeEnough(const std::vector<Buffer*>& candidates, int64_t shortfall,
                                int64_t spare, int64_t room) {
  std::vector<Buffer*> taken;
  int64_t total = 0;
  for (Buffer* buffer : candidates) {
    const int64_t size = AlignedBytes(buffer->bytes());
    if (total >= shortfall && total + size > shortfall + spare) break;
    if (total + size > room) continue;
    taken.push_back(buffer);
    total += size;
  }
  if (total < shortfall) return {};
  std::vector<Buffer*> victims;
  for (auto buffer = taken.rbegin(); buffer != taken.rend(); ++buffer) {
    const int64_t size = AlignedBytes((*buffer)->bytes());
    if (total - size >= shortfall + spare) {
      total -= size;
    } else {
      victims.push_back(*buffer);
    }
  }
  return victims;
}

// Copies to a lower address that overlaps the source. Stopping halfway would destroy the contents,
// so a piece that fails is tried once more.
absl::Status SlideDown(DeviceMemory& device, std::byte* to, const std::byte* from, int64_t bytes) {
  const auto copy = [&](std::byte* destination, const std::byte* source, int64_t count) {
    if (device.CopyOnDevice(destination, source, count).ok()) return absl::OkStatus();
    return device.CopyOnDevice(destination, source, count);
  };
  // A short slide would take too many direct copies.
  const int64_t piece = std::max(from - to, DeviceMemory::kScratchBytes);
  for (int64_t done = 0; done < bytes; done += piece) {
    const int64_t count = std::min(piece, bytes - done);
    const bool overlaps = count > from - to;
    if (overlaps) BERTH_RETURN_IF_ERROR(copy(device.scratch(), from + done, count));
    BERTH_RETURN_IF_ERROR(copy(to + done, overlaps ? device.scratch() : from + done, count));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Chunk*> Heap::MakeRoom(const Buffer& buffer, MutexLock& lock) {
  const int64_t size = AlignedBytes(buffer.bytes());
  if (drop_caches_ && size <= stats_.limit_bytes) {
    lock.unlock();
    drop_caches_();
    lock.lock();
  }
  if (const int64_t shortfall = stats_.in_use_bytes + size - stats_.limit_bytes; shortfall > 0) {
    const std::vector<Buffer*> victims = ChooseVictims(buffer, shortfall);
    if (victims.empty()) {
      return ResourceExhausted(FormatExactBytes(buffer.bytes()), " do not fit beside the ",
                               FormatExactBytes(stats_.in_use_bytes), " in use under a limit of ",
                               FormatExactBytes(stats_.limit_bytes));
    }
    for (Buffer* victim : victims) BERTH_RETURN_IF_ERROR(Evict(*victim));
  }
  if (arena_->BestFit(size) == nullptr) BERTH_RETURN_IF_ERROR(Compact(size));
  return arena_->BestFit(size);
}

std::vector<Buffer*> Heap::ChooseVictims(const Buffer& newcomer, int64_t shortfall) const {
  const int64_t room = stats_.host_limit_bytes - stats_.evicted_bytes;
  // A buffer that comes back frees its room on the host, though only after the exchange.
  const int64_t room_after =
      room + (swap_->copies().contains(&newcomer) ? AlignedBytes(newcomer.bytes()) : 0);
  if (shortfall > room_after) return {};

  std::vector<Buffer*> candidates;
  for (const Chunk* chunk = arena_->first(); chunk != nullptr; chunk = chunk->next) {
    if (chunk->in_use && chunk->buffer->holds_ == 0) candidates.push_back(chunk->buffer);
  }
  const auto last_turn = [&](const Buffer* buffer) {
    const MemoryOwner* owner = buffer->tag().owner.get();
    const bool running = owner == nullptr || owner == newcomer.tag().owner.get();
    return running ? std::numeric_limits<int64_t>::max() : owner->last_turn_;
  };
  std::ranges::stable_sort(candidates, [&](const Buffer* a, const Buffer* b) {
    return std::tuple(last_turn(a), b->next_use_, b->bytes()) <
           std::tuple(last_turn(b), a->next_use_, a->bytes());
  });
  const int64_t spare = stats_.limit_bytes / kLimitPerSpareByte;
  std::vector<Buffer*> victims = TakeEnough(candidates, shortfall, spare, room);
  return victims.empty() ? TakeEnough(candidates, shortfall, 0, room_after) : victims;
}

std::vector<Buffer*> Heap::EvictableOf(Owners owners, int64_t enough_bytes) const {
  int64_t room = stats_.host_limit_bytes - stats_.evicted_bytes;
  if (owners.empty() || room <= 0) return {};
  absl::flat_hash_set<const MemoryOwner*> chosen;
  for (const std::shared_ptr<MemoryOwner>& owner : owners) chosen.insert(owner.get());
  std::vector<Buffer*> buffers;
  for (const Chunk* chunk = arena_->first(); chunk != nullptr && enough_bytes > 0;
       chunk = chunk->next) {
    if (!chunk->in_use || chunk->bytes > room) continue;
    if (!chosen.contains(chunk->buffer->tag().owner.get()) || chunk->buffer->holds_ > 0) continue;
    buffers.push_back(chunk->buffer);
    room -= chunk->bytes;
    enough_bytes -= chunk->bytes;
  }
  return buffers;
}

bool Heap::CouldEvictFrom(Owners owners) const {
  const MutexLock lock(mutex_);
  return !EvictableOf(owners, 1).empty();
}

absl::Status Heap::EvictFrom(Owners owners, int64_t enough_bytes) {
  const MutexLock lock(mutex_);
  for (Buffer* buffer : EvictableOf(owners, enough_bytes)) BERTH_RETURN_IF_ERROR(Evict(*buffer));
  return absl::OkStatus();
}

absl::Status Heap::Evict(Buffer& buffer) {
  if (!swap_->ReuseSpare(buffer)) {
    if (stats_.evicted_bytes + swap_->spare_bytes() + buffer.bytes() > stats_.host_limit_bytes)
      swap_->DropSpares();
    BERTH_RETURN_IF_ERROR(swap_->Store(buffer));
    stats_.total_evicted_bytes += buffer.chunk_->bytes;
  }
  ++stats_.eviction_count;
  stats_.evicted_bytes += buffer.chunk_->bytes;
  Unplace(buffer);
  ++generation_;
  return absl::OkStatus();
}

// Opens a hole of `bytes`. REQUIRES: that much is free.
absl::Status Heap::Compact(int64_t bytes) {
  std::vector<Chunk*> chunks;
  std::vector<Extent> extents;
  for (Chunk* chunk = arena_->first(); chunk != nullptr; chunk = chunk->next) {
    extents.push_back({chunk->bytes, chunk->in_use ? Extent::kMovable : Extent::kHole});
    chunks.push_back(chunk);
  }
  const std::optional<Compaction> plan = PlanCompaction(extents, bytes);
  if (!plan) return Internal("the heap has lost count of its free bytes");
  ++stats_.compaction_count;
  for (const Compaction::Move& move : plan->moves) {
    Buffer& buffer = *chunks[move.from]->buffer;
    BERTH_RETURN_IF_ERROR(Move(buffer, move.to ? chunks[*move.to] : buffer.chunk_->previous));
    if (move.to) chunks[*move.to] = buffer.chunk_->next;  // What is left of that hole.
  }
  return absl::OkStatus();
}

// `hole` is large enough for the buffer, or lies just below it.
absl::Status Heap::Move(Buffer& buffer, Chunk* hole) {
  Chunk* const old = buffer.chunk_;
  const int64_t size = old->bytes;
  std::byte* const to = pages_->base() + hole->offset;
  BERTH_RETURN_IF_ERROR(MapPages(hole->offset, size));
  BERTH_RETURN_IF_ERROR(pages_->HandOver(hole->offset, hole->offset + size, buffer.tag().user_id(),
                                         hole->offset + buffer.bytes()));
  if (hole->bytes >= size) {
    BERTH_RETURN_IF_ERROR(device_.CopyOnDevice(to, buffer.address(), buffer.bytes()));
    device_.MarkFree(buffer.address(), size, true);
    Bind(buffer, hole);
    arena_->Release(old);
  } else {
    if (absl::Status slid = SlideDown(device_, to, buffer.address(), buffer.bytes()); !slid.ok()) {
      return MakeError(absl::StatusCode::kDataLoss, "the device failed while moving \"",
                       buffer.tag().name, "\": ", slid.message());
    }
    device_.MarkFree(buffer.address(), size, true);
    Bind(buffer, arena_->Release(old));
  }
  stats_.total_moved_bytes += size;
  ++generation_;
  return absl::OkStatus();
}

}  // namespace berth
