#include "core/device/cuda/driver/stream.h"

namespace berth::cuda {

absl::StatusOr<Stream> Stream::Create(int ordinal) {
  Stream stream(ordinal);
  BERTH_RETURN_IF_ERROR(stream.MakeCurrent());
  cudaStream_t handle = nullptr;
  BERTH_RETURN_IF_ERROR(
      Check(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking), "create a stream"));
  stream.handle_.reset(handle);
  return stream;
}

absl::Status Stream::MakeCurrent() const { return Check(cudaSetDevice(ordinal_), "use the GPU"); }

absl::Status Stream::Synchronize() const {
  BERTH_RETURN_IF_ERROR(MakeCurrent());
  return Check(cudaStreamSynchronize(handle()), "finish its work");
}

absl::Status Stream::Copy(void* destination, const void* source, int64_t bytes,
                          cudaMemcpyKind kind) const {
  if (bytes == 0) return absl::OkStatus();
  BERTH_RETURN_IF_ERROR(MakeCurrent());
  return Check(cudaMemcpyAsync(destination, source, bytes, kind, handle()), "copy");
}

absl::Status Stream::Zero(void* destination, int64_t bytes) const {
  if (bytes == 0) return absl::OkStatus();
  BERTH_RETURN_IF_ERROR(MakeCurrent());
  return Check(cudaMemsetAsync(destination, 0, bytes, handle()), "clear memory");
}

absl::StatusOr<DeviceBytes> Stream::Allocate(int64_t bytes) const {
  BERTH_RETURN_IF_ERROR(MakeCurrent());
  void* address = nullptr;
  BERTH_RETURN_IF_ERROR(Check(cudaMalloc(&address, bytes), "allocate memory"));
  return DeviceBytes(static_cast<std::byte*>(address));
}

absl::StatusOr<PinnedBytes> Stream::AllocatePinned(int64_t bytes) const {
  BERTH_RETURN_IF_ERROR(MakeCurrent());
  void* address = nullptr;
  BERTH_RETURN_IF_ERROR(
      Check(cudaHostAlloc(&address, bytes, cudaHostAllocMapped), "pin host memory"));
  return PinnedBytes(static_cast<std::byte*>(address));
}

absl::StatusOr<Event> Stream::CreateEvent() const {
  BERTH_RETURN_IF_ERROR(MakeCurrent());
  cudaEvent_t event = nullptr;
  BERTH_RETURN_IF_ERROR(
      Check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event"));
  return Event(event);
}

absl::Status Stream::Record(const Event& event) const {
  BERTH_RETURN_IF_ERROR(MakeCurrent());
  return Check(cudaEventRecord(event.get(), handle()), "record an event");
}

absl::Status Stream::Await(const Event& event) const {
  BERTH_RETURN_IF_ERROR(MakeCurrent());
  return Check(cudaEventSynchronize(event.get()), "finish its work");
}

absl::Status Stream::QueueBehind(const Event& event) const {
  BERTH_RETURN_IF_ERROR(MakeCurrent());
  return Check(cudaStreamWaitEvent(handle(), event.get(), 0), "order its work");
}

}  // namespace berth::cuda
