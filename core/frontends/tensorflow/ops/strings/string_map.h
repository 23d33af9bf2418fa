#pragma once

#include <functional>
#include <string>

#include "core/frontends/tensorflow/ops/host_op.h"

// Elementwise functions of a string tensor.

namespace berth {

using StringToString = std::function<absl::StatusOr<std::string>(const std::string&)>;
using StringToInteger = std::function<int64_t(const std::string&)>;

absl::StatusOr<HostTensors> MapStrings(const HostTensor& strings, const StringToString& function);

// `dtype` is an integer type or bool.
HostTensors MapStrings(const HostTensor& strings, DType dtype, const StringToInteger& function);

// Lower an op that does this to its only input.
absl::Status ReturnMapped(OpContext& op, StringToString function);
absl::Status ReturnMapped(OpContext& op, DType dtype, StringToInteger function);

}  // namespace berth
