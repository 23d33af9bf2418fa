#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/frontends/tensorflow/ops/host_op.h"

// Values from the fields of a line of text.

namespace berth {

// Whether StoreField can make values of this type.
bool IsFieldType(DType dtype);

// Parses `text` into one element of a tensor of such a type. False if it does not spell one.
bool StoreField(std::string_view text, const HostTensor& tensor, int64_t position);

struct CsvDialect {
  std::string delimiter = ",";
  bool quotes = true;
  std::string missing = {};     // A field with this text counts as empty.
  Dims selected = {};           // Ascending columns. All, if there are none.
  bool blank_is_field = false;  // Otherwise an empty record has no field.

  absl::Status Validate() const;
};

// A tensor for each of `defaults`, with the shape of `records`. A default has one value, for empty
// fields, or none if the field is required. REQUIRES: the dialect is valid.
absl::StatusOr<HostTensors> ParseCsv(const HostTensor& records, TensorSpan defaults,
                                     const CsvDialect& dialect);

}  // namespace berth
