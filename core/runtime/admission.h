#pragma once

#include "core/runtime/executable.h"
#include "core/runtime/largest_batch.h"
#include "core/runtime/step.h"
#include "core/runtime/step_context.h"

namespace berth {

// Whether one program fits in the heap as it is at the time of each call. It changes nothing, and
// its caller must hold the device turn.
class Admission {
 public:
  enum class Fit : uint8_t {
    kAtOnce,
    kPiecemeal,  // Each buffer must be allocated on its own, and some may spill.
    kNot,
  };

  // With `before_initialization`, variables that have no value yet count as if they had. With
  // `is_partial`, the step goes on after this program.
  Admission(const Executable& executable, const Heap& heap, const MemoryOwner& owner,
            bool before_initialization, bool is_partial);

  // From now on, counts what loops of a known length keep. That takes too long for every step.
  void CountLoops();

  Fit fit() const;

  // Takes the turn, and gives fit() after waiting a while for running steps whose memory would
  // make room. Only for a step that has not begun, which holds nothing that they could wait for.
  absl::StatusOr<Fit> AwaitRoom(StepContext& context) const;

  // The largest plan with which it would fit at once, to within a thousandth.
  int64_t RoomBytes() const;

  // A warning if the program recomputes.
  std::optional<Diagnosis> Recomputing() const;

  // The error that explains Fit::kNot.
  absl::Status Refuse(BatchSizes batch) const;

  // What a run would take. `report`, unless null, receives its timeline.
  StepForecast Forecast(v1::MemoryReport* report) const;

 private:
  bool FitsAfterOtherSteps() const;
  int64_t LeastBytes() const;
  bool IsLowerBound() const;

  const Executable& executable_;
  const Footprint& footprint_;
  const Heap& heap_;
  const MemoryOwner& owner_;
  const bool is_partial_;
  int64_t unborn_bytes_ = 0;
  int64_t loop_bytes_ = 0;
};

}  // namespace berth
