#pragma once

// Steps that record.py wrote down from TensorFlow, run again without it.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/runtime/engine.h"
#include "proto/tensorflow/graph.pb.h"

namespace berth {

struct Recording {
  tensorflow::GraphDef graph;
  std::vector<StepRequest> steps;  // The initializer, training steps, then a look at the variables.
};

absl::StatusOr<Recording> ReadRecording(const std::string& path);

// An engine with one session that has the recording's graph.
struct Stage {
  static absl::StatusOr<Stage> Create(const Recording& recording, std::unique_ptr<Device> device,
                                      EngineOptions options = {});

  std::unique_ptr<Engine> engine;
  std::shared_ptr<Session> session;
};

// All that the steps fetch, by name, in order.
using Fetched = std::vector<std::pair<std::string, HostTensor>>;

absl::StatusOr<Fetched> Replay(const Recording& recording, std::unique_ptr<Device> device);

// The greatest difference, as a fraction of the largest magnitude in its tensor. An error names the
// first element that is further off than `tolerance`, or is not finite.
absl::StatusOr<double> Compare(const Fetched& actual, const Fetched& expected, double tolerance);

}  // namespace berth
