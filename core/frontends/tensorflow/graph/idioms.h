#pragma once

#include <string_view>

#include "core/frontends/tensorflow/graph/step_graph.h"

namespace berth {

// Tells ops what only their neighbours show, in the patterns that TensorFlow's libraries build:
//  - RestoreV2 nodes that read one prefix become one node, so that one error lists the faults of
//    all. TensorFlow 1.1 has one for each variable. The joined node takes the prefix, and then the
//    names and the slices of each in turn.
//  - A restored tensor must have the declared shape of its resource variable. TensorFlow checks
//    that only for a reference variable, and otherwise fails in some later step.
//  - A sparse optimizer gets kDistinctInputAttribute if Unique gives its indices.
//  - An enqueue beside other blocking ops gets kFinishesLastAttribute, so that they can make room.
//  - Each member of a collective gets the inputs of all the members that the step has.
void RecognizeIdioms(StepGraph& graph);

// The position of an input that has no element twice.
inline constexpr std::string_view kDistinctInputAttribute = "_berth_distinct_input";

}  // namespace berth
