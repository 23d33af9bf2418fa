// Single elements as text that reads back to the same value.
#pragma once

#include <charconv>
#include <string>
#include <string_view>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/tensor/host_tensor.h"

namespace berth {

// REQUIRES: the tensor is numeric or bool.
inline std::string NumberText(const HostTensor& tensor, int64_t position) {
  if (!IsFloat(tensor.dtype())) return absl::StrCat(tensor.IntegerAt(position));
  std::array<char, 32> text;
  const double value = tensor.DoubleAt(position);
  const std::to_chars_result written =
      tensor.dtype() == DType::kFloat64
          ? std::to_chars(text.begin(), text.end(), value)
          : std::to_chars(text.begin(), text.end(), static_cast<float>(value));
  return {text.begin(), written.ptr};
}

// Sets one element. False if `text` is not such a number.
inline bool SetNumber(std::string_view text, const HostTensor& tensor, int64_t position) {
  if (double real = 0; IsFloat(tensor.dtype())) {
    if (!absl::SimpleAtod(text, &real)) return false;
    tensor.SetDouble(position, real);
    return true;
  }
  int64_t integer = 0;
  if (!absl::SimpleAtoi(text, &integer)) return false;
  const HostTensor element = HostTensor::FromIntegers(tensor.dtype(), {}, {integer});
  std::copy_n(element.data(), element.bytes(), tensor.data() + position * element.bytes());
  return true;
}

}  // namespace berth
