#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "core/tensor/host_tensor.h"

namespace berth {

// Reads a value typed on a command line: 0.5, true, [[1, 2], [3, 4]], ["a", "b"] or bare text.
//
// With kInvalid for `dtype` it is int32, float32, bool or string, the first that holds all values.
absl::StatusOr<HostTensor> ParseLiteral(std::string_view text, DType dtype);

// The values of `tensor` in another type. Floats are rounded, as TensorFlow's client rounds them,
// but a value that an integer type or bool cannot hold exactly is an error.
absl::StatusOr<HostTensor> ConvertTensor(const HostTensor& tensor, DType dtype);

}  // namespace berth
