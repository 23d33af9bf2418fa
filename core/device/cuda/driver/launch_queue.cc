#include "core/device/cuda/driver/launch_queue.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace berth::cuda {
namespace {

// Graphs take memory outside the heap, a few KiB for each launch.
constexpr int64_t kRememberedLaunches = 1 << 15;

// Random takes a new counter each time, and CheckRange records an event. The others call libraries
// for work that is long beside its launch.
bool IsBatched(const Primitive& primitive) {
  return std::holds_alternative<Map>(primitive) || std::holds_alternative<Reduce>(primitive) ||
         std::holds_alternative<MatMul>(primitive) || std::holds_alternative<Scan>(primitive) ||
         std::holds_alternative<Gather>(primitive) || std::holds_alternative<Pool>(primitive);
}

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

}  // namespace

struct LaunchQueue::Routine {
  uint64_t id = 0;
  std::unique_ptr<Kernel> kernel;
  std::vector<int> value_bytes;  // For each operand: 0 unless it is passed by value.
  std::vector<Extent> extents;
  bool is_batched = false;
  bool waits_for_checks = false;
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
                         bool uses_graphs)
    : stream_(stream),
      faults_(faults),
      uses_(uses),
      uses_graphs_(uses_graphs),
      batches_(kRememberedLaunches) {}

std::unique_ptr<Kernel> LaunchQueue::Adopt(std::unique_ptr<Kernel> kernel, const KernelSpec& spec) {
  const auto* product = std::get_if<MatMul>(&spec.primitive);
  auto routine = std::make_shared<Routine>(
      Routine{.id = ++routines_made_,
              .kernel = std::move(kernel),
              .value_bytes = std::vector<int>(spec.inputs.size() + spec.outputs.size()),
              .extents = ExtentsOf(spec),
              .is_batched = uses_graphs_ && IsBatched(spec.primitive),
              .waits_for_checks = product != nullptr && product->accumulate});
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    if (((spec.host_inputs >> i) & 1U) != 0) routine->value_bytes[i] = SizeOf(spec.inputs[i].dtype);
  }
  return std::make_unique<QueuedKernel>(*this, std::move(routine));
}

absl::Status LaunchQueue::Launch(const std::shared_ptr<Routine>& routine,
                                 const LaunchArguments& arguments) {
  for (const Extent& extent : routine->extents) {
    uses_.Note(static_cast<std::byte*>(arguments.operands[extent.operand]) + extent.offset,
               extent.bytes);
  }
  if (const int64_t bytes = routine->kernel->workspace_bytes(); bytes > 0) {
    uses_.Note(arguments.workspace, bytes);
  }
  // The first launch loads the kernel. That cannot be captured, and its errors belong to the
  // caller.
  if (!routine->is_batched || !routine->has_run) {
    BERTH_RETURN_IF_ERROR(Flush());
    BERTH_RETURN_IF_ERROR(routine->kernel->Launch(arguments));
    routine->has_run = true;
    return absl::OkStatus();
  }
  routines_.push_back(routine);
  words_.push_back(routine->id);
  words_.push_back(reinterpret_cast<uint64_t>(arguments.workspace));
  for (size_t i = 0; i < routine->value_bytes.size(); ++i) {
    const int bytes = routine->value_bytes[i];
    words_.push_back(bytes == 0 ? reinterpret_cast<uint64_t>(arguments.operands[i]) : 0);
    if (bytes > 0) std::memcpy(&words_.back(), arguments.operands[i], bytes);
  }
  return routines_.size() == kLongestBatch ? Flush() : absl::OkStatus();
}

absl::Status LaunchQueue::Flush() {
  if (routines_.empty()) return absl::OkStatus();
  absl::Status status = routines_.size() < kShortestGraph ? LaunchEach() : Submit();
  routines_.clear();
  words_.clear();
  return status;
}

absl::Status LaunchQueue::Submit() {
  // A batch holds no check, so after this wait its launches neither wait nor change their guard.
  if (std::ranges::any_of(routines_, &Routine::waits_for_checks)) {
    BERTH_ASSIGN_OR_RETURN(const bool is_raised, faults_.IsRaised());
    if (is_raised) return LaunchEach();
  }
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
    batch->graph = Capture();
    batch->routines = routines_;
  }
  if (batch->graph == nullptr) return LaunchEach();
  return Check(cudaGraphLaunch(batch->graph.get(), stream_.handle()), "launch a graph");
}

absl::Status LaunchQueue::LaunchEach() {
  uint64_t* word = words_.data();
  std::array<void*, kMaxMapOperands> operands{};
  for (const std::shared_ptr<Routine>& routine : routines_) {
    void* const workspace = reinterpret_cast<void*>(word[1]);
    word += 2;
    for (size_t i = 0; i < routine->value_bytes.size(); ++i, ++word) {
      operands[i] = routine->value_bytes[i] > 0 ? word : reinterpret_cast<void*>(*word);
    }
    BERTH_RETURN_IF_ERROR(routine->kernel->Launch({operands.data(), workspace}));
  }
  return absl::OkStatus();
}

LaunchQueue::Graph LaunchQueue::Capture() {
  cudaGraphExec_t executable = nullptr;
  // The global mode would forbid other threads to prepare kernels meanwhile.
  if (cudaStreamBeginCapture(stream_.handle(), cudaStreamCaptureModeThreadLocal) == cudaSuccess) {
    const bool launched = LaunchEach().ok();
    cudaGraph_t handle = nullptr;
    const bool ended = cudaStreamEndCapture(stream_.handle(), &handle) == cudaSuccess;
    const Owned<cudaGraph_t, cudaGraphDestroy> graph(handle);
    if (launched && ended && cudaGraphInstantiateWithFlags(&executable, handle, 0) == cudaSuccess) {
      return Graph(executable);
    }
  }
  cudaGetLastError();  // If the error is a sticky one, the plain launches report it.
  return nullptr;
}

}  // namespace berth::cuda
