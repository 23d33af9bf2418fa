// The CUDA runtime: cards, streams, events and copies.

#include <cstdio>
#include <cstring>

#include "core/device/cuda/simulator/machine.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): CUDA's name for it.
struct CUevent_st {
  int64_t work_before = 0;
};

namespace berth::cuda::simulator {
namespace {

cudaError_t Wait(Machine& machine, int64_t count) {
  if (const cudaError_t error = machine.ForbidCapture("a wait")) return error;
  if (count > machine.done) ++machine.counters.synchronizations;
  return machine.RunUntil(count);
}

bool Overlap(const void* a, const void* b, int64_t bytes) {
  return std::abs(reinterpret_cast<intptr_t>(a) - reinterpret_cast<intptr_t>(b)) < bytes;
}

// Where one side of a copy lives, or null.
void* Side(const Machine& machine, const void* address, int64_t bytes, bool on_host) {
  if (!on_host) return machine.memory.Contents(address, bytes);
  return machine.memory.IsPinned(address, bytes) ? const_cast<void*>(address) : nullptr;
}

int64_t& CopiedBytes(Counters& counters, cudaMemcpyKind kind) {
  if (kind == cudaMemcpyHostToDevice) return counters.bytes_to_device;
  return kind == cudaMemcpyDeviceToHost ? counters.bytes_to_host : counters.bytes_on_device;
}

}  // namespace

extern "C" {

const char* cudaGetErrorString(cudaError_t /*error*/) { return "see the simulator's output"; }

cudaError_t cudaGetLastError() { return MachineLock()->sticky_error; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = MachineLock()->settings.driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  const Settings settings = MachineLock()->settings;
  if (settings.driver_version / 1000 < CUDART_VERSION / 1000) return cudaErrorInsufficientDriver;
  if (settings.cards == 0) return cudaErrorNoDevice;
  *count = settings.cards;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*ordinal*/) {
  const Settings settings = MachineLock()->settings;
  *properties = {};
  std::snprintf(properties->name, sizeof(properties->name), "CUDA simulator");
  properties->major = settings.architecture / 10;
  properties->minor = settings.architecture % 10;
  properties->multiProcessorCount = settings.multiprocessors;
  properties->maxThreadsPerMultiProcessor = 2048;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int /*ordinal*/) {
  ThreadHasChosenCard() = true;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  if (flags != cudaStreamNonBlocking) return Refuse(cudaErrorInvalidValue, "a blocking stream");
  *stream = NonBlockingStream();
  return MachineLock()->Admit(*stream);
}

cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) { return cudaSuccess; }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const MachineLock machine;
  if (const cudaError_t error = machine->Admit(stream)) return error;
  if (machine->settings.fault == PlantedFault::kMissingStreamSynchronization) return cudaSuccess;
  return Wait(*machine, machine->enqueued());
}

cudaError_t cudaDeviceSynchronize() {
  const MachineLock machine;
  return Wait(*machine, machine->enqueued());
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const MachineLock machine;
  if (const cudaError_t error = machine->ForbidCapture("an event for the host")) return error;
  event->work_before = machine->enqueued();
  return machine->Admit(stream);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const MachineLock machine;
  if (machine->settings.fault == PlantedFault::kMissingEventSynchronization) return cudaSuccess;
  return Wait(*machine, event->work_before);
}

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned /*flags*/) {
  *address = MachineLock()->memory.AllocatePinned(static_cast<int64_t>(bytes));
  return *address == nullptr ? cudaErrorMemoryAllocation : cudaSuccess;
}

cudaError_t cudaFreeHost(void* address) {
  const MachineLock machine;
  machine->RunUntil(machine->enqueued());
  return machine->memory.FreePinned(address) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaMemcpyAsync(void* destination, const void* source, size_t count,
                            cudaMemcpyKind kind, cudaStream_t stream) {
  const MachineLock machine;
  if (const cudaError_t error = machine->Admit(stream)) return error;
  const auto bytes = static_cast<int64_t>(count);
  const auto sides = [=, &machine = *machine] {
    return std::pair(Side(machine, destination, bytes, kind == cudaMemcpyDeviceToHost),
                     Side(machine, source, bytes, kind == cudaMemcpyHostToDevice));
  };
  if (const auto [to, from] = sides(); to == nullptr || from == nullptr) {
    return Refuse(cudaErrorInvalidValue, "a copy needs mapped device memory or pinned host memory");
  }
  if (Overlap(destination, source, bytes)) return Refuse(cudaErrorInvalidValue, "a copy overlaps");
  CopiedBytes(machine->counters, kind) += bytes;
  machine->Enqueue([=] {
    const auto [to, from] = sides();
    if (to == nullptr || from == nullptr) {
      return Refuse(cudaErrorIllegalAddress, "memory was given back before a copy ran");
    }
    std::memcpy(to, from, bytes);
    return cudaSuccess;
  });
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* destination, int value, size_t count, cudaStream_t stream) {
  const MachineLock machine;
  if (const cudaError_t error = machine->Admit(stream)) return error;
  machine->Enqueue([=, &memory = machine->memory] {
    std::byte* contents = memory.Contents(destination, static_cast<int64_t>(count));
    if (contents == nullptr) return Refuse(cudaErrorIllegalAddress, "a memset of unmapped memory");
    std::memset(contents, value, count);
    return cudaSuccess;
  });
  return cudaSuccess;
}

}  // extern "C"

}  // namespace berth::cuda::simulator
