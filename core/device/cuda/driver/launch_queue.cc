#include "core/device/cuda/driver/launch_queue.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace berth::cuda {
namespace {

// Graphs take memory outside the heap, a few KiB for each launch.
constexpr int64_t kRememberedLaunches = 1 << 16;

constexpr int64_t kParameterAlignment = 8;

// Enough for the host inputs of any launch.
constexpr int64_t kLaunchParameterBytes = kMaxMapOperands * kParameterAlignment;

uint64_t Word(const void* address) { return reinterpret_cast<uint64_t>(address); }
void* AddressIn(uint64_t word) { return reinterpret_cast<void*>(word); }

// The bytes that an operand spans, from the address of its first element.
struct Extent {
  size_t operand = 0;
  int64_t offset = 0;
  int64_t bytes = 0;
};

std::vector<Extent> ExtentsOf(const KernelSpec& spec) {
  std::vector<Extent> extents;
  for (size_t i = 0; i < spec.inputs.size() + spec.outputs.size(); ++i) {
    const bool is_input = i < spec.inputs.size();
    const Layout& layout = is_input ? spec.inputs[i] : spec.outputs[i - spec.inputs.size()];
    if (layout.elements() == 0 || (is_input && ((spec.host_inputs >> i) & 1U) != 0)) continue;
    Extent& extent = extents.emplace_back(i, 0, SizeOf(layout.dtype));
    for (int axis = 0; axis < layout.rank(); ++axis) {
      const int64_t reach = (layout.shape[axis] - 1) * layout.strides[axis] * SizeOf(layout.dtype);
      extent.offset += std::min<int64_t>(reach, 0);
      extent.bytes += std::abs(reach);
    }
  }
  return extents;
}

int HostBytes(const KernelSpec& spec, size_t input) {
  if (((spec.host_inputs >> input) & 1U) == 0) return 0;
  const Layout& layout = spec.inputs[input];
  return static_cast<int>(SizeOf(layout.dtype) * (layout.IsUniform() ? 1 : layout.elements()));
}

}  // namespace

struct LaunchQueue::Routine {
  uint64_t id = 0;
  std::unique_ptr<Kernel> kernel;
  std::vector<int> host_bytes;  // For each operand: 0 unless it is a host input.
  std::vector<Extent> extents;
  bool is_check = false;
  bool has_run = false;
};

class LaunchQueue::QueuedKernel final : public Kernel {
 public:
  QueuedKernel(LaunchQueue& queue, std::shared_ptr<Routine> routine)
      : queue_(queue), routine_(std::move(routine)) {}

  int64_t workspace_bytes() const override { return routine_->kernel->workspace_bytes(); }
  absl::Status Launch(const LaunchArguments& arguments) override {
    return queue_.Launch(routine_, arguments);
  }

 private:
  LaunchQueue& queue_;
  const std::shared_ptr<Routine> routine_;
};

LaunchQueue::LaunchQueue(const Stream& stream, FaultRecord& faults, UseHistory& uses,
                         Fallbacks& fallbacks, Staging staging)
    : stream_(stream),
      faults_(faults),
      uses_(uses),
      fallbacks_(fallbacks),
      staging_(std::move(staging)),
      batches_(kRememberedLaunches) {}

absl::StatusOr<std::unique_ptr<LaunchQueue>> LaunchQueue::Create(const Stream& stream,
                                                                 FaultRecord& faults,
                                                                 UseHistory& uses,
                                                                 Fallbacks& fallbacks) {
  BERTH_ASSIGN_OR_RETURN(Staging staging, Staging::Create(stream, kParameterBytes));
  std::unique_ptr<LaunchQueue> queue(
      new LaunchQueue(stream, faults, uses, fallbacks, std::move(staging)));
  BERTH_ASSIGN_OR_RETURN(queue->block_, stream.Allocate(kParameterBytes));
  BERTH_ASSIGN_OR_RETURN(queue->last_full_batch_, stream.CreateEvent());
  return queue;
}

std::unique_ptr<Kernel> LaunchQueue::Adopt(std::unique_ptr<Kernel> kernel, const KernelSpec& spec) {
  auto routine = std::make_shared<Routine>(
      Routine{.id = ++routines_made_,
              .kernel = std::move(kernel),
              .host_bytes = std::vector<int>(spec.inputs.size() + spec.outputs.size()),
              .extents = ExtentsOf(spec),
              .is_check = std::holds_alternative<CheckRange>(spec.primitive)});
  for (size_t i = 0; i < spec.inputs.size(); ++i) routine->host_bytes[i] = HostBytes(spec, i);
  return std::make_unique<QueuedKernel>(*this, std::move(routine));
}

absl::Status LaunchQueue::Launch(const std::shared_ptr<Routine>& routine,
                                 const LaunchArguments& arguments) {
  BERTH_RETURN_IF_ERROR(FlushUnlessRoomFor(kLaunchParameterBytes));
  for (const Extent& extent : routine->extents) {
    uses_.Note(static_cast<std::byte*>(arguments.operands[extent.operand]) + extent.offset,
               extent.bytes);
  }
  const int64_t workspace_bytes = routine->kernel->workspace_bytes();
  if (workspace_bytes > 0) uses_.Note(arguments.workspace, workspace_bytes);
  routines_.push_back(routine);
  words_.insert(words_.end(), {routine->id, workspace_bytes > 0 ? Word(arguments.workspace) : 0,
                               routine->is_check ? static_cast<uint64_t>(arguments.tag) : 0});
  for (size_t i = 0; i < routine->host_bytes.size(); ++i) {
    const int bytes = routine->host_bytes[i];
    void* const operand = arguments.operands[i];
    words_.push_back(Word(bytes == 0 ? operand : AddParameter(operand, bytes)));
  }
  has_check_ |= routine->is_check;
  if (routine->has_run) return FlushIfFull();
  // The first launch loads the kernel, and an error in that belongs to this caller.
  BERTH_RETURN_IF_ERROR(Flush());
  routine->has_run = true;
  return absl::OkStatus();
}

absl::Status LaunchQueue::Upload(std::byte* destination, const std::byte* source, int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  BERTH_RETURN_IF_ERROR(FlushUnlessRoomFor(bytes));
  return Copy(destination, AddParameter(source, bytes), bytes);
}

absl::Status LaunchQueue::Copy(std::byte* destination, const std::byte* source, int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  uses_.Note(destination, bytes);
  if (source != nullptr) uses_.Note(source, bytes);
  routines_.emplace_back();
  words_.insert(words_.end(), {0, Word(destination), Word(source), static_cast<uint64_t>(bytes)});
  return FlushIfFull();
}

absl::Status LaunchQueue::Zero(std::byte* destination, int64_t bytes) {
  return Copy(destination, nullptr, bytes);
}

std::byte* LaunchQueue::AddParameter(const void* value, int64_t bytes) {
  const size_t offset = parameters_.size();
  parameters_.resize(offset + ((bytes + kParameterAlignment - 1) & -kParameterAlignment));
  std::memcpy(&parameters_[offset], value, bytes);
  return block_.get() + offset;
}

absl::Status LaunchQueue::FlushUnlessRoomFor(int64_t parameter_bytes) {
  return std::ssize(parameters_) + parameter_bytes > kParameterBytes ? Flush() : absl::OkStatus();
}

absl::Status LaunchQueue::FlushIfFull() {
  if (pending() < (is_idle() ? kLongestFirstBatch : kLongestBatch)) return absl::OkStatus();
  // A long step must not run far ahead of the card, or it could neither give way nor be cancelled.
  absl::Status status;
  if (++full_batches_since_idle_ > 2) {
    status.Update(stream_.Await(last_full_batch_));
    status.Update(stream_.Record(last_full_batch_));
  }
  status.Update(Flush());
  return status;
}

absl::Status LaunchQueue::Flush() {
  if (routines_.empty()) return absl::OkStatus();
  ++batches_since_idle_;
  absl::Status status =
      staging_.Upload(stream_, block_.get(), parameters_.data(), std::ssize(parameters_));
  if (status.ok()) status = pending() < kShortestGraph ? LaunchEach() : Submit();
  routines_.clear();
  words_.clear();
  parameters_.clear();
  has_check_ = false;
  return status;
}

void LaunchQueue::NoteIdle() {
  batches_since_idle_ = full_batches_since_idle_ = 0;
  staging_.NoteIdle();
}

absl::Status LaunchQueue::Submit() {
  std::string key(reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(uint64_t));
  key += faults_.guard() != nullptr ? 'g' : 'u';
  Batch* const batch = batches_.Find(key);
  if (batch == nullptr) {
    batches_.Put(key, {.runs = 1}, std::ssize(routines_));
    return LaunchEach();
  }
  BERTH_RETURN_IF_ERROR(stream_.MakeCurrent());
  const auto earlier_runs = batch->runs;
  if (earlier_runs <= kRunsBeforeCapture) ++batch->runs;
  if (earlier_runs == kRunsBeforeCapture) {
    const std::string subject = absl::StrCat("a batch of ", pending(), " launches");
    if (fallbacks_.IsDisabled(Facility::kGraphs)) {
      fallbacks_.Note(Facility::kGraphs, Cause::kDisabled, subject);
    } else if (absl::StatusOr<Graph> graph = Capture(); graph.ok()) {
      batch->graph = *std::move(graph);
      batch->routines = routines_;
    } else {  // If the error is a sticky one, the plain launches report it.
      fallbacks_.Note(Facility::kGraphs, Cause::kRefused,
                      absl::StrCat(subject, ": ", graph.status().message()));
    }
  }
  if (batch->graph == nullptr) return LaunchEach();
  if (has_check_) faults_.NoteCheck();
  return Check(cudaGraphLaunch(batch->graph.get(), stream_.handle()), "launch a graph");
}

absl::Status LaunchQueue::LaunchEach() {
  const uint64_t* word = words_.data();
  std::array<void*, kMaxMapOperands> operands{};
  for (const std::shared_ptr<Routine>& routine : routines_) {
    if (routine == nullptr) {
      void* const destination = AddressIn(word[1]);
      const auto bytes = static_cast<int64_t>(word[3]);
      BERTH_RETURN_IF_ERROR(word[2] == 0 ? stream_.Zero(destination, bytes)
                                         : stream_.Copy(destination, AddressIn(word[2]), bytes,
                                                        cudaMemcpyDeviceToDevice));
      word += 4;
      continue;
    }
    const size_t count = routine->host_bytes.size();
    std::transform(word + 3, word + 3 + count, operands.begin(), AddressIn);
    BERTH_RETURN_IF_ERROR(routine->kernel->Launch(
        {operands.data(), AddressIn(word[1]), static_cast<int64_t>(word[2])}));
    word += 3 + count;
  }
  return absl::OkStatus();
}

absl::StatusOr<LaunchQueue::Graph> LaunchQueue::Capture() {
  // The global mode would forbid other threads to prepare kernels meanwhile.
  BERTH_RETURN_IF_ERROR(
      Check(cudaStreamBeginCapture(stream_.handle(), cudaStreamCaptureModeThreadLocal),
            "begin a capture"));
  absl::Status status = LaunchEach();
  cudaGraph_t handle = nullptr;
  status.Update(Check(cudaStreamEndCapture(stream_.handle(), &handle), "end a capture"));
  const Owned<cudaGraph_t, cudaGraphDestroy> graph(handle);
  BERTH_RETURN_IF_ERROR(status);
  cudaGraphExec_t executable = nullptr;
  BERTH_RETURN_IF_ERROR(
      Check(cudaGraphInstantiateWithFlags(&executable, handle, 0), "instantiate a graph"));
  return Graph(executable);
}

}  // namespace berth::cuda
