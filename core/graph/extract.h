#pragma once

#include "absl/status/statusor.h"
#include "core/graph/graph.h"
#include "core/graph/signature.h"
#include "core/graph/step_graph.h"

namespace berth {

// The part of `graph` that `signature` needs. Takes time in proportion to that part. Unsupported
// ops and placeholders that are not fed stay in it, for core/check to report.
absl::StatusOr<StepGraph> ExtractStep(const Graph& graph, const OpCatalog& ops,
                                      const StepSignature& signature);

// A step that feeds `argument_count` arguments to a function and fetches its results.
absl::StatusOr<StepGraph> ExtractCall(const Graph& graph, const OpCatalog& ops,
                                      const FunctionRef& function, int argument_count);

}  // namespace berth
