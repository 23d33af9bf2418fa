#pragma once

#include <mutex>
#include <vector>

#include "core/frontends/tensorflow/session/step_request.h"
#include "core/frontends/tensorflow/session/step_runner.h"

namespace berth {

// A step that is fed and fetched over several calls. Each call is a stage of one schedule, and goes
// on from where the last one stopped. Thread-safe.
class PartialRun {
 public:
  explicit PartialRun(StepSignature signature);

  // A request that is refused leaves the run as it was. One that fails while running ends it.
  absl::StatusOr<StepResult> Continue(SessionGraph& graph, const StepRequest& request,
                                      const Cancellation& cancellation,
                                      std::chrono::nanoseconds& waited);

  bool finished() const { return finished_; }

 private:
  const StepSignature signature_;
  std::atomic<bool> finished_ = false;

  std::mutex mutex_;
  std::vector<bool> fed_;
  std::vector<bool> fetched_;
  std::vector<bool> ran_;
  std::vector<Schedule::Stage> stages_;
  StepRunner::State state_;
  StringPool strings_;
};

}  // namespace berth
