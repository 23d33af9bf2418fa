#include "core/runtime/local_session.h"

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/runtime/variables.h"

namespace berth {
namespace {

absl::Status Closed() { return absl::CancelledError("Session has been closed."); }

int64_t CapBytes(const Machine& machine, double fraction) {
  if (!(fraction > 0 && fraction < 1)) return 0;
  const auto limit = static_cast<double>(machine.heap().stats().limit_bytes);
  return std::max<int64_t>(1, static_cast<int64_t>(fraction * limit));
}

}  // namespace

LocalSession::LocalSession(Machine& machine, std::string handle, std::string name,
                           const SessionOptions& options)
    : handle_(std::move(handle)),
      owner_(std::make_shared<MemoryOwner>(std::move(name),
                                           CapBytes(machine, options.memory_fraction))),
      workspace_(std::make_shared<Workspace>(machine, owner_, options)) {}

template <typename Work>
auto LocalSession::Serve(Work work) -> decltype(work(std::declval<Workspace&>())) {
  std::shared_ptr<Workspace> workspace;
  {
    const std::lock_guard lock(mutex_);
    if (workspace_ == nullptr) return Closed();
    workspace = workspace_;
    ++calls_;
  }
  const absl::Cleanup leave = [this] {
    const std::lock_guard lock(mutex_);
    --calls_;
    last_call_ = Clock::now();
  };
  return work(*workspace);
}

absl::StatusOr<Cancellation> LocalSession::Begin(const StepRequest& request) const {
  if (request.feeds.size() != request.signature.feeds.size()) {
    return InvalidArgument("the step has ", request.signature.feeds.size(), " feeds, but ",
                           request.feeds.size(), " values were given");
  }
  return Cancellation{
      .poll = [this, &request] { return closed_ ? Closed() : request.cancellation.Check(); }};
}

absl::StatusOr<int64_t> LocalSession::Extend(const tensorflow::GraphDef& graph,
                                             std::optional<int64_t> current_version) {
  return Serve([&](Workspace& workspace) { return workspace.Extend(graph, current_version); });
}

absl::Status LocalSession::Validate(const StepSignature& signature) {
  return Serve([&](Workspace& workspace) { return workspace.PlanStep(signature).status(); });
}

absl::StatusOr<StepResult> LocalSession::Run(const StepRequest& request) {
  return Serve([&](Workspace& workspace) -> absl::StatusOr<StepResult> {
    BERTH_ASSIGN_OR_RETURN(const Cancellation cancellation, Begin(request));
    BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<const Plan> plan,
                           workspace.PlanStep(request.signature));
    StringPool strings;
    StepRunner runner(workspace, cancellation, strings,
                      {.trace = request.trace, .check_feed_shapes = request.check_feed_shapes});
    BERTH_ASSIGN_OR_RETURN(
        const std::vector<Datum> fetches,
        runner.Run(*plan, plan->start, {request.feeds.begin(), request.feeds.end()}));
    ++steps_;
    StepResult result = std::move(runner).Finish(fetches);
    if (std::optional<Diagnosis> growth = workspace.WatchGrowth()) {
      workspace.machine().Log(
          absl::StrCat(owner_->name(), ": ", growth->message, " ", growth->fix));
      result.warnings.push_back(*std::move(growth));
    }
    return result;
  });
}

absl::StatusOr<StepForecast> LocalSession::Check(const StepRequest& request,
                                                 bool assume_initialized,
                                                 v1::MemoryReport* report) {
  return Serve([&](Workspace& workspace) -> absl::StatusOr<StepForecast> {
    BERTH_ASSIGN_OR_RETURN(const Cancellation cancellation, Begin(request));
    BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<const Plan> cached,
                           workspace.PlanStep(request.signature));
    Plan plan = *cached;
    plan.options.assume_initialized = assume_initialized;
    StringPool strings;
    StepRunner runner(workspace, cancellation, strings,
                      {.check_feed_shapes = request.check_feed_shapes});
    const std::vector<Datum> feeds(request.feeds.begin(), request.feeds.end());
    return runner.Forecast(plan, feeds, report);
  });
}

absl::StatusOr<std::string> LocalSession::StartPartialRun(const StepSignature& signature) {
  BERTH_RETURN_IF_ERROR(Validate(signature));
  const std::lock_guard lock(mutex_);
  if (partial_runs_.size() >= kMaxPartialRuns) {
    return ResourceExhausted("the session has reached the limit of ", kMaxPartialRuns,
                             " unfinished partial runs");
  }
  std::string handle = absl::StrCat("partial run ", ++partial_runs_started_);
  partial_runs_[handle] = std::make_shared<PartialRun>(signature);
  return handle;
}

absl::StatusOr<StepResult> LocalSession::ContinuePartialRun(const std::string& handle,
                                                            const StepRequest& request) {
  return Serve([&](Workspace& workspace) -> absl::StatusOr<StepResult> {
    BERTH_ASSIGN_OR_RETURN(const Cancellation cancellation, Begin(request));
    std::unique_lock lock(mutex_);
    const auto found = partial_runs_.find(handle);
    if (found == partial_runs_.end()) {
      return InvalidArgument("Must run 'setup' before performing partial runs: \"", handle,
                             "\" is unknown or has ended.");
    }
    const std::shared_ptr<PartialRun> run = found->second;
    lock.unlock();
    absl::StatusOr<StepResult> result = run->Continue(workspace, request, cancellation);
    lock.lock();
    if (run->finished()) steps_ += static_cast<int64_t>(partial_runs_.erase(handle));
    return result;
  });
}

std::vector<VariableSummary> LocalSession::ListVariables() {
  using Summaries = std::vector<VariableSummary>;
  return Serve([](Workspace& workspace) {
           return absl::StatusOr<Summaries>(berth::ListVariables(workspace));
         })
      .value_or(Summaries());
}

absl::StatusOr<HostTensor> LocalSession::ReadVariable(const std::string& name) {
  return Serve([&](Workspace& workspace) { return berth::ReadVariable(workspace, name); });
}

absl::Status LocalSession::WriteVariable(const std::string& name, const HostTensor& value) {
  return Serve([&](Workspace& workspace) { return berth::WriteVariable(workspace, name, value); });
}

SessionSummary LocalSession::Summarize() const {
  using std::chrono::floor;
  using std::chrono::seconds;
  const seconds idle = floor<seconds>(IdleTime());
  const std::lock_guard lock(mutex_);
  return {.name = owner_->name(),
          .nodes = workspace_ == nullptr ? 0 : workspace_->WithGraph([](const Graph& graph) {
            return graph.size();
          }),
          .steps = steps_,
          .running_steps = calls_,
          .memory_bytes = owner_->live_bytes(),
          .age = floor<seconds>(Clock::now() - created_),
          .idle = idle};
}

LocalSession::Clock::duration LocalSession::IdleTime() const {
  const std::lock_guard lock(mutex_);
  return calls_ > 0 ? Clock::duration::zero() : Clock::now() - last_call_;
}

void LocalSession::Close() {
  closed_ = true;
  std::shared_ptr<Workspace> workspace;  // Freed last, and outside the lock.
  const std::lock_guard lock(mutex_);
  partial_runs_.clear();
  workspace = std::move(workspace_);
}

}  // namespace berth
