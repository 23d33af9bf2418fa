#include "core/runtime/local_session.h"

#include <utility>

#include "core/runtime/variables.h"

namespace berth {
namespace {

using Clock = std::chrono::steady_clock;

int64_t CapBytes(const Machine& machine, double fraction) {
  const auto limit = static_cast<double>(machine.heap().stats().limit_bytes);
  return std::max<int64_t>(1, static_cast<int64_t>(fraction * limit));
}

}  // namespace

LocalSession::LocalSession(std::string handle, std::string name,
                           const std::shared_ptr<SessionState>& state,
                           const SessionOptions& options)
    : handle_(std::move(handle)),
      name_(std::move(name)),
      state_name_(state->name()),
      account_(options.account),
      owner_(state->owner()),
      host_budget_(state->host_budget()),
      workspace_(std::make_shared<Workspace>(state, options)) {
  if (options.memory_fraction > 0 && options.memory_fraction < 1) {
    owner_->set_cap_bytes(CapBytes(state->machine(), options.memory_fraction));
  }
}

template <typename Work>
auto LocalSession::Serve(Work work) -> decltype(work(std::declval<Workspace&>())) {
  std::shared_ptr<Workspace> workspace;
  {
    const std::lock_guard lock(mutex_);
    if (workspace_ == nullptr) return closing_;
    workspace = workspace_;
  }
  const HostBudget::Scope on_budget(host_budget_);
  const Activity::Call on_session(activity_);
  const Activity::Call on_state(workspace->state()->activity());
  return work(*workspace);
}

template <typename Work>
absl::StatusOr<StepResult> LocalSession::ServeStep(const StepRequest& request, Work work) {
  const Clock::time_point start = Clock::now();
  std::chrono::nanoseconds waited{};
  absl::StatusOr<StepResult> result =
      Serve([&](Workspace& workspace) -> absl::StatusOr<StepResult> {
        BERTH_ASSIGN_OR_RETURN(const Cancellation cancellation, Begin(request));
        HostCharge feeds("the step's feeds", "Feed less at a time.");
        BERTH_RETURN_IF_ERROR(feeds.Add(KeptBytes(request.feeds)));
        return work(workspace, cancellation, waited);
      });
  account_->RecordStep(result.ok(), Clock::now() - start, waited);
  return result;
}

absl::StatusOr<Cancellation> LocalSession::Begin(const StepRequest& request) const {
  if (request.feeds.size() != request.signature.feeds.size()) {
    return InvalidArgument("the step has ", request.signature.feeds.size(), " feeds, but ",
                           request.feeds.size(), " values were given");
  }
  return Cancellation{
      .poll = [this, &request] { return closed_ ? closing_ : request.cancellation.Check(); }};
}

absl::StatusOr<int64_t> LocalSession::Extend(const tensorflow::GraphDef& graph,
                                             std::optional<int64_t> current_version) {
  return Serve([&](Workspace& workspace) {
    absl::StatusOr<int64_t> version = workspace.Extend(graph, current_version);
    workspace.WithGraph([this](const Graph& extended) { nodes_ = extended.size(); });
    return version;
  });
}

absl::Status LocalSession::Validate(const StepSignature& signature) {
  return Serve([&](Workspace& workspace) { return workspace.PlanStep(signature).status(); });
}

absl::StatusOr<StepResult> LocalSession::Run(const StepRequest& request) {
  return ServeStep(
      request,
      [&](Workspace& workspace, const Cancellation& cancellation,
          std::chrono::nanoseconds& waited) -> absl::StatusOr<StepResult> {
        BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<const Plan> plan,
                               workspace.PlanStep(request.signature));
        StringPool strings;
        StepRunner runner(workspace, cancellation, strings,
                          {.trace = request.trace,
                           .check_feed_shapes = request.check_feed_shapes,
                           .waited = &waited});
        BERTH_ASSIGN_OR_RETURN(
            const std::vector<Datum> fetches,
            runner.Run(*plan, plan->start, {request.feeds.begin(), request.feeds.end()}));
        ++steps_;
        StepResult result = std::move(runner).Finish(fetches);
        if (std::optional<Diagnosis> growth = workspace.WatchGrowth()) {
          workspace.machine().Log(absl::StrCat(name_, ": ", growth->message, " ", growth->fix));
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
  return ServeStep(request,
                   [&](Workspace& workspace, const Cancellation& cancellation,
                       std::chrono::nanoseconds& waited) -> absl::StatusOr<StepResult> {
                     std::unique_lock lock(mutex_);
                     const auto found = partial_runs_.find(handle);
                     if (found == partial_runs_.end()) {
                       return InvalidArgument("Must run 'setup' before performing partial runs: \"",
                                              handle, "\" is unknown or has ended.");
                     }
                     const std::shared_ptr<PartialRun> run = found->second;
                     lock.unlock();
                     absl::StatusOr<StepResult> result =
                         run->Continue(workspace, request, cancellation, waited);
                     lock.lock();
                     if (run->finished())
                       steps_ += static_cast<int64_t>(partial_runs_.erase(handle));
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
  return {.name = name_,
          .user = account_->name(),
          .state_name = state_name_,
          .memory_owner = owner_->name(),
          .nodes = nodes_,
          .steps = steps_,
          .running_steps = activity_.calls(),
          .memory_bytes = owner_->live_bytes(),
          .host_bytes = host_budget_->used(HostGood::kBytes),
          .age = floor<std::chrono::seconds>(activity_.Age()),
          .idle = floor<std::chrono::milliseconds>(activity_.IdleTime())};
}

std::shared_ptr<SessionState> LocalSession::state() const {
  const std::lock_guard lock(mutex_);
  return workspace_->state();
}

void LocalSession::Close(std::string_view message) {
  closing_ = absl::CancelledError(message);
  closed_ = true;
  std::shared_ptr<Workspace> workspace;  // Freed last, and outside the lock.
  const std::lock_guard lock(mutex_);
  partial_runs_.clear();
  workspace = std::move(workspace_);
}

}  // namespace berth
