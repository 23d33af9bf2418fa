#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "google/protobuf/message.h"

namespace berth {

// Fills `message` from Protocol Buffers' text format, without the fields that it does not declare.
// An error is the first, as "line 2:7: ...".
absl::Status ParseTextFormat(std::string_view text, google::protobuf::Message& message);

}  // namespace berth
