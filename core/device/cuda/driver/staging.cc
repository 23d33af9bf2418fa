#include "core/device/cuda/driver/staging.h"

#include <algorithm>
#include <cstring>

namespace berth::cuda {
namespace {

constexpr int64_t kPieceAlignment = 256;

}  // namespace

absl::StatusOr<Staging> Staging::Create(const Stream& stream, int64_t slot_bytes) {
  Staging staging(slot_bytes);
  BERTH_ASSIGN_OR_RETURN(staging.ring_, stream.AllocatePinned(kSlots * slot_bytes));
  for (Event& event : staging.left_) {
    BERTH_ASSIGN_OR_RETURN(event, stream.CreateEvent());
  }
  return staging;
}

absl::StatusOr<Staging::Piece> Staging::Take(const Stream& stream, int64_t bytes) {
  bytes = std::min(bytes, slot_bytes_);
  if (used_ + bytes > slot_bytes_ || (used_ > 0 && stream_ != &stream)) {
    const int next = (slot_ + 1) % kSlots;
    BERTH_RETURN_IF_ERROR(stream_->Record(left_[slot_]));
    in_flight_.set(slot_);
    if (in_flight_[next]) BERTH_RETURN_IF_ERROR(stream.Await(left_[next]));
    slot_ = next;
    used_ = 0;
  }
  stream_ = &stream;
  const Piece piece = {ring_.get() + slot_ * slot_bytes_ + used_, bytes};
  used_ += (bytes + kPieceAlignment - 1) / kPieceAlignment * kPieceAlignment;
  return piece;
}

absl::Status Staging::Upload(const Stream& stream, std::byte* destination, const std::byte* source,
                             int64_t bytes) {
  for (int64_t done = 0; done < bytes;) {
    BERTH_ASSIGN_OR_RETURN(const Piece piece, Take(stream, bytes - done));
    std::memcpy(piece.address, source + done, piece.bytes);
    BERTH_RETURN_IF_ERROR(
        stream.Copy(destination + done, piece.address, piece.bytes, cudaMemcpyHostToDevice));
    done += piece.bytes;
  }
  return absl::OkStatus();
}

absl::Status Staging::Download(const Stream& stream, std::byte* destination,
                               const std::byte* source, int64_t bytes) {
  Piece arriving;
  for (int64_t requested = 0; requested < bytes;) {
    const int arriving_slot = slot_;
    BERTH_ASSIGN_OR_RETURN(const Piece piece, Take(stream, bytes - requested));
    BERTH_RETURN_IF_ERROR(
        stream.Copy(piece.address, source + requested, piece.bytes, cudaMemcpyDeviceToHost));
    if (arriving.bytes > 0) {
      // It filled its slot, so Take() has just recorded that slot's event.
      BERTH_RETURN_IF_ERROR(stream.Await(left_[arriving_slot]));
      std::memcpy(destination + requested - arriving.bytes, arriving.address, arriving.bytes);
    }
    arriving = piece;
    requested += piece.bytes;
  }
  BERTH_RETURN_IF_ERROR(stream.Synchronize());
  std::memcpy(destination + bytes - arriving.bytes, arriving.address, arriving.bytes);
  used_ = 0;  // Nothing is queued for this slot any more.
  return absl::OkStatus();
}

void Staging::NoteIdle() {
  in_flight_.reset();
  used_ = 0;
}

}  // namespace berth::cuda
