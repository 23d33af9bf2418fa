#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "core/memory/tag.h"

namespace berth {

class Heap;
struct Chunk;

// A handle to bytes that a Heap may move or evict. Destroying it, on any thread, frees them.
// Apart from that and bytes(), only the holder of the device turn uses it.
class Buffer {
 public:
  // Only a Heap can make one.
  class Key {
    friend class Heap;
    Key() = default;
  };

  Buffer(Key /*key*/, Heap& heap, int64_t bytes, SharedTag tag)
      : heap_(heap), bytes_(bytes), tag_(std::move(tag)) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  // As requested, before rounding.
  int64_t bytes() const { return bytes_; }

  const BufferTag& tag() const { return *tag_; }

  // False while the contents are evicted to the host; Heap::MakeResident() brings them back.
  bool resident() const { return address_ != nullptr; }

  // The device address, valid until Heap::generation() changes. Null while evicted, and never null
  // otherwise, not even for an empty buffer.
  std::byte* address() const { return address_; }

  // When the owner next needs the buffer, on any scale that grows with time (an instruction's
  // index, say). Of one owner's buffers, those with the largest value are evicted first.
  void set_next_use(int64_t next_use) { next_use_ = next_use; }

 private:
  friend class Heap;
  friend class Hold;

  Heap& heap_;
  const int64_t bytes_;
  SharedTag tag_;
  std::byte* address_ = nullptr;
  Chunk* chunk_ = nullptr;  // Null if empty or evicted.
  int64_t next_use_ = 0;
  std::atomic<int32_t> holds_ = 0;
};

// Keeps a buffer alive, and from being evicted; it may still move. It does not bring an evicted
// buffer back. For an instruction: hold the operands, make each resident, allocate and hold the
// results, and only then read the addresses. Only the holder of the device turn makes one, but any
// thread may drop it.
class Hold {
 public:
  Hold() = default;
  explicit Hold(std::shared_ptr<Buffer> buffer) : buffer_(std::move(buffer)) {
    if (buffer_ != nullptr) ++buffer_->holds_;
  }
  Hold(Hold&&) noexcept = default;
  Hold& operator=(Hold&& other) noexcept {
    Hold taken(std::move(other));
    buffer_.swap(taken.buffer_);
    return *this;
  }
  ~Hold() {
    if (buffer_ != nullptr) --buffer_->holds_;
  }

 private:
  std::shared_ptr<Buffer> buffer_;
};

}  // namespace berth
