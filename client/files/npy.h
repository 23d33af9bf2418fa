// NumPy's .npy format.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "core/tensor/host_tensor.h"

namespace berth {

// Reads booleans, integers, floats and strings, in either byte order and in C or Fortran order.
absl::StatusOr<HostTensor> DecodeNpy(std::string_view contents);

// NumPy has no bfloat16, so such a tensor is written as float32.
absl::Cord EncodeNpy(const HostTensor& tensor);

}  // namespace berth
