#pragma once

#include <vector>

#include "absl/types/span.h"
#include "core/base/diagnosis.h"
#include "core/frontends/tensorflow/graph/graph.h"
#include "core/frontends/tensorflow/graph/schedule.h"
#include "core/ir/resource.h"

namespace berth {

// A step that is about to be compiled.
struct StepToCheck {
  const Graph& graph;
  const Schedule& schedule;
  absl::Span<const Datum> feeds;
  ResourceStore& resources;
  bool check_feed_shapes = true;
  bool assume_initialized = false;
  bool has_python = false;  // The session's program can be called back.

  // Names another session of that program in which the variable of this key has a value, or gives
  // "".
  std::function<std::string(const std::string& key)> other_holder_of = nullptr;
};

// The faults that show without shapes, and so in all of the step, even past a cut: unsupported ops,
// missing and wrong feeds, uninitialized state. Faults of one cause form one diagnosis.
std::vector<Diagnosis> CheckStep(const StepToCheck& step);

// `faults`, and those of the compiler's `failure` that do not repeat them.
std::vector<Diagnosis> WithFurtherFaults(std::vector<Diagnosis> faults,
                                         const absl::Status& failure);

}  // namespace berth
