// A session's variables and other resources, outside any step.
#pragma once

#include <string>
#include <vector>

#include "core/frontends/tensorflow/session/graph_session.h"
#include "core/frontends/tensorflow/session/session_graph.h"

namespace berth {

std::vector<VariableSummary> ListVariables(SessionGraph& graph);
absl::StatusOr<HostTensor> ReadVariable(SessionGraph& graph, const std::string& name);

// The value must have the variable's type, and a shape that its declaration admits.
absl::Status WriteVariable(SessionGraph& graph, const std::string& name, const HostTensor& value);

// Only one variable at a time is on the host, and others have the device in between.
absl::Status KeepResources(SessionGraph& graph, Archive& archive);

}  // namespace berth
