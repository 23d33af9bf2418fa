#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"

namespace berth {

inline constexpr std::string_view kOutOfMemoryMark = "type.berth/out_of_memory";

// ResourceExhausted that opens with the phrase which scripts match, and goes on with `rest`.
inline absl::Status TensorOutOfMemory(std::string_view shape, std::string_view dtype,
                                      std::string_view rest) {
  absl::Status status = absl::ResourceExhaustedError(
      absl::StrCat("OOM when allocating tensor with shape", shape, " and type ", dtype, rest));
  status.SetPayload(kOutOfMemoryMark, {});
  return status;
}

// Whether it is such an error, before whose text nothing may be put.
inline bool IsTensorOutOfMemory(const absl::Status& status) {
  return status.GetPayload(kOutOfMemoryMark).has_value();
}

}  // namespace berth
