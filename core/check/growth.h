#pragma once

#include <mutex>
#include <optional>

#include "core/base/diagnosis.h"
#include "core/graph/graph.h"

namespace berth {

// Notices a training loop that builds new ops on every step. Thread-safe.
class GrowthWatch {
 public:
  // Call on each step. Gives a warning, once, when the graph has grown before many steps in a row.
  std::optional<Diagnosis> Observe(const Graph& graph);

 private:
  std::mutex mutex_;
  int size_ = 0;
  int size_before_streak_ = 0;
  int streak_ = 0;
  bool has_warned_ = false;
};

}  // namespace berth
