#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/tensor/host_tensor.h"

namespace berth {

// A tensor as a serialized TensorProto, and back.
absl::StatusOr<std::string> SerializeTensor(const HostTensor& tensor);
absl::StatusOr<HostTensor> ParseTensor(const std::string& serialized);

}  // namespace berth
