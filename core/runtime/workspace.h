#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "core/base/lru_cache.h"
#include "core/check/growth.h"
#include "core/compile/compile.h"
#include "core/graph/graph.h"
#include "core/runtime/executable.h"
#include "core/runtime/session.h"
#include "core/runtime/session_state.h"

namespace berth {

// A step's schedule, and how it is compiled.
struct Plan {
  std::shared_ptr<const Schedule> schedule;
  CompileOptions options;
  Continuation start;  // Has all the feeds.
  int64_t id = 0;
  FunctionRef function = {};  // Of a call, whose key has the address of its attributes.
};

// What a session works with: its graph, its state, and bounded caches of what has been compiled.
// Running steps share it, so it outlives a close until they stop. Thread-safe.
class Workspace {
 public:
  Workspace(std::shared_ptr<SessionState> state, SessionOptions options);

  const std::shared_ptr<SessionState>& state() const { return state_; }
  const SessionOptions& options() const { return options_; }
  Machine& machine() const { return state_->machine(); }
  const std::shared_ptr<MemoryOwner>& owner() const { return state_->owner(); }
  ResourceStore& resources() { return state_->resources(); }

  absl::StatusOr<int64_t> Extend(const tensorflow::GraphDef& definition,
                                 std::optional<int64_t> current_version);

  // Calls `read` with the graph, which does not change meanwhile.
  template <typename Reader>
  auto WithGraph(Reader read) const {
    const std::shared_lock lock(graph_mutex_);
    return read(graph_);
  }

  // Call on each step. See GrowthWatch.
  std::optional<Diagnosis> WatchGrowth() {
    return WithGraph([this](const Graph& graph) { return growth_.Observe(graph); });
  }

  absl::StatusOr<std::shared_ptr<const Plan>> PlanStep(const StepSignature& signature);
  absl::StatusOr<std::shared_ptr<const Plan>> PlanCall(const FunctionRef& function,
                                                       int argument_count);

  // The last of `stages` of a partial run. Not cached.
  absl::StatusOr<std::shared_ptr<const Plan>> PlanStage(const StepSignature& signature,
                                                        std::vector<Schedule::Stage> stages);

  // What has been compiled for this key, from Continuation::KeyFor, that applies to `values`.
  std::shared_ptr<const Executable> Find(const Plan& plan, const std::string& key,
                                         absl::Span<const Datum> values);
  void Remember(const Plan& plan, const std::string& key,
                std::shared_ptr<const Executable> executable);

 private:
  using Variants = std::vector<std::shared_ptr<const Executable>>;  // Newest first.

  // `cached`, which is charged for as long as it lives. Null if the budget has no room for it.
  template <typename T>
  std::shared_ptr<const T> Charged(std::shared_ptr<const T> cached, int64_t weight);

  absl::StatusOr<std::shared_ptr<Plan>> MakePlan(absl::StatusOr<StepGraph> step,
                                                 std::vector<Schedule::Stage> stages = {});
  template <typename Maker>
  absl::StatusOr<std::shared_ptr<const Plan>> CachedPlan(const StepSignature& key, Maker make);

  const std::shared_ptr<SessionState> state_;  // First, so that it is freed last.
  const SessionOptions options_;

  mutable std::shared_mutex graph_mutex_;
  Graph graph_;
  int64_t version_ = 0;
  GrowthWatch growth_;

  std::mutex cache_mutex_;
  LruCache<StepSignature, std::shared_ptr<const Plan>> plans_;
  LruCache<std::pair<int64_t, std::string>, std::shared_ptr<const Variants>> executables_;
  std::atomic<int64_t> next_plan_id_ = 0;
};

}  // namespace berth
