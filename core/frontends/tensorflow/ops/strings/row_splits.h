#pragma once

#include <algorithm>

#include "core/frontends/tensorflow/ops/op_context.h"

// Row i of a ragged tensor holds its values splits[i] to splits[i + 1].

namespace berth {

// Input i, or an invalid Value and a recorded error unless it is a vector of one or more integers.
inline Value RowSplitsInput(OpContext& op, int i) {
  Value splits = op.input(i);
  if (IsInteger(splits.dtype()) && splits.rank() == 1 && splits.elements() > 0) return splits;
  return op.builder().Fail(InvalidArgument(
      "row splits must be a vector of one or more integers, but are ", splits.Describe()));
}

// The contents of such an input, if they divide that many values into rows.
inline absl::StatusOr<Dims> RowSplits(const HostTensor& tensor, int64_t values) {
  Dims splits = tensor.ToIntegers();
  BERTH_REQUIRE(splits.front() == 0 && splits.back() == values && std::ranges::is_sorted(splits),
                "row splits must rise from 0 to the number of values, which is ", values);
  return splits;
}

}  // namespace berth
