#include "core/device/cuda/simulator/machine.h"

#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_format.h"

namespace berth::cuda::simulator {
namespace {

// A real queue is finite too, and makes the host wait when it is full.
constexpr int64_t kQueueLength = 16384;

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

cudaError_t Machine::Admit() const {
  if (ThreadHasChosenCard()) return sticky_error;
  return Refuse(cudaErrorInvalidResourceHandle, "this thread has not called cudaSetDevice");
}

cudaError_t Machine::Admit(cudaStream_t stream) {
  if (stream == nullptr) {
    return Refuse(cudaErrorInvalidResourceHandle, "the default stream is not ordered with ours");
  }
  if (capture == nullptr) ++counters.calls;
  current = reinterpret_cast<Queue*>(stream);
  return Admit();
}

cudaError_t Machine::ForbidCapture(std::string_view call) const {
  if (capture == nullptr) return cudaSuccess;
  capture->is_broken = true;
  return Refuse(cudaErrorStreamCaptureUnsupported, std::string(call) + " during a capture");
}

void Machine::Enqueue(Work kernel) {
  if (capture == nullptr) current->kernels_end = current->enqueued() + 1;
  EnqueueOther(std::move(kernel));
}

void Machine::EnqueueOther(Work work) {
  if (capture != nullptr) return capture->work.push_back(std::move(work));
  current->work.push_back(std::move(work));
  const bool is_eager = settings.copy_streams_run_early && current->kernels_end == 0;
  RunUntil(*current, current->enqueued() - (is_eager ? 0 : kQueueLength));
}

cudaError_t Machine::RunUntil(Queue& queue, int64_t count) {
  for (; queue.done < count; ++queue.done) {
    if (work_run++ == Lifetime()) sticky_error = cudaErrorECCUncorrectable;
    if (sticky_error == cudaSuccess) sticky_error = queue.work.front()();
    queue.work.pop_front();
  }
  return sticky_error;
}

cudaError_t Machine::RunAll() {
  for (Queue& queue : queues) RunUntil(queue, queue.enqueued());
  return sticky_error;
}

void Machine::ExportCounters() const {
  static const char* const path = std::getenv("BERTH_SIMULATOR_COUNTERS");
  if (path == nullptr) return;
  std::ofstream(path) << absl::StrFormat(
      R"({"calls": %d, "uploads": %d, "launches": %d, "waits": %d, "bytes_to_device": %d, )"
      R"("bytes_to_host": %d, "pages_mapped": %d})",
      counters.calls, counters.uploads, counters.launches, counters.synchronizations,
      counters.bytes_to_device, counters.bytes_to_host, counters.pages_mapped);
}

MachineLock::MachineLock() : lock_(TheMutex()), machine_(TheMachine()) {}

bool& ThreadHasChosenCard() {
  thread_local bool chosen = false;
  return chosen;
}

void Reset(const Settings& settings) {
  const MachineLock machine;
  machine->RunAll();
  machine->settings = settings;
  machine->memory.Clear();
  machine->counters = {};
  machine->sources.clear();
  machine->sticky_error = cudaSuccess;
}

Counters ReadCounters() { return MachineLock()->counters; }

std::vector<std::string> LoadedSources() { return MachineLock()->sources; }

}  // namespace berth::cuda::simulator
