#pragma once

#include <optional>

#include "core/base/diagnosis.h"
#include "core/base/mutex.h"
#include "core/frontends/tensorflow/graph/graph.h"

namespace berth {

// Notices a training loop that builds new ops on every step. Thread-safe.
class GrowthWatch {
 public:
  // Call on each step. Gives a warning, once, when the graph has grown before many steps in a row.
  std::optional<Diagnosis> Observe(const Graph& graph);

 private:
  Mutex mutex_;
  int size_ ABSL_GUARDED_BY(mutex_) = 0;
  int size_before_streak_ ABSL_GUARDED_BY(mutex_) = 0;
  int streak_ ABSL_GUARDED_BY(mutex_) = 0;
  bool has_warned_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace berth
