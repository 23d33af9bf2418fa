#include "core/frontends/tensorflow/session/graph_session.h"

#include <utility>

#include "core/frontends/tensorflow/session/partial_run.h"
#include "core/frontends/tensorflow/session/session_graph.h"
#include "core/frontends/tensorflow/session/variables.h"
#include "core/ir/archive.h"

namespace berth {
namespace {

using Clock = std::chrono::steady_clock;

// What an input pipeline gets to finish an element before its state is saved.
constexpr std::chrono::seconds kTimeToPause(5);

// The name of an open session of the same program in which the variable has a value, or "".
std::string OtherHolderOf(Engine& engine, const std::shared_ptr<Account>& account,
                          const std::string& connection, const std::string& key) {
  if (connection.empty()) return "";
  for (const std::shared_ptr<Session>& session : engine.ListSessions()) {
    const auto* other = dynamic_cast<const GraphSession*>(session.get());
    const std::shared_ptr<SessionState> state = session->state();
    if (other == nullptr || state == nullptr || other->options().account != account ||
        other->options().connection != connection)
      continue;
    const auto variable = std::dynamic_pointer_cast<Variable>(state->resources().Find(key));
    if (variable != nullptr && variable->shape()) return session->name();
  }
  return "";
}

}  // namespace

absl::StatusOr<std::shared_ptr<GraphSession>> GraphSession::Open(Engine& engine, const OpTable& ops,
                                                                 SessionOptions options) {
  const auto make = [&](const Seat& seat) {
    return std::make_shared<GraphSession>(seat, engine, ops);
  };
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Session> session,
                         engine.CreateSession(std::move(options), make));
  return std::static_pointer_cast<GraphSession>(session);
}

GraphSession::GraphSession(const Seat& seat, Engine& engine, const OpTable& ops)
    : Session(seat),
      options_(seat.options),
      graph_(std::make_shared<SessionGraph>(seat.state, seat.options, ops)) {
  graph_->other_holder_of = std::bind_front(OtherHolderOf, std::ref(engine), seat.options.account,
                                            seat.options.connection);
}

template <typename Work>
auto GraphSession::Serve(Work work) -> decltype(work(std::declval<SessionGraph&>())) {
  std::shared_ptr<SessionGraph> graph;
  {
    const MutexLock lock(mutex_);
    if (graph_ == nullptr) return closing();
    graph = graph_;
  }
  const HostBudget::Scope on_budget(host_budget());
  const Activity::Call on_session(activity_);
  const Activity::Call on_state(graph->state()->activity());
  return work(*graph);
}

template <typename Work>
absl::StatusOr<StepResult> GraphSession::ServeStep(const StepRequest& request, Work work) {
  const Clock::time_point start = Clock::now();
  std::chrono::nanoseconds waited{};
  absl::StatusOr<StepResult> result = Serve([&](SessionGraph& graph) -> absl::StatusOr<StepResult> {
    BERTH_ASSIGN_OR_RETURN(const Cancellation cancellation, Begin(request));
    HostCharge feeds("the step's feeds", "Feed less at a time.");
    BERTH_RETURN_IF_ERROR(feeds.Add(KeptBytes(request.feeds)));
    absl::StatusOr<StepResult> outcome = work(graph, cancellation, waited);
    const absl::Status& status = outcome.status();
    if (!status.ok() && request.signature.fetches.empty() && !absl::IsOutOfRange(status) &&
        !absl::IsCancelled(status) && !absl::IsDeadlineExceeded(status)) {
      graph.state()->notes().NoteBackgroundFailure(std::string(status.message()));
    }
    return outcome;
  });
  account().RecordStep(result.ok(), Clock::now() - start, waited);
  return result;
}

absl::StatusOr<Cancellation> GraphSession::Begin(const StepRequest& request) const {
  if (request.feeds.size() != request.signature.feeds.size()) {
    return InvalidArgument("the step has ", request.signature.feeds.size(), " feeds, but ",
                           request.feeds.size(), " values were given");
  }
  return Cancellation{.poll = [this, &request] {
    return closing().ok() ? request.cancellation.Check() : closing();
  }};
}

absl::StatusOr<int64_t> GraphSession::Extend(const tensorflow::GraphDef& definition,
                                             std::optional<int64_t> current_version) {
  return Serve([&](SessionGraph& graph) {
    absl::StatusOr<int64_t> version = graph.Extend(definition, current_version);
    graph.WithGraph([this](const Graph& extended) { nodes_ = extended.size(); });
    return version;
  });
}

absl::Status GraphSession::Validate(const StepSignature& signature) {
  return Serve([&](SessionGraph& graph) { return graph.ScheduleStep(signature).status(); });
}

absl::StatusOr<StepResult> GraphSession::Run(const StepRequest& request) {
  return ServeStep(
      request,
      [&](SessionGraph& graph, const Cancellation& cancellation,
          std::chrono::nanoseconds& waited) -> absl::StatusOr<StepResult> {
        BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<const ScheduledStep> step,
                               graph.ScheduleStep(request.signature));
        StringPool strings;
        StepRunner runner(graph, cancellation, strings,
                          {.trace = request.trace,
                           .check_feed_shapes = request.check_feed_shapes,
                           .waited = &waited});
        BERTH_ASSIGN_OR_RETURN(
            const std::vector<Datum> fetches,
            runner.Run(*step, step->start, {request.feeds.begin(), request.feeds.end()}));
        ++steps_;
        StartLaterWork(runner);
        StepResult result = std::move(runner).Finish(fetches);
        if (std::optional<Diagnosis> growth = graph.WatchGrowth()) {
          graph.machine().Log(absl::StrCat(name(), ": ", growth->message, " ", growth->fix));
          result.warnings.push_back(*std::move(growth));
        }
        return result;
      });
}

void GraphSession::StartLaterWork(StepRunner& finished) {
  // A named state outlives this session, whose close would cut the work short.
  if (!state_name().empty()) return;
  for (auto& [key, work] : finished.TakeLaterWork()) {
    background_.Start([this, work = std::move(work)](const Cancellation& cancellation,
                                                     const std::function<bool()>& should_pause) {
      MutexLock lock(mutex_);
      const std::shared_ptr<SessionGraph> graph = graph_;
      lock.Unlock();
      if (graph == nullptr) return;
      const HostBudget::Scope on_budget(host_budget());
      StringPool strings;
      StepRunner(*graph, cancellation, strings, {}).RunLaterWork(work, should_pause);
    });
  }
}

absl::StatusOr<StepForecast> GraphSession::Check(const StepRequest& request,
                                                 bool assume_initialized,
                                                 v1::MemoryReport* report) {
  return Serve([&](SessionGraph& graph) -> absl::StatusOr<StepForecast> {
    BERTH_ASSIGN_OR_RETURN(const Cancellation cancellation, Begin(request));
    BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<const ScheduledStep> cached,
                           graph.ScheduleStep(request.signature));
    ScheduledStep step = *cached;
    step.options.assume_initialized = assume_initialized;
    StringPool strings;
    StepRunner runner(graph, cancellation, strings,
                      {.check_feed_shapes = request.check_feed_shapes});
    const std::vector<Datum> feeds(request.feeds.begin(), request.feeds.end());
    return runner.Forecast(step, feeds, report);
  });
}

absl::StatusOr<std::string> GraphSession::StartPartialRun(const StepSignature& signature) {
  BERTH_RETURN_IF_ERROR(Validate(signature));
  const MutexLock lock(mutex_);
  if (partial_runs_.size() >= kMaxPartialRuns) {
    return ResourceExhausted("the session has reached the limit of ", kMaxPartialRuns,
                             " unfinished partial runs");
  }
  std::string handle = absl::StrCat("partial run ", ++partial_runs_started_);
  partial_runs_[handle] = std::make_shared<PartialRun>(signature);
  return handle;
}

absl::StatusOr<StepResult> GraphSession::ContinuePartialRun(const std::string& handle,
                                                            const StepRequest& request) {
  return ServeStep(request,
                   [&](SessionGraph& graph, const Cancellation& cancellation,
                       std::chrono::nanoseconds& waited) -> absl::StatusOr<StepResult> {
                     MutexLock lock(mutex_);
                     const auto found = partial_runs_.find(handle);
                     if (found == partial_runs_.end()) {
                       return InvalidArgument("Must run 'setup' before performing partial runs: \"",
                                              handle, "\" is unknown or has ended.");
                     }
                     const std::shared_ptr<PartialRun> run = found->second;
                     lock.Unlock();
                     absl::StatusOr<StepResult> result =
                         run->Continue(graph, request, cancellation, waited);
                     lock.Relock();
                     if (run->finished())
                       steps_ += static_cast<int64_t>(partial_runs_.erase(handle));
                     return result;
                   });
}

std::vector<VariableSummary> GraphSession::ListVariables() {
  using Summaries = std::vector<VariableSummary>;
  return Serve([](SessionGraph& graph) {
           return absl::StatusOr<Summaries>(berth::ListVariables(graph));
         })
      .value_or(Summaries());
}

absl::StatusOr<HostTensor> GraphSession::ReadVariable(const std::string& name) {
  return Serve([&](SessionGraph& graph) { return berth::ReadVariable(graph, name); });
}

absl::Status GraphSession::WriteVariable(const std::string& name, const HostTensor& value) {
  return Serve([&](SessionGraph& graph) { return berth::WriteVariable(graph, name, value); });
}

void GraphSession::KeepGraph(Archive& archive) {
  archive.Update(Serve([&](SessionGraph& graph) {
    int64_t steps = steps_;
    archive(steps);
    steps_ = steps;
    graph.KeepGraph(archive);
    graph.WithGraph([this](const Graph& kept) { nodes_ = kept.size(); });
    return absl::OkStatus();
  }));
}

void GraphSession::KeepState(Archive& archive) {
  background_.Settle(kTimeToPause);
  archive.Update(Serve([&](SessionGraph& graph) { return KeepResources(graph, archive); }));
}

void GraphSession::Release() {
  background_.Close();
  std::shared_ptr<SessionGraph> graph;  // Freed last, and outside the lock.
  const MutexLock lock(mutex_);
  partial_runs_.clear();
  graph = std::move(graph_);
}

}  // namespace berth
