#pragma once

#include "core/graph/step_graph.h"

namespace berth {

// Makes a restore refuse a tensor that has not the declared shape of its resource variable.
// TensorFlow refuses it only for a reference variable, and otherwise fails in some later step.
void ValidateRestoredShapes(StepGraph& graph);

// Makes one node of the RestoreV2 nodes that read the same prefix, so that one error lists the
// faults of them all. TensorFlow 1.1 has such a node for each variable. The joined node takes the
// prefix, and then the names and the slices of each in turn.
void JoinRestores(StepGraph& graph);

}  // namespace berth
