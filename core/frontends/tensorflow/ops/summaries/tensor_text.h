#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "core/tensor/host_tensor.h"

namespace berth {

// The first `limit` elements, as Assert and Print show them: "[[1 2][3...]...]". A negative limit
// shows all.
absl::StatusOr<std::string> LeadingElements(const HostTensor& tensor, int64_t limit);

// The first and last `edge` positions of each axis, as tf.print shows them: "[1 2 ... 8 9]". A
// negative edge shows all.
absl::StatusOr<std::string> EdgeElements(const HostTensor& tensor, int64_t edge);

}  // namespace berth
