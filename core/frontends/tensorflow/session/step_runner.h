#pragma once

#include <memory>
#include <vector>

#include "core/frontends/tensorflow/session/session_graph.h"
#include "core/runtime/admission.h"
#include "core/runtime/step.h"
#include "core/runtime/step_context.h"

namespace berth {

// Takes one step through its segments: finds or compiles each, and executes it. For one thread.
class StepRunner {
 public:
  struct Options {
    bool trace = false;
    bool check_feed_shapes = false;
    std::chrono::nanoseconds* waited = nullptr;  // Gets the time spent waiting for the device.
  };

  // Where a step stands between segments.
  struct State {
    Continuation at;
    std::vector<Datum> values;
  };

  StepRunner(SessionGraph& graph, const Cancellation& cancellation, StringPool& strings,
             Options options);

  // Runs from `at` to the end of the step's stage, and gives the fetches. `rest`, unless null,
  // receives what a later stage goes on from.
  absl::StatusOr<std::vector<Datum>> Run(const ScheduledStep& step, const Continuation& at,
                                         std::vector<Datum> values, State* rest = nullptr);

  // Compiles the step's first segment, with no look at the cache, and fails as Run would before it
  // starts. `report`, unless null, receives the timeline.
  absl::StatusOr<StepForecast> Forecast(const ScheduledStep& step, absl::Span<const Datum> feeds,
                                        v1::MemoryReport* report);

  // What the step has left with StepServices::AfterStep, and how another runner then does it.
  auto TakeLaterWork() { return std::exchange(shared_->later_work, {}); }
  void RunLaterWork(const StepServices::LaterWork& work, const std::function<bool()>& should_pause);

  // With the timings, trace and warnings so far.
  StepResult Finish(const std::vector<Datum>& fetches) &&;

 private:
  // For a function that a host instruction of `caller` calls.
  StepRunner(const StepRunner& caller, StepContext::Shared& shared, StringPool& strings,
             PassState& pass);

  StepContext::FunctionCaller FunctionCaller();
  absl::StatusOr<std::shared_ptr<const CompiledSegment>> RunSegments(const ScheduledStep& step,
                                                                     const Continuation& at,
                                                                     std::vector<Datum>& values,
                                                                     bool remembers);

  // Checks and compiles the segment from `at` on.
  absl::StatusOr<std::shared_ptr<const CompiledSegment>> Compile(const ScheduledStep& step,
                                                                 const Continuation& at,
                                                                 absl::Span<const Datum> values,
                                                                 int64_t budget_bytes = 0);

  // Takes the device turn, and gives a variant that recomputes if only that fits.
  absl::StatusOr<std::shared_ptr<const CompiledSegment>> Lightened(
      const std::shared_ptr<const CompiledSegment>& compiled, const ScheduledStep& step,
      const Continuation& at, absl::Span<const Datum> values);

  // Takes the device turn, and gives whether the segment may have to spill.
  absl::StatusOr<bool> Admit(const CompiledSegment& compiled, const ScheduledStep& step,
                             const Continuation& at, absl::Span<const Datum> values);
  Admission AdmissionOf(const CompiledSegment& compiled, const ScheduledStep& step) const;
  BatchSizes LargestBatch(const ScheduledStep& step, absl::Span<const Datum> feeds);

  absl::StatusOr<std::vector<Datum>> CallFunction(StepContext::Shared& shared,
                                                  const FunctionRef& function,
                                                  std::vector<Datum> arguments,
                                                  PassState& pass) const;
  void WarnOfSpilling(const HeapStats& before, const Executable& last);

  SessionGraph& graph_;
  const Options options_;
  const int call_depth_ = 0;
  const std::unique_ptr<StepContext::Shared> shared_;  // A function has its caller's.
  StepContext context_;
  StepResult result_;
};

}  // namespace berth
