#pragma once

#include "absl/status/statusor.h"
#include "core/frontends/tensorflow/graph/graph.h"
#include "core/frontends/tensorflow/graph/signature.h"
#include "core/frontends/tensorflow/graph/step_graph.h"

namespace berth {

// The part of `graph` that `signature` needs. Takes time in proportion to that part. Unsupported
// ops and placeholders that are not fed stay in it, for core/frontends/tensorflow/check to report.
absl::StatusOr<StepGraph> ExtractStep(const Graph& graph, const OpCatalog& ops,
                                      const StepSignature& signature);

// A step that feeds `argument_count` arguments to a function and fetches its results.
// REQUIRES: the function has a library.
absl::StatusOr<StepGraph> ExtractCall(const OpCatalog& ops, const FunctionRef& function,
                                      int argument_count);

}  // namespace berth
