// The text of an error, in a form that reaches each kind of client whole.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace berth {

enum class ErrorRoute {
  // In a reply of MasterService, where there is room for everything.
  kTensorFlowBody,
  // In a gRPC status. Past 7,000 encoded bytes, clients lose the text or even the code.
  kTensorFlowStatus,
  // The same for TensorFlow 1.1. It takes twice as much but decodes nothing, so the text is one
  // line of ASCII.
  kOldTensorFlowStatus,
  // In a gRPC status of the Berth service.
  kPlainStatus,
};

// The route of a status for the MasterService client that sent this user-agent header.
ErrorRoute StatusRouteFor(std::string_view user_agent);

// For TensorFlow it ends with the tags from which the client finds the op at fault and the line of
// Python that made it. A text that the route cannot carry is cut, and says so.
std::string ErrorText(const absl::Status& error, ErrorRoute route);

}  // namespace berth
