#include "core/ops/nn/operands.h"

namespace berth {
namespace {

Value CheckedInput(OpContext& op, int i, int rank, bool (*admits)(DType), std::string_view types) {
  Value value = op.input(i);
  if (!admits(value.dtype())) {
    return op.builder().Fail(
        InvalidArgument("input ", i, " must hold ", types, ", but is ", value.Describe()));
  }
  if (rank != kAnyRank && value.rank() != rank) {
    return op.builder().Fail(
        InvalidArgument("input ", i, " must be ", rank, "-dimensional, but is ", value.Describe()));
  }
  return value;
}

bool IsIndex(DType dtype) { return dtype == DType::kInt32 || dtype == DType::kInt64; }

}  // namespace

Value FloatInput(OpContext& op, int i, int rank) {
  return CheckedInput(op, i, rank, IsFloat, "floats");
}

Value NumericInput(OpContext& op, int i, int rank) {
  return CheckedInput(op, i, rank, IsNumeric, "numbers");
}

Value IndexInput(OpContext& op, int i, int rank) {
  return CheckedInput(op, i, rank, IsIndex, "int32 or int64");
}

Value ExactInput(OpContext& op, int i, std::string_view name, DType dtype, const Shape& shape) {
  Value value = op.input(i);
  if (value.dtype() == dtype && value.shape() == shape) return value;
  return op.builder().Fail(InvalidArgument(name, " must be ", DescribeTensor(dtype, shape),
                                           ", but is ", value.Describe()));
}

}  // namespace berth
