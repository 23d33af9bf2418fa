#include "core/runtime/step_runner.h"

#include <iterator>
#include <utility>

#include "core/base/units.h"
#include "core/check/check_step.h"
#include "core/runtime/executor.h"

namespace berth {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMaxCallDepth = 16;

}  // namespace

StepRunner::StepRunner(Workspace& workspace, const Cancellation& cancellation, StringPool& strings,
                       Options options)
    : workspace_(workspace),
      options_(options),
      context_(workspace.machine(), workspace.owner(), cancellation, strings,
               [this](const FunctionRef& function, std::vector<Datum> arguments) {
                 return CallFunction(function, std::move(arguments));
               }) {}

absl::StatusOr<std::vector<Datum>> StepRunner::Run(const Plan& plan, const Continuation& at,
                                                   std::vector<Datum> values, State* rest) {
  const Clock::time_point start = Clock::now();
  const HeapStats before = workspace_.machine().heap().stats();
  std::shared_ptr<const Executable> finished;  // Owns the continuation.
  while (finished == nullptr || !finished->segment().finishes) {
    BERTH_RETURN_IF_ERROR(context_.CheckCancelled());
    const Continuation& from = finished == nullptr ? at : finished->segment().next;
    std::string key = from.KeyFor(values);
    key += options_.check_feed_shapes ? 'c' : 'u';
    std::shared_ptr<const Executable> executable = workspace_.Find(plan, key, values);
    if (executable == nullptr || context_.ShouldYield()) context_.ReleaseTurn();
    if (executable == nullptr) {
      const Clock::time_point compile_start = Clock::now();
      BERTH_ASSIGN_OR_RETURN(executable, Compile(plan, from, values));
      if (rest == nullptr) workspace_.Remember(plan, key, executable);
      result_.compile_time += Clock::now() - compile_start;
    }
    BERTH_RETURN_IF_ERROR(context_.AcquireTurn());
    BERTH_ASSIGN_OR_RETURN(const bool has_run, Execute(*executable, context_, values,
                                                       options_.trace ? &result_.trace : nullptr));
    if (has_run) finished = std::move(executable);
  }
  context_.ReleaseTurn();
  result_.run_time = Clock::now() - start - result_.compile_time;
  WarnOfSpilling(before);

  const auto live = values.begin() + std::ssize(plan.schedule->fetches);
  if (rest != nullptr) {
    *rest = {finished->segment().next,
             {std::move_iterator(live), std::move_iterator(values.end())}};
  }
  values.erase(live, values.end());
  return values;
}

absl::StatusOr<std::shared_ptr<const Executable>> StepRunner::Compile(
    const Plan& plan, const Continuation& at, absl::Span<const Datum> values) {
  std::vector<Diagnosis> faults;
  if (&at == &plan.start) {
    faults = workspace_.WithGraph([&](const Graph& graph) {
      return CheckStep({.graph = graph,
                        .schedule = *plan.schedule,
                        .feeds = values,
                        .resources = workspace_.resources(),
                        .check_feed_shapes = options_.check_feed_shapes,
                        .assume_initialized = plan.options.assume_initialized});
    });
  }
  absl::StatusOr<Segment> segment = CompileSegment(
      *plan.schedule, at, values, workspace_.resources(), plan.options, context_.cancellation());
  if (!faults.empty()) return Refusal(WithFurtherFaults(std::move(faults), segment.status()));
  BERTH_RETURN_IF_ERROR(segment.status());
  return Executable::Link(*std::move(segment), plan.schedule, values, workspace_.machine(),
                          workspace_.owner());
}

absl::StatusOr<std::vector<Datum>> StepRunner::CallFunction(const FunctionRef& function,
                                                            std::vector<Datum> arguments) {
  if (options_.call_depth >= kMaxCallDepth) {
    return ResourceExhausted("calling \"", function.name, "\" exceeds the limit of ", kMaxCallDepth,
                             " nested calls from datasets");
  }
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<const Plan> plan,
                         workspace_.PlanCall(function, static_cast<int>(arguments.size())));
  StringPool strings;
  StepRunner callee(workspace_, context_.cancellation(), strings,
                    {.call_depth = options_.call_depth + 1});
  return callee.Run(*plan, plan->start, std::move(arguments));
}

void StepRunner::WarnOfSpilling(const HeapStats& before) {
  const HeapStats after = workspace_.machine().heap().stats();
  const int64_t evicted = after.total_evicted_bytes - before.total_evicted_bytes;
  const int64_t restored = after.total_restored_bytes - before.total_restored_bytes;
  if (evicted == 0 && restored == 0) return;
  const int64_t milliseconds =
      (after.total_swap_nanoseconds - before.total_swap_nanoseconds) / 1'000'000;
  result_.warnings.push_back(
      {.kind = Diagnosis::Kind::kPerformance,
       .code = absl::StatusCode::kOk,
       .message = absl::StrCat("Device memory was short during the step: ", FormatBytes(evicted),
                               " went to host memory and ", FormatBytes(restored),
                               " came back, which took ", milliseconds, " ms."),
       .facts = {{"evicted_bytes", absl::StrCat(evicted)},
                 {"restored_bytes", absl::StrCat(restored)}},
       .fix = "A smaller batch, or fewer sessions on this device, avoids that."});
}

StepResult StepRunner::Finish(const std::vector<Datum>& fetches) && {
  for (const Datum& fetch : fetches) {
    const auto* tensor = std::get_if<HostTensor>(&fetch);
    result_.fetches.push_back(tensor == nullptr ? HostTensor() : *tensor);
  }
  return std::move(result_);
}

}  // namespace berth
