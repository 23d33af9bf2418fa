#include "core/memory/arena.h"

namespace berth {

Chunk* Arena::BestFit(int64_t bytes) const {
  const auto found = holes_.lower_bound({bytes, 0, nullptr});
  return found == holes_.end() ? nullptr : found->chunk;
}

Chunk* Arena::Take(Chunk* hole, int64_t bytes) {
  Unindex(hole);
  const int64_t rest = hole->bytes - bytes;
  hole->bytes = bytes;
  hole->in_use = true;
  if (rest > 0) Index(InsertAfter(hole, rest));
  return hole;
}

Chunk* Arena::Release(Chunk* chunk) {
  chunk->in_use = false;
  chunk->buffer = nullptr;
  for (Chunk* neighbour : {chunk->previous, chunk->next}) {
    if (neighbour == nullptr || neighbour->in_use) continue;
    Unindex(neighbour);
    if (neighbour->offset < chunk->offset) chunk->offset = neighbour->offset;
    chunk->bytes += neighbour->bytes;
    Remove(neighbour);
  }
  Index(chunk);
  return chunk;
}

Chunk* Arena::GrowToFit(int64_t bytes) {
  const int64_t tail = last_ == nullptr || last_->in_use ? 0 : last_->bytes;
  return Release(InsertAfter(last_, bytes - tail));
}

// `previous` is null only in an empty arena.
Chunk* Arena::InsertAfter(Chunk* previous, int64_t bytes) {
  if (spare_chunks_.empty()) spare_chunks_.push_back(&chunks_.emplace_back());
  Chunk* chunk = spare_chunks_.back();
  spare_chunks_.pop_back();
  *chunk = {.bytes = bytes, .previous = previous};
  if (previous != nullptr) {
    chunk->offset = previous->end();
    chunk->next = previous->next;
  }
  (previous != nullptr ? previous->next : first_) = chunk;
  (chunk->next != nullptr ? chunk->next->previous : last_) = chunk;
  return chunk;
}

void Arena::Remove(Chunk* chunk) {
  (chunk->previous != nullptr ? chunk->previous->next : first_) = chunk->next;
  (chunk->next != nullptr ? chunk->next->previous : last_) = chunk->previous;
  spare_chunks_.push_back(chunk);
}

}  // namespace berth
