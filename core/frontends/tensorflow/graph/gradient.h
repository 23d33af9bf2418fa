#pragma once

#include "absl/status/statusor.h"
#include "core/frontends/tensorflow/graph/library.h"
#include "core/frontends/tensorflow/graph/op_signature.h"

namespace berth {

// What SymbolicGradient calls: a function of the parameters of `function` and the gradients of its
// results, which gives the gradients of those parameters. For an op without a rule it has a node
// of the unknown op "GradientOf" + name, which fails only the steps that need it.
absl::StatusOr<Function> Differentiate(Function function, const FunctionLibrary& library,
                                       const OpCatalog& ops);

}  // namespace berth
