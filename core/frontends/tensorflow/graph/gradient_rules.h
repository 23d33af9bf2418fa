#pragma once

#include <optional>
#include <string>

#include "core/frontends/tensorflow/graph/library.h"

namespace berth {

// The gradient of a node with respect to input `i` of its `inputs`, as a formula. It is "" if there
// is none, and nothing if Berth has no rule for the op. In a formula:
//
//   x0, y0, d0      the node's input, its output, and the gradient of that output
//   Op(a, b).1      an output of a new node; without the number, its first
//   Op[*](a)        with the attributes of the node
//   Op[u, v=w](a)   with `u` true, and `v` as the node's `w`
std::optional<std::string> GradientRule(const Node& node, int i, int inputs, int outputs);

}  // namespace berth
