#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace berth {

// Every buffer starts at a multiple of this and takes a multiple of it.
inline constexpr int64_t kBufferAlignment = 256;

// The bytes that a buffer of `bytes` takes. Sizes that no device has saturate, so that sums of a
// few of them cannot overflow.
constexpr int64_t AlignedBytes(int64_t bytes) {
  constexpr int64_t kLargest = int64_t{1} << 60;
  return bytes > kLargest ? kLargest : (bytes + kBufferAlignment - 1) & -kBufferAlignment;
}

// What a buffer is for.
enum class BufferKind : uint8_t {
  kTemporary,
  kVariable,
  kOptimizerState,
  kSavedActivation,  // A forward value that the backward pass reads.
  kWorkspace,        // A library's scratch memory.
  kConstant,
  kFeed,
  kCache,  // Can be made again, like packed weights. HeapOptions::drop_caches frees these.
};

// Whoever answers for some buffers of one heap: a session, or the user of some sessions.
class MemoryOwner {
 public:
  // Reports show `name` to everyone. Unless `cap_bytes` is 0, the owner's buffers, evicted ones
  // included, may not take more than that. They also count towards the cap of `user`, if given.
  explicit MemoryOwner(std::string name, int64_t cap_bytes = 0,
                       std::shared_ptr<MemoryOwner> user = nullptr)
      : name_(std::move(name)), cap_bytes_(cap_bytes), user_(std::move(user)) {}

  const std::string& name() const { return name_; }
  const MemoryOwner* user() const { return user_.get(); }

  // Above 1, equal for the owners of one user, and never used again.
  int64_t user_id() const { return user_ == nullptr ? id_ : user_->id_; }

  int64_t cap_bytes() const { return cap_bytes_.load(std::memory_order_relaxed); }
  void set_cap_bytes(int64_t cap_bytes) { cap_bytes_ = cap_bytes; }

  // This owner or its user, whichever's cap `more_bytes` would exceed, or null.
  const MemoryOwner* CappedBy(int64_t more_bytes) const {
    for (const MemoryOwner* owner = this; owner != nullptr; owner = owner->user()) {
      const int64_t cap = owner->cap_bytes();
      if (cap > 0 && more_bytes > 0 && owner->live_bytes() + more_bytes > cap) return owner;
    }
    return nullptr;
  }

  // What its buffers take, on the device and evicted, caches apart.
  int64_t live_bytes() const { return live_bytes_.load(std::memory_order_relaxed); }

  int64_t peak_bytes() const { return peak_bytes_.load(std::memory_order_relaxed); }

 private:
  friend class Heap;

  static inline std::atomic<int64_t> last_id_ = 1;

  const int64_t id_ = ++last_id_;
  const std::string name_;
  std::atomic<int64_t> cap_bytes_;
  const std::shared_ptr<MemoryOwner> user_;
  std::atomic<int64_t> live_bytes_ = 0;  // Written under the heap's lock.
  std::atomic<int64_t> peak_bytes_ = 0;  // Likewise.
  int64_t last_turn_ = 0;
};

// Whose a buffer is and what it is for. Make one ahead and share it between allocations.
struct BufferTag {
  std::shared_ptr<MemoryOwner> owner;  // Null for the server's own buffers.
  BufferKind kind = BufferKind::kTemporary;
  std::string name;  // Usually a tensor's or a variable's.

  int64_t user_id() const { return owner == nullptr ? 1 : owner->user_id(); }
};

using SharedTag = std::shared_ptr<const BufferTag>;

inline SharedTag MakeTag(std::shared_ptr<MemoryOwner> owner, BufferKind kind, std::string name) {
  return std::make_shared<const BufferTag>(BufferTag{std::move(owner), kind, std::move(name)});
}

}  // namespace berth
