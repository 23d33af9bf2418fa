#include "core/frontends/tensorflow/session/step_runner.h"

#include <functional>
#include <iterator>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/subnormals.h"
#include "core/base/units.h"
#include "core/compiler/compiler.h"
#include "core/frontends/tensorflow/check/check_step.h"
#include "core/io/file_context.h"
#include "core/runtime/executor.h"

namespace berth {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMaxCallDepth = 16;

// The origins of a segment are the nodes of its step.
class NodeOrigins : public Origins {
 public:
  explicit NodeOrigins(std::shared_ptr<const Schedule> schedule) : schedule_(std::move(schedule)) {}

  Diagnosis::Node NodeOf(int32_t origin) const override {
    return origin < 0 ? Diagnosis::Node{"feed", "Placeholder"} : nodes()[origin].Identify();
  }

  std::vector<std::string> InputsOf(int32_t origin) const override {
    std::vector<std::string> names;
    for (const Edge& input : nodes()[origin].inputs) names.push_back(nodes()[input.node].name);
    return names;
  }

  // Graphs do not state that, but TensorFlow and Keras name them so.
  bool IsBackward(int32_t origin) const override {
    return absl::StrContains(nodes()[origin].name, "gradient");
  }

 private:
  const std::vector<StepNode>& nodes() const { return schedule_->graph.nodes; }

  const std::shared_ptr<const Schedule> schedule_;
};

}  // namespace

StepRunner::StepRunner(SessionGraph& graph, const Cancellation& cancellation, StringPool& strings,
                       Options options)
    : graph_(graph),
      options_(options),
      shared_(new StepContext::Shared{*graph.state(),
                                      graph.options(),
                                      cancellation,
                                      &strings,
                                      {*graph.state(), options.waited}}),
      context_(*shared_, strings, FunctionCaller()) {}

StepRunner::StepRunner(const StepRunner& caller, StepContext::Shared& shared, StringPool& strings,
                       PassState& pass)
    : graph_(caller.graph_),
      options_(),
      call_depth_(caller.call_depth_ + 1),
      context_(shared, strings, FunctionCaller(), &pass) {}

StepContext::FunctionCaller StepRunner::FunctionCaller() {
  return [this](StepContext::Shared& shared, const std::any& function, std::vector<Datum> arguments,
                PassState& pass) {
    return CallFunction(shared, *std::any_cast<FunctionRef>(&function), std::move(arguments), pass);
  };
}

absl::StatusOr<std::shared_ptr<const CompiledSegment>> StepRunner::RunSegments(
    const ScheduledStep& step, const Continuation& at, std::vector<Datum>& values, bool remembers) {
  // What runs on the host, or is folded, must underflow as the device's kernels do.
  std::optional<FlushSubnormals> flush;
  if (graph_.machine().is_cpu()) flush.emplace();
  StepTurn& turn = context_.turn();
  const Clock::time_point start = Clock::now();
  std::shared_ptr<const CompiledSegment> finished;  // Owns the continuation.
  while (finished == nullptr || !finished->segment.finishes) {
    BERTH_RETURN_IF_ERROR(context_.CheckCancelled());
    const Continuation& from = finished == nullptr ? at : finished->segment.next;
    std::string key = from.KeyFor(values);
    key += options_.check_feed_shapes ? 'c' : 'u';
    std::shared_ptr<const CompiledSegment> compiled = graph_.Find(step, key, values);
    // An op that was cut reads its variables again, and must find what it has measured.
    const bool is_within_op = finished != nullptr && from.types.size() > from.tensors.size() &&
                              !finished->executable->program().assumptions.empty();
    const auto reach =
        is_within_op ? StepTurn::Reach::kDevice : StepTurn::Reach::kDeviceAndVariables;
    if (compiled == nullptr || turn.ShouldYield(reach)) turn.Release(reach);
    if (compiled == nullptr) {
      const Clock::time_point compile_start = Clock::now();
      BERTH_ASSIGN_OR_RETURN(compiled, Compile(step, from, values));
      if (remembers) graph_.Remember(step, key, compiled, start);
      result_.compile_time += Clock::now() - compile_start;
    }
    BERTH_ASSIGN_OR_RETURN(compiled, Lightened(compiled, step, from, values));
    const absl::StatusOr<bool> admitted = Admit(*compiled, step, from, values);
    if (absl::IsResourceExhausted(admitted.status())) context_.machine().heap().CountRefusal();
    BERTH_ASSIGN_OR_RETURN(const bool spills, admitted);
    BERTH_ASSIGN_OR_RETURN(const bool has_run,
                           Execute(*compiled->executable, context_, spills, values,
                                   options_.trace ? &result_.trace : nullptr));
    if (has_run) finished = std::move(compiled);
  }
  return finished;
}

absl::StatusOr<std::vector<Datum>> StepRunner::Run(const ScheduledStep& step,
                                                   const Continuation& at,
                                                   std::vector<Datum> values, State* rest) {
  const Clock::time_point start = Clock::now();
  const HeapStats before = graph_.machine().heap().stats();
  FileContext files = FileContext::Current();
  files.cancellation = &context_.cancellation();
  const FileContext::Scope for_this_step(files);
  const auto outcome = RunSegments(step, at, values, /*remembers=*/rest == nullptr);
  if (call_depth_ > 0) {
    context_.turn().Lend(StepTurn::Reach::kDeviceAndVariables);  // The next call often comes soon.
  } else {
    context_.turn().Release(StepTurn::Reach::kDeviceAndVariables);
  }
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<const CompiledSegment> finished, outcome);
  BERTH_RETURN_IF_ERROR(context_.FinishWaits());
  result_.run_time = Clock::now() - start - result_.compile_time;
  WarnOfSpilling(before, *finished->executable);

  const auto live = values.begin() + std::ssize(step.schedule->fetches);
  if (rest != nullptr) {
    *rest = {finished->segment.next, {std::move_iterator(live), std::move_iterator(values.end())}};
  }
  values.erase(live, values.end());
  return values;
}

void StepRunner::RunLaterWork(const StepServices::LaterWork& work,
                              const std::function<bool()>& should_pause) {
  std::optional<FlushSubnormals> flush;
  if (graph_.machine().is_cpu()) flush.emplace();
  const FileContext::Scope for_this_work({.cancellation = &context_.cancellation()});
  work(context_, should_pause);
}

absl::StatusOr<StepForecast> StepRunner::Forecast(const ScheduledStep& step,
                                                  absl::Span<const Datum> feeds,
                                                  v1::MemoryReport* report) {
  BERTH_ASSIGN_OR_RETURN(std::shared_ptr<const CompiledSegment> compiled,
                         Compile(step, step.start, feeds));
  BERTH_ASSIGN_OR_RETURN(compiled, Lightened(compiled, step, step.start, feeds));
  BERTH_RETURN_IF_ERROR(Admit(*compiled, step, step.start, feeds).status());
  Admission admission = AdmissionOf(*compiled, step);
  context_.turn().Release(StepTurn::Reach::kDeviceAndVariables);
  admission.CountLoops();
  BERTH_RETURN_IF_ERROR(context_.AcquireTurn());
  if (admission.fit() == Admission::Fit::kNot) return admission.Refuse({});
  return admission.Forecast(report);
}

absl::StatusOr<std::shared_ptr<const CompiledSegment>> StepRunner::Lightened(
    const std::shared_ptr<const CompiledSegment>& compiled, const ScheduledStep& step,
    const Continuation& at, absl::Span<const Datum> values) {
  const auto compile = [&](int64_t budget_bytes) {
    return Compile(step, at, values, budget_bytes);
  };
  BERTH_ASSIGN_OR_RETURN(
      std::shared_ptr<const CompiledSegment> chosen,
      compiled->lighter.Choose(compiled, context_, step.options.assume_initialized, compile));
  if (std::optional<Diagnosis> warning = AdmissionOf(*chosen, step).Recomputing()) {
    if (chosen->executable->NoteSpill())
      context_.Log(absl::StrCat(context_.owner().name(), ": ", warning->ToString()));
    result_.warnings.push_back(*std::move(warning));
  }
  return chosen;
}

Admission StepRunner::AdmissionOf(const CompiledSegment& compiled,
                                  const ScheduledStep& step) const {
  return {*compiled.executable, context_.machine().heap(), context_.owner(),
          step.options.assume_initialized, !compiled.segment.finishes};
}

absl::StatusOr<bool> StepRunner::Admit(const CompiledSegment& compiled, const ScheduledStep& step,
                                       const Continuation& at, absl::Span<const Datum> values) {
  BERTH_RETURN_IF_ERROR(context_.AcquireTurn());
  const Admission admission = AdmissionOf(compiled, step);
  Admission::Fit fit = admission.fit();
  if (fit != Admission::Fit::kNot) return fit == Admission::Fit::kPiecemeal;

  // Only a step that has not begun holds nothing for which others could be waiting.
  if (&at != &step.start || call_depth_ > 0) return admission.Refuse({});
  BERTH_ASSIGN_OR_RETURN(fit, admission.AwaitRoom(context_));
  if (fit != Admission::Fit::kNot) return fit == Admission::Fit::kPiecemeal;
  const BatchSizes batch = LargestBatch(step, values);
  BERTH_RETURN_IF_ERROR(context_.AcquireTurn());
  fit = admission.fit();  // Others have run during the search.
  if (fit == Admission::Fit::kNot) return admission.Refuse(batch);
  return fit == Admission::Fit::kPiecemeal;
}

BatchSizes StepRunner::LargestBatch(const ScheduledStep& step, absl::Span<const Datum> feeds) {
  return FindLargestBatch(feeds, [&](absl::Span<const Datum> fewer) {
    context_.turn().Release(StepTurn::Reach::kDeviceAndVariables);
    const auto compiled = Compile(step, step.start, fewer);
    return compiled.ok() && context_.AcquireTurn().ok() &&
           AdmissionOf(**compiled, step).fit() != Admission::Fit::kNot;
  });
}

absl::StatusOr<std::shared_ptr<const CompiledSegment>> StepRunner::Compile(
    const ScheduledStep& step, const Continuation& at, absl::Span<const Datum> values,
    int64_t budget_bytes) {
  std::vector<Diagnosis> faults;
  if (&at == &step.start) {
    faults = graph_.WithGraph([&](const Graph& nodes) {
      return CheckStep({.graph = nodes,
                        .schedule = *step.schedule,
                        .feeds = values,
                        .resources = graph_.resources(),
                        .check_feed_shapes = options_.check_feed_shapes,
                        .assume_initialized = step.options.assume_initialized,
                        .has_python = context_.program() != nullptr,
                        .other_holder_of = graph_.other_holder_of});
    });
  }
  absl::StatusOr<Segment> segment = Specialize(*step.schedule, at, values, graph_.resources(),
                                               step.options, context_.cancellation());
  if (!faults.empty()) return Refusal(WithFurtherFaults(std::move(faults), segment.status()));
  BERTH_RETURN_IF_ERROR(segment.status());
  CompilerOptions compiler = step.compiler;
  compiler.budget_bytes = budget_bytes;
  BERTH_ASSIGN_OR_RETURN(Program program,
                         berth::Compile(std::exchange(segment->module, {}), compiler));
  BERTH_ASSIGN_OR_RETURN(
      std::shared_ptr<const Executable> executable,
      Executable::Link(std::move(program), std::make_shared<NodeOrigins>(step.schedule), values,
                       graph_.machine(), graph_.owner()));
  return std::make_shared<const CompiledSegment>(*std::move(segment), std::move(executable));
}

absl::StatusOr<std::vector<Datum>> StepRunner::CallFunction(StepContext::Shared& shared,
                                                            const FunctionRef& function,
                                                            std::vector<Datum> arguments,
                                                            PassState& pass) const {
  if (call_depth_ >= kMaxCallDepth) {
    return ResourceExhausted("calling \"", function.name, "\" exceeds the limit of ", kMaxCallDepth,
                             " nested calls from datasets");
  }
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<const ScheduledStep> step,
                         graph_.ScheduleCall(function, static_cast<int>(arguments.size())));
  StringPool strings;
  StepRunner callee(*this, shared, strings, pass);
  return callee.Run(*step, step->start, std::move(arguments));
}

void StepRunner::WarnOfSpilling(const HeapStats& before, const Executable& last) {
  const HeapStats after = graph_.machine().heap().stats();
  const int64_t evicted = after.total_evicted_bytes - before.total_evicted_bytes;
  const int64_t restored = after.total_restored_bytes - before.total_restored_bytes;
  if (evicted == 0 && restored == 0) return;
  const int64_t milliseconds =
      (after.total_swap_nanoseconds - before.total_swap_nanoseconds) / 1'000'000;
  result_.warnings.push_back(
      {.kind = Diagnosis::Kind::kPerformance,
       .code = absl::StatusCode::kOk,
       .message =
           absl::StrCat(evicted == 0 ? "Memory had been evicted before the step: "
                                     : "Device memory was short during the step: ",
                        FormatBytes(evicted), " went to host memory and ", FormatBytes(restored),
                        " came back, which took ", milliseconds, " ms."),
       .facts = {{"evicted_bytes", absl::StrCat(evicted)},
                 {"restored_bytes", absl::StrCat(restored)}},
       .fix = "A smaller batch, or fewer sessions on this device, avoids that."});
  // TensorFlow's protocol has no place for a warning.
  if (last.NoteSpill()) {
    context_.Log(absl::StrCat(context_.owner().name(), ": ", result_.warnings.back().ToString()));
  }
}

StepResult StepRunner::Finish(const std::vector<Datum>& fetches) && {
  for (const Datum& fetch : fetches) {
    const auto* tensor = std::get_if<HostTensor>(&fetch);
    result_.fetches.push_back(tensor == nullptr ? HostTensor() : *tensor);
  }
  return std::move(result_);
}

}  // namespace berth
