#include "core/memory/heap.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/base/units.h"
#include "core/memory/arena.h"
#include "core/memory/page_table.h"
#include "core/memory/swap_space.h"

namespace berth {
namespace {

constexpr int64_t kLargestLimit = 16384 * kGiB;

const MemoryOwner* CappedBy(const MemoryOwner* owner, int64_t more_bytes) {
  return owner == nullptr ? nullptr : owner->CappedBy(more_bytes);
}

}  // namespace

Buffer::~Buffer() {
  if (bytes_ > 0) heap_.Free(*this);
}

absl::StatusOr<std::unique_ptr<Heap>> Heap::Create(DeviceMemory& device, HeapOptions options) {
  if (options.limit_bytes < kBufferAlignment || options.limit_bytes > kLargestLimit) {
    return InvalidArgument("the memory limit must be between ", FormatBytes(kBufferAlignment),
                           " and ", FormatBytes(kLargestLimit), ", not ",
                           FormatBytes(options.limit_bytes));
  }
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<PageTable> pages,
                         PageTable::Reserve(device, options.limit_bytes));
  return std::unique_ptr<Heap>(new Heap(device, std::move(options), std::move(pages)));
}

Heap::Heap(DeviceMemory& device, HeapOptions options, std::unique_ptr<PageTable> pages)
    : device_(device),
      drop_caches_(std::move(options.drop_caches)),
      arena_(std::make_unique<Arena>()),
      pages_(std::move(pages)),
      swap_(std::make_unique<SwapSpace>(device)),
      stats_{.limit_bytes = options.limit_bytes & -kBufferAlignment,
             .host_limit_bytes = std::clamp<int64_t>(options.host_limit_bytes, 0, kLargestLimit)} {
  arena_->GrowToFit(stats_.limit_bytes);
}

Heap::~Heap() = default;

absl::StatusOr<std::shared_ptr<Buffer>> Heap::Allocate(int64_t bytes, SharedTag tag) {
  if (bytes < 0) return InvalidArgument("cannot allocate ", bytes, " bytes");
  // Declared before the lock, which its destructor takes.
  auto buffer = std::make_shared<Buffer>(Buffer::Key(), *this, bytes, std::move(tag));
  if (bytes == 0) {
    buffer->address_ = pages_->base();
    return buffer;
  }
  const int64_t size = AlignedBytes(bytes);
  const MemoryOwner* owner = buffer->tag().owner.get();
  MutexLock lock(mutex_);
  if (const MemoryOwner* capped = CappedBy(owner, size)) {
    ++stats_.refusal_count;
    return ResourceExhausted(FormatExactBytes(bytes), " more would exceed the cap of ",
                             FormatExactBytes(capped->cap_bytes()), " on ", capped->name());
  }
  BERTH_RETURN_IF_ERROR(Place(*buffer, lock));
  Charge(*buffer, size);
  ++stats_.allocation_count;
  stats_.largest_allocation_bytes = std::max(stats_.largest_allocation_bytes, size);
  return buffer;
}

absl::Status Heap::Restore(Buffer& buffer, bool keeps_spare) {
  MutexLock lock(mutex_);
  BERTH_RETURN_IF_ERROR(Place(buffer, lock));
  keeps_spare &= stats_.evicted_bytes + swap_->spare_bytes() <= stats_.host_limit_bytes;
  if (absl::Status loaded = swap_->Load(buffer, keeps_spare); !loaded.ok()) {
    Unplace(buffer);
    return loaded;
  }
  stats_.evicted_bytes -= buffer.chunk_->bytes;
  stats_.total_restored_bytes += buffer.chunk_->bytes;
  ++generation_;
  return absl::OkStatus();
}

void Heap::DropSpare(const Buffer& buffer) {
  const MutexLock lock(mutex_);
  swap_->DropSpare(buffer);
}

void Heap::DropSpares() {
  const MutexLock lock(mutex_);
  swap_->DropSpares();
}

void Heap::Free(Buffer& buffer) {
  const MutexLock lock(mutex_);
  const int64_t size = AlignedBytes(buffer.bytes());
  if (buffer.resident()) {
    if (swap_->spare_bytes() > 0) swap_->DropSpare(buffer);
    Unplace(buffer);
  } else if (swap_->copies().contains(&buffer)) {
    swap_->Discard(buffer);
    stats_.evicted_bytes -= size;
  } else {
    return;  // Its allocation failed.
  }
  Charge(buffer, -size);
}

void Heap::Retag(Buffer& buffer, SharedTag tag) {
  const MutexLock lock(mutex_);
  const int64_t size = AlignedBytes(buffer.bytes());
  Charge(buffer, -size);
  buffer.tag_.swap(tag);
  Charge(buffer, size);
}

void Heap::BeginTurn(MemoryOwner& owner) {
  const MutexLock lock(mutex_);
  owner.last_turn_ = ++turn_;
}

absl::Status Heap::Trim() {
  const MutexLock lock(mutex_);
  return UnmapFreePages();
}

bool Heap::CouldFit(const MemoryOwner* owner, int64_t more_bytes, int64_t resident_bytes) const {
  const MutexLock lock(mutex_);
  const int64_t more = AlignedBytes(more_bytes);
  const int64_t live = stats_.in_use_bytes + stats_.evicted_bytes - cache_bytes_;
  return resident_bytes <= stats_.limit_bytes && CappedBy(owner, more) == nullptr &&
         live + more <= stats_.limit_bytes + stats_.host_limit_bytes;
}

void Heap::CountRefusal() {
  const MutexLock lock(mutex_);
  ++stats_.refusal_count;
}

HeapStats Heap::stats() const {
  const MutexLock lock(mutex_);
  return CurrentStats();
}

HeapSnapshot Heap::Snapshot() const {
  const auto describe = [](int64_t offset, const Buffer& buffer) -> HeapSnapshot::Entry {
    return {offset, AlignedBytes(buffer.bytes()), buffer.bytes(), buffer.tag_};
  };
  const MutexLock lock(mutex_);
  HeapSnapshot snapshot{.stats = CurrentStats()};
  for (const Chunk* chunk = arena_->first(); chunk != nullptr; chunk = chunk->next) {
    snapshot.chunks.push_back(chunk->in_use ? describe(chunk->offset, *chunk->buffer)
                                            : HeapSnapshot::Entry{chunk->offset, chunk->bytes});
  }
  for (const auto& [buffer, copy] : swap_->copies())
    snapshot.evicted.push_back(describe(0, *buffer));
  return snapshot;
}

HeapStats Heap::CurrentStats() const {
  HeapStats stats = stats_;
  stats.mapped_bytes = pages_->mapped_bytes();
  stats.total_swap_nanoseconds = swap_->nanoseconds();
  return stats;
}

// Caches give way to whoever needs the room, so they count against nobody's cap.
void Heap::Charge(const Buffer& buffer, int64_t bytes) {
  if (buffer.tag().kind == BufferKind::kCache) {
    cache_bytes_ += bytes;
    return;
  }
  for (MemoryOwner* owner = buffer.tag().owner.get(); owner != nullptr;
       owner = owner->user_.get()) {
    owner->live_bytes_.store(owner->live_bytes() + bytes, std::memory_order_relaxed);
    owner->peak_bytes_.store(std::max(owner->peak_bytes(), owner->live_bytes()),
                             std::memory_order_relaxed);
  }
}

absl::Status Heap::Place(Buffer& buffer, MutexLock& lock) {
  const int64_t size = AlignedBytes(buffer.bytes());
  Chunk* hole = stats_.in_use_bytes + size <= stats_.limit_bytes ? arena_->BestFit(size) : nullptr;
  if (hole == nullptr) {
    absl::StatusOr<Chunk*> made = MakeRoom(buffer, lock);
    if (absl::IsResourceExhausted(made.status())) ++stats_.refusal_count;
    BERTH_ASSIGN_OR_RETURN(hole, std::move(made));
  }
  BERTH_RETURN_IF_ERROR(MapPages(hole->offset, size));
  BERTH_RETURN_IF_ERROR(
      pages_->HandOver(hole->offset, hole->offset + size, buffer.tag().user_id()));
  Bind(buffer, hole);
  stats_.in_use_bytes += size;
  stats_.peak_bytes = std::max(stats_.peak_bytes, stats_.in_use_bytes);
  return absl::OkStatus();
}

void Heap::Bind(Buffer& buffer, Chunk* hole) {
  buffer.chunk_ = arena_->Take(hole, AlignedBytes(buffer.bytes()));
  buffer.chunk_->buffer = &buffer;
  buffer.address_ = pages_->base() + buffer.chunk_->offset;
  device_.MarkFree(buffer.address_, buffer.chunk_->bytes, false);
}

void Heap::Unplace(Buffer& buffer) {
  stats_.in_use_bytes -= buffer.chunk_->bytes;
  device_.MarkFree(buffer.address_, buffer.chunk_->bytes, true);
  arena_->Release(buffer.chunk_);
  buffer.chunk_ = nullptr;
  buffer.address_ = nullptr;
}

// Free pages elsewhere are given back first if the limit or the device has none to spare.
absl::Status Heap::MapPages(int64_t offset, int64_t bytes) {
  const int64_t missing = pages_->MissingBytes(offset, offset + bytes);
  if (missing == 0) return absl::OkStatus();
  if (pages_->mapped_bytes() + missing < stats_.limit_bytes + device_.page_bytes()) {
    absl::Status mapped = pages_->Map(offset, offset + bytes);
    if (!absl::IsResourceExhausted(mapped)) return mapped;
  }
  BERTH_RETURN_IF_ERROR(UnmapFreePages());
  return pages_->Map(offset, offset + bytes);
}

absl::Status Heap::UnmapFreePages() {
  int64_t free_from = 0;
  for (const Chunk* chunk = arena_->first(); chunk != nullptr; chunk = chunk->next) {
    if (!chunk->in_use) continue;
    BERTH_RETURN_IF_ERROR(pages_->Unmap(free_from, chunk->offset));
    free_from = chunk->end();
  }
  return pages_->Unmap(free_from, pages_->size());
}

}  // namespace berth
