#include "core/ops/array/arguments.h"

#include "core/builder/movement.h"

namespace berth {

absl::StatusOr<Value> IntegerInput(OpContext& op, int i) {
  Value value = op.input(i);
  BERTH_REQUIRE(IsInteger(value.dtype()), "input ", i, " must hold integers, but is ",
                value.Describe());
  return value;
}

absl::StatusOr<Value> ScalarInput(OpContext& op, int i) {
  const Value value = op.input(i);
  BERTH_REQUIRE(value.is_tensor() && value.elements() == 1, "input ", i,
                " must be a scalar, but is ", value.Describe());
  return Reshape(value, {});
}

absl::StatusOr<int64_t> AxisInput(OpContext& op, int i, int64_t rank) {
  BERTH_ASSIGN_OR_RETURN(const int64_t axis, op.KnownInteger(i));
  return NormalizeAxis(axis, rank);
}

absl::StatusOr<DType> IndexTypeAttribute(OpContext& op, std::string_view attribute,
                                         DType fallback) {
  const DType dtype = op.TypeAttribute(attribute, fallback);
  BERTH_REQUIRE(IsInteger(dtype), "attribute \"", attribute, "\" must be an integer type, not ",
                dtype);
  return dtype;
}

absl::StatusOr<Margins> MarginsInput(OpContext& op, int i, int64_t axes) {
  BERTH_ASSIGN_OR_RETURN(const Value pairs, IntegerInput(op, i));
  BERTH_REQUIRE(pairs.shape() == Shape({axes, 2}), "paddings must be a matrix with 2 columns and ",
                axes, " rows, one for each axis, but input ", i, " is ", pairs.Describe());
  BERTH_ASSIGN_OR_RETURN(const HostTensor sizes, op.builder().Known(pairs));
  Margins margins;
  for (int64_t at = 0; at < 2 * axes; ++at) {
    const int64_t size = sizes.IntegerAt(at);
    BERTH_REQUIRE(size >= 0 && size <= kMaxElements,
                  "Paddings must be non-negative and at most 2^52, but axis ", at / 2, " has ",
                  size);
    (at % 2 == 0 ? margins.before : margins.after).push_back(size);
  }
  return margins;
}

absl::Status ReturnUpdatedVariable(OpContext& op) {
  return op.Return(std::vector<Value>(op.output_count(), op.raw_input(0)));
}

}  // namespace berth
