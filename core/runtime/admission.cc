#include "core/runtime/admission.h"

#include "core/resources/variable.h"

namespace berth {

absl::StatusOr<bool> Admit(const Executable& executable, const Heap& heap, const MemoryOwner& owner,
                           int64_t extra_bytes) {
  const Footprint& footprint = executable.footprint();
  const int64_t constants = executable.MissingConstantBytes();
  const int64_t planned = footprint.planned_bytes + constants;
  if (heap.CouldFit(&owner, planned + extra_bytes, planned + footprint.variable_bytes))
    return false;
  const int64_t least = footprint.least_bytes + constants + extra_bytes;
  if (heap.CouldFit(&owner, least, footprint.largest_instruction_bytes)) return true;

  RefusedRequest request = executable.RequestFor(footprint.largest_at_peak);
  request.step_bytes = least;
  return OutOfMemoryError(heap, request, executable.Timeline(),
                          footprint.is_lower_bound || !executable.segment().finishes);
}

absl::StatusOr<StepForecast> Forecast(const Executable& executable, const Heap& heap,
                                      const MemoryOwner& owner, v1::MemoryReport* report) {
  const Footprint& footprint = executable.footprint();
  int64_t existing_bytes = 0;
  for (const BufferSpec& buffer : executable.program().buffers) {
    if (buffer.variable != nullptr && buffer.variable->shape())
      existing_bytes += AlignedBytes(buffer.bytes());
  }
  const int64_t unborn_bytes = std::max<int64_t>(footprint.variable_bytes - existing_bytes, 0);
  BERTH_ASSIGN_OR_RETURN(const bool is_piecemeal, Admit(executable, heap, owner, unborn_bytes));

  StepForecast forecast{
      .peak_bytes = footprint.variable_bytes + executable.MissingConstantBytes() +
                    (is_piecemeal ? footprint.least_bytes : footprint.planned_bytes),
      .peak_is_lower_bound = footprint.is_lower_bound || !executable.segment().finishes,
      .program = executable.program().ToString(
          [&](int32_t origin) { return executable.NodeOf(origin).name; })};
  if (forecast.peak_bytes > heap.stats().limit_bytes) {
    forecast.warnings.push_back(
        {.kind = Diagnosis::Kind::kPerformance,
         .code = absl::StatusCode::kOk,
         .message = "The step fits only by spilling to host memory, which is slow."});
  }
  if (report != nullptr) AddStepPlan(executable.Timeline(), forecast.peak_is_lower_bound, *report);
  return forecast;
}

}  // namespace berth
