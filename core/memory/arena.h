#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "absl/container/btree_set.h"

namespace berth {

class Buffer;

// A range of an Arena. A chunk in use stays valid until it is released; a hole only until the
// arena next changes.
struct Chunk {
  int64_t offset = 0;
  int64_t bytes = 0;
  bool in_use = false;
  Buffer* buffer = nullptr;  // For the arena's user to set.
  Chunk* previous = nullptr;
  Chunk* next = nullptr;

  int64_t end() const { return offset + bytes; }
};

// The books of a best-fit allocator with coalescing. The chunks tile [0, size()), no two holes are
// neighbours, and a hole is always split, so nothing is padded. Touches no memory.
class Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  int64_t size() const { return last_ == nullptr ? 0 : last_->end(); }
  Chunk* first() const { return first_; }

  // The smallest hole of at least `bytes`, the lowest among equals, or null.
  Chunk* BestFit(int64_t bytes) const;

  // Puts the first `bytes` of `hole` to use, and returns them. REQUIRES: bytes > 0.
  Chunk* Take(Chunk* hole, int64_t bytes);

  // Returns the hole that the chunk became part of.
  Chunk* Release(Chunk* chunk);

  // Grows the arena until it ends in a hole of `bytes`, and returns that hole.
  // REQUIRES: it ends in no hole that large.
  Chunk* GrowToFit(int64_t bytes);

 private:
  struct Hole {
    int64_t bytes;
    int64_t offset;
    Chunk* chunk;

    bool operator<(const Hole& other) const {
      return bytes != other.bytes ? bytes < other.bytes : offset < other.offset;
    }
  };

  void Index(Chunk* hole) { holes_.insert({hole->bytes, hole->offset, hole}); }
  void Unindex(Chunk* hole) { holes_.erase({hole->bytes, hole->offset, hole}); }
  Chunk* InsertAfter(Chunk* previous, int64_t bytes);
  void Remove(Chunk* chunk);

  absl::btree_set<Hole> holes_;
  std::deque<Chunk> chunks_;
  std::vector<Chunk*> spare_chunks_;
  Chunk* first_ = nullptr;
  Chunk* last_ = nullptr;
};

}  // namespace berth
