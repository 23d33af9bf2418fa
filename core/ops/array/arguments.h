#pragma once

#include <cstdint>
#include <string_view>

#include "core/ops/op_context.h"

// The kinds of inputs, attributes and results that many array ops have.

namespace berth {

// Input i, which must hold integers.
absl::StatusOr<Value> IntegerInput(OpContext& op, int i);

// Input i, which must have one element, as a scalar.
absl::StatusOr<Value> ScalarInput(OpContext& op, int i);

// Input i as an axis of a tensor of `rank`, counted from 0. Calls Builder::Known.
absl::StatusOr<int64_t> AxisInput(OpContext& op, int i, int64_t rank);

// An integer type, from an attribute that old clients leave out.
absl::StatusOr<DType> IndexTypeAttribute(OpContext& op, std::string_view attribute,
                                         DType fallback = DType::kInt32);

// How many cells to add to, or take from, the two ends of each of some axes.
struct Margins {
  Dims before;
  Dims after;
};

// Input i, a matrix [axes, 2] of sizes. Calls Builder::Known.
absl::StatusOr<Margins> MarginsInput(OpContext& op, int i, int64_t axes);

// Ends an update of the variable in input 0: the reference form of an op returns that reference,
// and the resource form nothing.
absl::Status ReturnUpdatedVariable(OpContext& op);

}  // namespace berth
