#pragma once

#include "proto/tensorflow/graph.pb.h"
#include "tests/fuzz/mutator.h"

namespace berth {

// Changes one thing: a constant's shape, type or values, an attribute, an input, an op, or part of
// a function. REQUIRES: the graph has a node.
void ChangeGraph(tensorflow::GraphDef& graph, Mutator& mutator);

}  // namespace berth
