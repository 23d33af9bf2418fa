#include "core/device/cuda/driver/transfers.h"

#include <utility>

namespace berth::cuda {

Transfers::Transfers(const Stream& stream, LaunchQueue& launches, UseHistory& uses,
                     Stream side_stream)
    : stream_(stream), launches_(launches), uses_(uses), side_stream_(std::move(side_stream)) {}

absl::StatusOr<std::unique_ptr<Transfers>> Transfers::Create(const Stream& stream,
                                                             LaunchQueue& launches,
                                                             UseHistory& uses) {
  BERTH_ASSIGN_OR_RETURN(Stream side_stream, Stream::Create(stream.ordinal()));
  std::unique_ptr<Transfers> transfers(
      new Transfers(stream, launches, uses, std::move(side_stream)));
  BERTH_ASSIGN_OR_RETURN(transfers->staging_, Staging::Create(stream, 4 * kLeastOverlappedBytes));
  BERTH_ASSIGN_OR_RETURN(transfers->side_staging_,
                         Staging::Create(transfers->side_stream_, 4 * kMiB));
  BERTH_ASSIGN_OR_RETURN(transfers->uploaded_, stream.CreateEvent());
  return transfers;
}

absl::Status Transfers::OrderSideStream(const std::byte* address, int64_t bytes) {
  BERTH_RETURN_IF_ERROR(uses_.EndPeriod());
  const Event* last_use = uses_.LastUseOf(address, bytes);
  return last_use == nullptr ? absl::OkStatus() : side_stream_.QueueBehind(*last_use);
}

absl::Status Transfers::Upload(std::byte* destination, const std::byte* source, int64_t bytes) {
  BERTH_RETURN_IF_ERROR(launches_.Flush());
  if (bytes < kLeastOverlappedBytes) {
    uses_.Note(destination, bytes);
    return staging_->Upload(destination, source, bytes);
  }
  BERTH_RETURN_IF_ERROR(OrderSideStream(destination, bytes));
  // After a failure too, since some pieces may be under way.
  absl::Status status = side_staging_->Upload(destination, source, bytes);
  status.Update(side_stream_.Record(uploaded_));
  status.Update(stream_.QueueBehind(uploaded_));
  return status;
}

absl::Status Transfers::Download(std::byte* destination, const std::byte* source, int64_t bytes) {
  BERTH_RETURN_IF_ERROR(launches_.Flush());
  if (bytes < kLeastOverlappedBytes) return staging_->Download(destination, source, bytes);
  BERTH_RETURN_IF_ERROR(OrderSideStream(source, bytes));
  return side_staging_->Download(destination, source, bytes);
}

absl::Status Transfers::Copy(std::byte* destination, const std::byte* source, int64_t bytes) {
  BERTH_RETURN_IF_ERROR(launches_.Flush());
  uses_.Note(destination, bytes);
  uses_.Note(source, bytes);
  return stream_.Copy(destination, source, bytes, cudaMemcpyDeviceToDevice);
}

absl::Status Transfers::Zero(std::byte* destination, int64_t bytes) {
  BERTH_RETURN_IF_ERROR(launches_.Flush());
  uses_.Note(destination, bytes);
  return stream_.Zero(destination, bytes);
}

// The main stream is behind every upload, and a download has ended when it returns.
absl::Status Transfers::Finish() {
  BERTH_RETURN_IF_ERROR(launches_.Flush());
  BERTH_RETURN_IF_ERROR(stream_.Synchronize());
  uses_.Clear();
  return absl::OkStatus();
}

}  // namespace berth::cuda
