#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/frontends/tensorflow/graph/aliases.h"
#include "core/frontends/tensorflow/graph/frames.h"
#include "core/frontends/tensorflow/graph/predicates.h"

namespace berth {

// One entry in the order of a step.
struct Placement {
  enum class Kind : uint8_t {
    kNode,
    kLoopBegin,
    kLoopTest,  // What precedes it in the loop also runs when the loop ends.
    kLoopEnd,
    kStageEnd,
  };

  Kind kind = Kind::kNode;
  int subject = 0;  // The node or the frame.
};

// Puts the nodes of a step in the one order in which they always run, each loop as a whole.
//
// Edges come first. Where they leave a choice:
//  - A variable is read after its initializer, and before any other write.
//  - Writes go as late as they can, in the client's order, so that a failure changes little.
//  - What may block waits for all independent work.
//  - Nodes under one predicate stay together, and otherwise the client's order holds.
//
// Each of `stages` lists nodes that are wanted before those of the next. The order up to the end of
// a stage does not depend on later ones.
absl::StatusOr<std::vector<Placement>> OrderNodes(const StepGraph& graph, const Frames& frames,
                                                  const Aliases& aliases,
                                                  const Predicates& predicates,
                                                  const std::vector<std::vector<int>>& stages);

// Whether `node` is the assignment that TensorFlow made to initialize `variable`.
bool IsInitializer(const StepNode& node, const StepNode& variable);

}  // namespace berth
