#pragma once

#include <string>
#include <vector>

#include "core/frontends/tensorflow/session/session_graph.h"

// A session's variables by name, outside any step.
#include "core/frontends/tensorflow/session/graph_session.h"

namespace berth {

std::vector<VariableSummary> ListVariables(SessionGraph& graph);
absl::StatusOr<HostTensor> ReadVariable(SessionGraph& graph, const std::string& name);

// The value must have the variable's type, and a shape that its declaration admits.
absl::Status WriteVariable(SessionGraph& graph, const std::string& name, const HostTensor& value);

}  // namespace berth
