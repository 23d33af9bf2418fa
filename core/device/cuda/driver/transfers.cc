#include "core/device/cuda/driver/transfers.h"

#include <utility>

namespace berth::cuda {
namespace {

// So few launches are not worth running beside an upload.
constexpr size_t kMostLaunchesOvertaken = 32;

}  // namespace

Transfers::Transfers(const Stream& stream, LaunchQueue& launches, UseHistory& uses,
                     Stream side_stream)
    : stream_(stream), launches_(launches), uses_(uses), side_stream_(std::move(side_stream)) {}

absl::StatusOr<std::unique_ptr<Transfers>> Transfers::Create(const Stream& stream,
                                                             LaunchQueue& launches,
                                                             UseHistory& uses) {
  BERTH_ASSIGN_OR_RETURN(Stream side_stream, Stream::Create(stream.ordinal()));
  std::unique_ptr<Transfers> transfers(
      new Transfers(stream, launches, uses, std::move(side_stream)));
  BERTH_ASSIGN_OR_RETURN(transfers->staging_, Staging::Create(stream, 4 * kMiB));
  BERTH_ASSIGN_OR_RETURN(transfers->uploaded_, stream.CreateEvent());
  return transfers;
}

absl::Status Transfers::OrderSideStream(const std::byte* address, int64_t bytes) {
  BERTH_RETURN_IF_ERROR(uses_.EndPeriod());
  const Event* last_use = uses_.LastUseOf(address, bytes);
  return last_use == nullptr ? absl::OkStatus() : side_stream_.QueueBehind(*last_use);
}

absl::Status Transfers::Upload(std::byte* destination, const std::byte* source, int64_t bytes) {
  if (bytes < kLeastOverlappedBytes) return launches_.Upload(destination, source, bytes);
  // A step's feeds come this way: with nothing to overlap, they need no events and cut no batch.
  if (launches_.is_idle() && launches_.pending() <= kMostLaunchesOvertaken &&
      !uses_.IsUsedInOpenPeriod(destination, bytes)) {
    uses_.Note(destination, bytes);
    has_uploaded_ = true;
    return staging_->Upload(stream_, destination, source, bytes);
  }
  BERTH_RETURN_IF_ERROR(launches_.Flush());
  BERTH_RETURN_IF_ERROR(OrderSideStream(destination, bytes));
  has_uploaded_ = true;
  // After a failure too, since some pieces may be under way.
  absl::Status status = staging_->Upload(side_stream_, destination, source, bytes);
  status.Update(side_stream_.Record(uploaded_));
  status.Update(stream_.QueueBehind(uploaded_));
  return status;
}

absl::Status Transfers::Download(std::byte* destination, const std::byte* source, int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  BERTH_RETURN_IF_ERROR(launches_.Flush());
  if (bytes >= kLeastOverlappedBytes && !launches_.is_idle()) {
    BERTH_RETURN_IF_ERROR(OrderSideStream(source, bytes));
    return staging_->Download(side_stream_, destination, source, bytes);
  }
  BERTH_RETURN_IF_ERROR(staging_->Download(stream_, destination, source, bytes));
  NoteIdle();
  return absl::OkStatus();
}

absl::Status Transfers::Finish() {
  BERTH_RETURN_IF_ERROR(launches_.Flush());
  if (launches_.is_idle() && !has_uploaded_) return absl::OkStatus();
  BERTH_RETURN_IF_ERROR(stream_.Synchronize());
  NoteIdle();
  return absl::OkStatus();
}

// The main stream is behind every upload, and a download has ended when it returns.
void Transfers::NoteIdle() {
  has_uploaded_ = false;
  launches_.NoteIdle();
  staging_->NoteIdle();
  uses_.Clear();
}

}  // namespace berth::cuda
