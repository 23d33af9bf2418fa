#pragma once

#include <string>
#include <vector>

#include "core/runtime/workspace.h"

// A session's variables by name, outside any step.

namespace berth {

std::vector<VariableSummary> ListVariables(Workspace& workspace);
absl::StatusOr<HostTensor> ReadVariable(Workspace& workspace, const std::string& name);

// The value must have the variable's type, and a shape that its declaration admits.
absl::Status WriteVariable(Workspace& workspace, const std::string& name, const HostTensor& value);

}  // namespace berth
