#pragma once

#include <array>
#include <bitset>
#include <memory>

#include "core/base/units.h"
#include "core/device/cuda/driver/stream.h"

namespace berth::cuda {

// Copies between pageable host memory and the device through a ring of pinned slots. The host fills
// or empties one slot while the card works on the next, and small uploads share a slot, so that
// they wait for nothing. For one thread at a time.
class Staging {
 public:
  static constexpr int kSlots = 8;

  static absl::StatusOr<Staging> Create(const Stream& stream, int64_t slot_bytes);

  // `source` may be reused on return.
  absl::Status Upload(const Stream& stream, std::byte* destination, const std::byte* source,
                      int64_t bytes);

  // `destination` is complete on return, and `stream` has done all its work. REQUIRES: `bytes`
  // is not 0.
  absl::Status Download(const Stream& stream, std::byte* destination, const std::byte* source,
                        int64_t bytes);

  // Call when every copy has ended.
  void NoteIdle();

 private:
  // Part of the current slot.
  struct Piece {
    std::byte* address = nullptr;
    int64_t bytes = 0;
  };

  explicit Staging(int64_t slot_bytes) : slot_bytes_(slot_bytes) {}

  // Room for `bytes`, or for a whole slot's worth of them, that no queued copy uses.
  absl::StatusOr<Piece> Take(const Stream& stream, int64_t bytes);

  const Stream* stream_ = nullptr;  // That has the copies of the current slot.
  int64_t slot_bytes_;
  PinnedBytes ring_;
  std::array<Event, kSlots> left_;  // Recorded behind the last copy of each slot.
  std::bitset<kSlots> in_flight_;
  int slot_ = 0;
  int64_t used_ = 0;
};

}  // namespace berth::cuda
