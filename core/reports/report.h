#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "core/memory/heap.h"
#include "core/memory/planner.h"
#include "core/memory/tag.h"

namespace berth {
namespace v1 {
class MemoryReport;  // proto/berth/v1/memory.pb.h
}  // namespace v1

// One buffer of a step's plan.
struct PlannedTensor {
  std::string name;
  std::string type;  // "float32[32,784]"
  BufferKind kind = BufferKind::kTemporary;
  BufferUse use;
};

// A request that the heap, or admission, turned down.
struct RefusedRequest {
  const MemoryOwner* owner = nullptr;
  std::string node;
  std::string op;
  std::string shape;  // "[2,3]"
  std::string dtype;  // "float32"
  int64_t bytes = 0;  // Of this tensor.

  // If a whole step was refused before it ran: what it needs on top of what is live. The tensor
  // above is then the largest at its peak.
  int64_t step_bytes = 0;

  // The first dimension of the feeds, and the largest that planning found to fit. 0 if not known.
  int64_t batch_size = 0;
  int64_t largest_batch_size = 0;
};

// The heap as it is now. If `user` is given, all that other users hold shows as one nameless
// owner's.
v1::MemoryReport ReportOn(const Heap& heap, const MemoryOwner* user = nullptr);

// Adds a step's timeline. `lower_bound` says that shapes depend on values, so more may be needed.
void AddStepPlan(std::span<const PlannedTensor> tensors, bool lower_bound,
                 v1::MemoryReport& report);

// Adds the request, and the verdict on it.
void AddRefusal(const RefusedRequest& request, v1::MemoryReport& report);

// ResourceExhausted that opens with "OOM when allocating tensor with shape[2,3] and type float32",
// goes on with the verdict in plain words, and carries the report.
absl::Status OutOfMemoryError(const v1::MemoryReport& report);

// All of the above in one call.
absl::Status OutOfMemoryError(const Heap& heap, const RefusedRequest& request,
                              std::span<const PlannedTensor> plan = {}, bool lower_bound = false);

// The report that an OutOfMemoryError() carries.
std::optional<v1::MemoryReport> AttachedMemoryReport(const absl::Status& status);

}  // namespace berth
