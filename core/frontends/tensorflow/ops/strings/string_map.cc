#include "core/frontends/tensorflow/ops/strings/string_map.h"

#include <utility>

namespace berth {

absl::StatusOr<HostTensors> MapStrings(const HostTensor& strings, const StringToString& function) {
  const HostTensor result(DType::kString, strings.shape());
  std::string* out = result.values<std::string>().data();
  StringMeter meter;
  for (const std::string& text : strings.values<std::string>()) {
    BERTH_ASSIGN_OR_RETURN(*out, function(text));
    BERTH_RETURN_IF_ERROR(meter.Add(out++->size()));
  }
  return HostTensors{result};
}

HostTensors MapStrings(const HostTensor& strings, DType dtype, const StringToInteger& function) {
  std::vector<int64_t> results;
  for (const std::string& text : strings.values<std::string>()) results.push_back(function(text));
  return {HostTensor::FromIntegers(dtype, strings.shape(), results)};
}

absl::Status ReturnMapped(OpContext& op, StringToString function) {
  const Value strings = TypedInput(op, 0, DType::kString);
  return ReturnComputed(
      op, {strings}, {Type::Tensor(DType::kString, strings.shape())},
      [function = std::move(function)](TensorSpan in) { return MapStrings(in[0], function); });
}

absl::Status ReturnMapped(OpContext& op, DType dtype, StringToInteger function) {
  const Value strings = TypedInput(op, 0, DType::kString);
  return ReturnComputed(op, {strings}, {Type::Tensor(dtype, strings.shape())},
                        [dtype, function = std::move(function)](TensorSpan in) {
                          return MapStrings(in[0], dtype, function);
                        });
}

}  // namespace berth
