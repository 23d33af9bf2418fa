#include "core/frontends/tensorflow/session/partial_run.h"

#include <algorithm>
#include <utility>

#include "core/frontends/tensorflow/check/check_step.h"

namespace berth {
namespace {

// Marks each of `names` in `used`, and gives their positions in `declared`.
absl::StatusOr<std::vector<int>> MarkUsed(const std::vector<std::string>& names,
                                          const std::vector<std::string>& declared,
                                          std::vector<bool>& used, std::string_view what) {
  std::vector<int> positions;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(declared, TensorName::Parse(name), TensorName::Parse);
    if (found == declared.end()) {
      return InvalidArgument("The ", what, " \"", name,
                             "\" was not specified in partial_run_setup.");
    }
    const int position = positions.emplace_back(found - declared.begin());
    if (used[position])
      return InvalidArgument("The ", what, " \"", name,
                             "\" has already been used in this partial run.");
    used[position] = true;
  }
  return positions;
}

absl::Status CheckFed(const Schedule& schedule, const std::vector<bool>& fed) {
  std::vector<Use> uses = schedule.fetches;
  for (int at = schedule.begin; at < schedule.end; ++at) {
    const Statement& statement = schedule.statements[at];
    uses.insert(uses.end(), statement.inputs.begin(), statement.inputs.end());
  }
  for (size_t i = 0, count = uses.size(); i < count; ++i) {
    for (const Condition& condition : schedule.guards[uses[i].guard])
      uses.push_back({condition.tensor});
  }
  for (const Use& use : uses) {
    if (use.tensor < std::ssize(fed) && !fed[use.tensor]) {
      return InvalidArgument("The fetches can't be computed from the feeds so far: they need \"",
                             schedule.NameOf(use.tensor), "\".");
    }
  }
  return absl::OkStatus();
}

}  // namespace

PartialRun::PartialRun(StepSignature signature)
    : signature_(std::move(signature)),
      fed_(signature_.feeds.size()),
      fetched_(signature_.fetches.size()),
      ran_(signature_.targets.size()) {}

absl::StatusOr<StepResult> PartialRun::Continue(SessionGraph& graph, const StepRequest& request,
                                                const Cancellation& cancellation,
                                                std::chrono::nanoseconds& waited) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock.owns_lock() || finished_)
    return InvalidArgument("the partial run is busy or has ended");
  std::vector<bool> fed = fed_;
  std::vector<bool> fetched = fetched_;
  std::vector<bool> ran = ran_;
  const StepSignature& wanted = request.signature;
  BERTH_ASSIGN_OR_RETURN(const std::vector<int> feeds,
                         MarkUsed(wanted.feeds, signature_.feeds, fed, "feed"));
  std::vector<Schedule::Stage> stages = stages_;
  Schedule::Stage& stage = stages.emplace_back();
  BERTH_ASSIGN_OR_RETURN(stage.fetches,
                         MarkUsed(wanted.fetches, signature_.fetches, fetched, "fetch"));
  BERTH_ASSIGN_OR_RETURN(stage.targets,
                         MarkUsed(wanted.targets, signature_.targets, ran, "target"));
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<const ScheduledStep> step,
                         graph.ScheduleStage(signature_, stages));
  BERTH_RETURN_IF_ERROR(CheckFed(*step->schedule, fed));
  std::vector<Datum> new_feeds(fed.size());
  for (size_t i = 0; i < feeds.size(); ++i) new_feeds[feeds[i]] = request.feeds[i];
  const std::vector<Diagnosis> faults = graph.WithGraph([&](const Graph& nodes) {
    return CheckStep(
        {nodes, *step->schedule, new_feeds, graph.resources(), request.check_feed_shapes});
  });
  if (!faults.empty()) return Refusal(faults);

  stages_ = std::move(stages);
  fed_ = std::move(fed);
  fetched_ = std::move(fetched);
  ran_ = std::move(ran);
  StepRunner::State state = std::exchange(state_, {});
  for (size_t i = 0; i < feeds.size(); ++i) {
    state.at.AddFeed(feeds[i]);
    state.values.emplace_back(request.feeds[i]);
  }
  state.at.Seal();

  StepRunner runner(graph, cancellation, strings_, {.trace = request.trace, .waited = &waited});
  const absl::StatusOr<std::vector<Datum>> fetches =
      runner.Run(*step, state.at, std::move(state.values), &state_);
  finished_ = !fetches.ok() ||
              (std::ranges::count(fetched_, false) == 0 && std::ranges::count(ran_, false) == 0);
  BERTH_RETURN_IF_ERROR(fetches.status());
  return std::move(runner).Finish(*fetches);
}

}  // namespace berth
