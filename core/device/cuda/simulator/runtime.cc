// The CUDA runtime: cards, streams, events and copies.

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "core/device/cuda/simulator/machine.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): CUDA's name for it.
struct CUevent_st {
  berth::cuda::simulator::Queue* queue = nullptr;  // Null until it is recorded.
  int64_t work_before = 0;
};

namespace berth::cuda::simulator {
namespace {

cudaError_t Wait(Machine& machine, Queue& queue, int64_t count) {
  if (const cudaError_t error = machine.ForbidCapture("a wait")) return error;
  if (count > queue.done) ++machine.counters.synchronizations;
  machine.ExportCounters();
  return machine.RunUntil(queue, count);
}

// Whether another stream has a kernel to run for which the current one has not been told to wait.
bool RunsBesideAKernel(const Machine& machine) {
  const Queue& own = *machine.current;
  return std::ranges::any_of(machine.queues, [&](const Queue& other) {
    const int64_t awaited = own.awaited == &other ? own.awaited_count : 0;
    return &other != &own && other.kernels_end > std::max(other.done, awaited);
  });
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
  const MachineLock machine;
  *stream = reinterpret_cast<cudaStream_t>(&machine->queues.emplace_back());
  return machine->Admit(*stream);
}

cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) { return cudaSuccess; }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const MachineLock machine;
  if (const cudaError_t error = machine->Admit(stream)) return error;
  if (machine->settings.fault == PlantedFault::kMissingStreamSynchronization) return cudaSuccess;
  return Wait(*machine, *machine->current, machine->current->enqueued());
}

cudaError_t cudaDeviceSynchronize() {
  const MachineLock machine;
  for (Queue& queue : machine->queues) {
    if (const cudaError_t error = Wait(*machine, queue, queue.enqueued())) return error;
  }
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const MachineLock machine;
  if (const cudaError_t error = machine->ForbidCapture("a wait for another stream")) return error;
  if (const cudaError_t error = machine->Admit(stream)) return error;
  if (event->queue == nullptr || machine->settings.fault == PlantedFault::kMissingStreamWait) {
    return cudaSuccess;
  }
  machine->current->awaited = event->queue;
  machine->current->awaited_count = std::max(machine->current->awaited_count, event->work_before);
  machine->EnqueueOther([&machine = *machine, recorded = *event] {
    return machine.RunUntil(*recorded.queue, recorded.work_before);
  });
  return cudaSuccess;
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
  if (const cudaError_t error = machine->Admit(stream)) return error;
  *event = {machine->current, machine->current->enqueued()};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const MachineLock machine;
  ++machine->counters.calls;
  if (machine->settings.fault == PlantedFault::kMissingEventSynchronization) return cudaSuccess;
  if (event->queue == nullptr) return machine->sticky_error;
  return Wait(*machine, *event->queue, event->work_before);
}

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned /*flags*/) {
  *address = MachineLock()->memory.AllocatePinned(static_cast<int64_t>(bytes));
  return *address == nullptr ? cudaErrorMemoryAllocation : cudaSuccess;
}

cudaError_t cudaFreeHost(void* address) {
  const MachineLock machine;
  machine->RunAll();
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
  if (kind == cudaMemcpyHostToDevice) ++machine->counters.uploads;
  if (RunsBesideAKernel(*machine)) machine->counters.bytes_beside_kernels += bytes;
  machine->EnqueueOther([=] {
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
  machine->EnqueueOther([=, &memory = machine->memory] {
    std::byte* contents = memory.Contents(destination, static_cast<int64_t>(count));
    if (contents == nullptr) return Refuse(cudaErrorIllegalAddress, "a memset of unmapped memory");
    std::memset(contents, value, count);
    return cudaSuccess;
  });
  return cudaSuccess;
}

}  // extern "C"

}  // namespace berth::cuda::simulator
