#include "core/device/cuda/simulator/machine.h"

#include <cstdio>
#include <cstdlib>

#include "absl/base/no_destructor.h"

namespace berth::cuda::simulator {
namespace {

// A real queue is finite too, and makes the host wait when it is full.
constexpr int64_t kQueueLength = 4096;

std::mutex& TheMutex() {
  static absl::NoDestructor<std::mutex> mutex;
  return *mutex;
}

Machine* TheMachine() {
  static absl::NoDestructor<Machine> machine;
  return machine.get();
}

// How many pieces of work run before the card fails by itself.
int64_t Lifetime() {
  static const char* const count = std::getenv("BERTH_SIMULATOR_FAILS_AFTER");
  return count != nullptr ? std::strtoll(count, nullptr, 10) : -1;
}

}  // namespace

void Complain(std::string_view what) {
  std::fprintf(stderr, "CUDA simulator: %.*s\n", static_cast<int>(what.size()), what.data());
}

cudaError_t Machine::Admit(cudaStream_t stream) const {
  if (!ThreadHasChosenCard()) {
    return Refuse(cudaErrorInvalidResourceHandle, "this thread has not called cudaSetDevice");
  }
  if (stream != NonBlockingStream()) {
    return Refuse(cudaErrorInvalidResourceHandle, "the default stream is not ordered with ours");
  }
  return sticky_error;
}

cudaError_t Machine::ForbidCapture(std::string_view call) const {
  if (capture == nullptr) return cudaSuccess;
  capture->is_broken = true;
  return Refuse(cudaErrorStreamCaptureUnsupported, std::string(call) + " during a capture");
}

void Machine::Enqueue(Work work) {
  if (capture != nullptr) return capture->work.push_back(std::move(work));
  queue.push_back(std::move(work));
  RunUntil(enqueued() - kQueueLength);
}

cudaError_t Machine::RunUntil(int64_t count) {
  for (; done < count; ++done) {
    if (done == Lifetime()) sticky_error = cudaErrorECCUncorrectable;
    if (sticky_error == cudaSuccess) sticky_error = queue.front()();
    queue.pop_front();
  }
  return sticky_error;
}

MachineLock::MachineLock() : lock_(TheMutex()), machine_(TheMachine()) {}

bool& ThreadHasChosenCard() {
  thread_local bool chosen = false;
  return chosen;
}

cudaStream_t NonBlockingStream() { return reinterpret_cast<cudaStream_t>(TheMachine()); }

void Reset(const Settings& settings) {
  const MachineLock machine;
  machine->RunUntil(machine->enqueued());
  machine->settings = settings;
  machine->memory.Clear();
  machine->counters = {};
  machine->sources.clear();
  machine->sticky_error = cudaSuccess;
}

Counters ReadCounters() { return MachineLock()->counters; }

std::vector<std::string> LoadedSources() { return MachineLock()->sources; }

}  // namespace berth::cuda::simulator
