#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/frontends/tensorflow/graph/step_graph.h"

namespace berth {

// The while loops of a step. Frame 0 is the step itself.
struct Frames {
  static constexpr int kMaxDepth = 16;

  struct Frame {
    int parent = -1;
    int condition = -1;          // The LoopCond.
    std::vector<int> variables;  // The Merges.
  };

  std::vector<Frame> frames;

  // For each node, the frame in which it is scheduled. An Enter or Exit stands outside its loop.
  std::vector<int> home;

  // For an Enter or an Exit, the frame of its loop.
  std::vector<int> crossed;
};

// Finds the loops, by frame name and connectivity, and checks their form. `order` is topological.
absl::StatusOr<Frames> AnalyzeFrames(const StepGraph& graph, const std::vector<int>& order);

}  // namespace berth
