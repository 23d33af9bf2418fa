#include "core/runtime/admission.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include "core/base/units.h"
#include "core/ir/variable.h"
#include "core/runtime/buffer_kinds.h"
#include "core/runtime/loop_forecast.h"

namespace berth {

Admission::Admission(const Executable& executable, const Heap& heap, const MemoryOwner& owner,
                     bool before_initialization, bool is_partial)
    : executable_(executable),
      footprint_(executable.footprint()),
      heap_(heap),
      owner_(owner),
      is_partial_(is_partial) {
  if (!before_initialization) return;
  int64_t existing_bytes = 0;
  for (const BufferSpec& buffer : executable.program().buffers) {
    if (buffer.variable != nullptr && buffer.variable->shape())
      existing_bytes += AlignedBytes(buffer.bytes());
  }
  unborn_bytes_ = std::max<int64_t>(footprint_.variable_bytes - existing_bytes, 0);
}

void Admission::CountLoops() { loop_bytes_ = BytesAtEndOfLoops(executable_); }

int64_t Admission::LeastBytes() const {
  return std::max(footprint_.least_bytes, loop_bytes_) + executable_.MissingConstantBytes() +
         unborn_bytes_;
}

bool Admission::IsLowerBound() const { return footprint_.is_lower_bound || is_partial_; }

Admission::Fit Admission::fit() const {
  const int64_t planned =
      std::max(footprint_.planned_bytes, loop_bytes_) + executable_.MissingConstantBytes();
  if (heap_.CouldFit(&owner_, planned + unborn_bytes_, planned + footprint_.variable_bytes)) {
    return Fit::kAtOnce;
  }
  return heap_.CouldFit(&owner_, LeastBytes(), footprint_.largest_instruction_bytes)
             ? Fit::kPiecemeal
             : Fit::kNot;
}

bool Admission::FitsAfterOtherSteps() const {
  const HeapSnapshot snapshot = heap_.Snapshot();
  int64_t passing_bytes = 0;
  for (const auto* entries : {&snapshot.chunks, &snapshot.evicted}) {
    for (const HeapSnapshot::Entry& entry : *entries) {
      if (entry.tag != nullptr && BelongsToStep(entry.tag->kind)) passing_bytes += entry.bytes;
    }
  }
  return passing_bytes > 0 &&
         heap_.CouldFit(&owner_, std::max<int64_t>(LeastBytes() - passing_bytes, 0),
                        footprint_.largest_instruction_bytes);
}

absl::StatusOr<Admission::Fit> Admission::AwaitRoom(StepContext& context) const {
  constexpr std::chrono::seconds kLongestWait(10);  // Another step may never end.
  constexpr std::chrono::milliseconds kWaitBetweenTries(2);
  BERTH_RETURN_IF_ERROR(context.AcquireTurn());
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  Fit found = fit();
  while (found == Fit::kNot && std::chrono::steady_clock::now() < deadline &&
         FitsAfterOtherSteps()) {
    BERTH_RETURN_IF_ERROR(context.Wait([&] {
      std::this_thread::sleep_for(kWaitBetweenTries);
      return context.CheckCancelled();
    }));
    found = fit();
  }
  return found;
}

int64_t Admission::RoomBytes() const {
  const int64_t constants = executable_.MissingConstantBytes();
  int64_t room = 0;
  for (int64_t step = footprint_.planned_bytes / 2; step > footprint_.planned_bytes / 2048;
       step /= 2) {
    const int64_t tried = room + step + constants;
    if (heap_.CouldFit(&owner_, tried + unborn_bytes_, tried + footprint_.variable_bytes))
      room += step;
  }
  return room;
}

std::optional<Diagnosis> Admission::Recomputing() const {
  const auto [bytes, extra_work, meets_budget] = executable_.program().recomputation;
  if (bytes == 0) return std::nullopt;
  const auto percent = static_cast<int>(std::ceil(100 * extra_work));
  return Diagnosis{
      .kind = Diagnosis::Kind::kPerformance,
      .code = absl::StatusCode::kOk,
      .message = absl::StrCat("To fit, the step computes ", FormatBytes(bytes),
                              " of tensors again instead of keeping them, which is about ", percent,
                              "% more work."),
      .facts = {{"recomputed_bytes", absl::StrCat(bytes)},
                {"extra_work_percent", absl::StrCat(percent)}},
      .fix = "A smaller batch avoids that."};
}

absl::Status Admission::Refuse(BatchSizes batch) const {
  RefusedRequest request = executable_.RequestFor(footprint_.largest_at_peak);
  request.step_bytes = LeastBytes();
  request.batch_size = batch.fed;
  request.largest_batch_size = batch.fitting;
  return OutOfMemoryError(heap_, request, executable_.Timeline(), IsLowerBound());
}

StepForecast Admission::Forecast(v1::MemoryReport* report) const {
  StepForecast forecast{
      .peak_bytes =
          footprint_.variable_bytes + executable_.MissingConstantBytes() +
          std::max(fit() == Fit::kAtOnce ? footprint_.planned_bytes : footprint_.least_bytes,
                   loop_bytes_),
      .peak_is_lower_bound = IsLowerBound(),
      .program = executable_.program().ToString(
          [&](int32_t origin) { return executable_.NodeOf(origin).name; })};
  if (forecast.peak_bytes > heap_.stats().limit_bytes) {
    forecast.warnings.push_back(
        {.kind = Diagnosis::Kind::kPerformance,
         .code = absl::StatusCode::kOk,
         .message = "The step fits only by spilling to host memory, which is slow."});
  }
  if (std::optional<Diagnosis> warning = Recomputing())
    forecast.warnings.push_back(*std::move(warning));
  if (report != nullptr) AddStepPlan(executable_.Timeline(), IsLowerBound(), *report);
  return forecast;
}

}  // namespace berth
