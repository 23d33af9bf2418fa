#pragma once

#include <memory>
#include <optional>

#include "core/device/cuda/driver/launch_queue.h"
#include "core/device/cuda/driver/staging.h"
#include "core/device/cuda/driver/use_history.h"

namespace berth::cuda {

// Copies between the host and the device, which take effect in order with the launches.
//
// While the card is busy, a large copy goes on a stream of its own, and waits only for the work
// that uses its addresses. The host runs ahead of the card, so the next operation's operands
// arrive, and others leave, during the last one. For one thread at a time.
class Transfers {
 public:
  // A shorter copy takes about as long as the calls that order two streams.
  static constexpr int64_t kLeastOverlappedBytes = 64 * kKiB;

  // The arguments must outlive it.
  static absl::StatusOr<std::unique_ptr<Transfers>> Create(const Stream& stream,
                                                           LaunchQueue& launches, UseHistory& uses);

  absl::Status Upload(std::byte* destination, const std::byte* source, int64_t bytes);
  absl::Status Download(std::byte* destination, const std::byte* source, int64_t bytes);

  // Waits for all launches and copies.
  absl::Status Finish();

 private:
  Transfers(const Stream& stream, LaunchQueue& launches, UseHistory& uses, Stream side_stream);

  // Makes the side stream wait for the work that uses these bytes.
  absl::Status OrderSideStream(const std::byte* address, int64_t bytes);

  void NoteIdle();

  const Stream& stream_;
  LaunchQueue& launches_;
  UseHistory& uses_;
  const Stream side_stream_;
  std::optional<Staging> staging_;
  Event uploaded_;
  bool has_uploaded_ = false;  // Since the main stream was last idle.
};

}  // namespace berth::cuda
