#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "core/frontends/tensorflow/graph/step_graph.h"

namespace berth {

using TensorId = int32_t;
using GuardId = int32_t;  // 0 is "always".

// A bool tensor has this value.
struct Condition {
  TensorId tensor = -1;
  bool value = true;

  bool operator==(const Condition&) const = default;
};

// A tensor where it is used: it has a value only if the guard holds.
struct Use {
  TensorId tensor = -1;
  GuardId guard = 0;
};

struct Statement {
  enum class Kind : uint8_t {
    kOp,
    kMerge,      // Gives the first live input, its position, and whether there is one.
    kLoopBegin,  // From the initial values to the loop variables.
    kLoopTest,   // Leaves the loop unless its input is true.
    kLoopEnd,    // From the next values to the loop variables, and back to just after kLoopBegin.
  };

  Kind kind = Kind::kOp;
  int node = -1;  // For a loop, its LoopCond.
  GuardId guard = 0;
  std::vector<Use> inputs = {};
  std::vector<TensorId> outputs = {};  // -1 for one that nothing uses.

  // For the three statements of a loop: their positions.
  int loop_begin = -1;
  int loop_test = -1;
  int loop_end = -1;
};

struct ScheduledTensor {
  Edge edge;
  GuardId guard = 0;

  // It is live after the first of these positions, up to and including the second. Feeds are
  // defined at -1, and so are constants, which have no statement.
  int definition = -1;
  int last_use = -1;
};

// A step as structured, sequential code over tensors whose shapes are not yet known. It is the same
// for all values of the feeds and variables.
//
// - A statement comes after the definitions of its inputs, and its guard implies theirs, except
//   that a kMerge takes inputs under guards of their own.
// - Loops nest, and what a loop's body defines is not used after it.
// - The order is total: where the graph leaves a choice, ordering.h has made it.
struct Schedule {
  // A part of the step that one call runs: which of the graph's fetches and targets it wants.
  struct Stage {
    std::vector<int> fetches;
    std::vector<int> targets;
  };

  // Schedules the last of `stages`, which are the calls so far of a partial run. Positions and
  // tensors of earlier stages stay as they were. With none, schedules the whole step.
  static absl::StatusOr<std::shared_ptr<const Schedule>> Of(StepGraph graph, const OpCatalog& ops,
                                                            std::vector<Stage> stages = {});

  StepGraph graph;
  std::vector<Statement> statements;
  std::vector<ScheduledTensor> tensors;        // The feeds come first.
  std::vector<std::vector<Condition>> guards;  // Outer conditions first.

  // The stage runs the statements [begin, end), and then gives the fetches.
  int begin = 0;
  int end = 0;
  std::vector<Use> fetches;
  std::vector<int> fetch_nodes;

  const StepNode& NodeOf(TensorId tensor) const { return graph.nodes[tensors[tensor].edge.node]; }
  std::string NameOf(TensorId tensor) const { return graph.NameOf(tensors[tensor].edge); }
};

}  // namespace berth
