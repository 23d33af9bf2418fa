#pragma once

#include <memory>
#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "core/base/lru_cache.h"
#include "core/base/mutex.h"
#include "core/compiler/options.h"
#include "core/frontends/tensorflow/check/growth.h"
#include "core/frontends/tensorflow/graph/graph.h"
#include "core/frontends/tensorflow/ops/op_table.h"
#include "core/frontends/tensorflow/specializer/specialize.h"
#include "core/runtime/executable.h"
#include "core/runtime/lighter_variant.h"
#include "core/runtime/session.h"
#include "core/runtime/session_state.h"

namespace berth {

// A step's schedule, and how it is compiled.
struct ScheduledStep {
  std::shared_ptr<const Schedule> schedule;
  SpecializeOptions options;
  CompilerOptions compiler;
  Continuation start;  // Has all the feeds.
  int64_t id = 0;
  FunctionRef function = {};  // Of a call, whose key has the addresses of its parts.
};

// A segment, without its module, and what that has been compiled to.
struct CompiledSegment {
  Segment segment;
  std::shared_ptr<const Executable> executable;
  mutable LighterVariant<CompiledSegment> lighter = {};
};

// What a session works with: its graph, its state, and bounded caches of what has been compiled.
// Running steps share it, so it outlives a close until they stop. Thread-safe.
class SessionGraph {
 public:
  SessionGraph(std::shared_ptr<SessionState> state, SessionOptions options, const OpTable& ops);

  const std::shared_ptr<SessionState>& state() const { return state_; }
  const SessionOptions& options() const { return options_; }
  const OpTable& ops() const { return ops_; }
  Machine& machine() const { return state_->machine(); }
  const std::shared_ptr<MemoryOwner>& owner() const { return state_->owner(); }
  ResourceStore& resources() { return state_->resources(); }

  absl::StatusOr<int64_t> Extend(const tensorflow::GraphDef& definition,
                                 std::optional<int64_t> current_version);

  void KeepGraph(Archive& archive);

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

  absl::StatusOr<std::shared_ptr<const ScheduledStep>> ScheduleStep(const StepSignature& signature);
  absl::StatusOr<std::shared_ptr<const ScheduledStep>> ScheduleCall(const FunctionRef& function,
                                                                    int argument_count);

  // The last of `stages` of a partial run. Not cached.
  absl::StatusOr<std::shared_ptr<const ScheduledStep>> ScheduleStage(
      const StepSignature& signature, std::vector<Schedule::Stage> stages);

  // What has been compiled for this key, from Continuation::KeyFor, that applies to `values`.
  std::shared_ptr<const CompiledSegment> Find(const ScheduledStep& step, const std::string& key,
                                              absl::Span<const Datum> values);

  // A step that began `since` seldom displaces what has been used after that. Or one that needs
  // more segments than the cache holds would find none of them the next time.
  using Clock = std::chrono::steady_clock;
  void Remember(const ScheduledStep& step, const std::string& key,
                std::shared_ptr<const CompiledSegment> compiled, Clock::time_point since);

  // See StepToCheck. Set before the first step.
  std::function<std::string(const std::string& key)> other_holder_of;

 private:
  using Variants = std::vector<std::shared_ptr<const CompiledSegment>>;  // Newest first.
  struct CachedVariants {
    std::shared_ptr<const Variants> variants;
    Clock::time_point last_use;
  };

  // `cached`, which is charged for as long as it lives. Null if the budget has no room for it.
  template <typename T>
  std::shared_ptr<const T> Charged(std::shared_ptr<const T> cached, int64_t weight);

  absl::StatusOr<std::shared_ptr<ScheduledStep>> MakeStep(absl::StatusOr<StepGraph> nodes,
                                                          std::vector<Schedule::Stage> stages = {});
  template <typename Maker>
  absl::StatusOr<std::shared_ptr<const ScheduledStep>> CachedStep(const StepSignature& key,
                                                                  Maker make);

  const std::shared_ptr<SessionState> state_;  // First, so that it is freed last.
  const SessionOptions options_;
  const OpTable& ops_;

  mutable std::shared_mutex graph_mutex_;
  Graph graph_;
  int64_t version_ = 0;
  GrowthWatch growth_;

  Mutex cache_mutex_;
  LruCache<StepSignature, std::shared_ptr<const ScheduledStep>> steps_
      ABSL_GUARDED_BY(cache_mutex_);
  LruCache<std::pair<int64_t, std::string>, CachedVariants> segments_ ABSL_GUARDED_BY(cache_mutex_);
  int64_t crowding_segments_ ABSL_GUARDED_BY(cache_mutex_) = 0;
  std::atomic<int64_t> next_step_id_ = 0;
};

}  // namespace berth
