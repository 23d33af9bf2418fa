#include "core/frontends/tensorflow/ops/inputs.h"

#include <algorithm>

#include "core/ir/builder/movement.h"

namespace berth {
namespace {

template <typename Check>
Value CheckedInput(OpContext& op, int i, int rank, Check check) {
  Value value = op.input(i);
  const std::string what = absl::StrCat("input ", i);
  absl::Status status = check(value, what);
  if (rank != kAnyRank) status.Update(RequireRank(value, rank, what));
  return status.ok() ? value : op.builder().Fail(std::move(status));
}

}  // namespace

absl::Status RequireRank(const Value& x, int rank, std::string_view what) {
  BERTH_REQUIRE(x.rank() == rank, what, " must be ", rank, "-dimensional, but is ", x.Describe());
  return absl::OkStatus();
}

absl::Status RequireMinimumRank(const Value& x, int rank, std::string_view what) {
  BERTH_REQUIRE(x.rank() >= rank, what, " must be at least ", rank, " dimensional, but is ",
                x.Describe());
  return absl::OkStatus();
}

absl::Status RequireFloat(const Value& x, std::string_view what) {
  BERTH_REQUIRE(IsFloat(x.dtype()), what, " must hold floats, but is ", x.Describe());
  return absl::OkStatus();
}

absl::Status RequireInteger(const Value& x, std::string_view what) {
  BERTH_REQUIRE(IsInteger(x.dtype()), what, " must hold integers, but is ", x.Describe());
  return absl::OkStatus();
}

absl::Status RequireNumeric(const Value& x, std::string_view what) {
  BERTH_REQUIRE(IsNumeric(PartType(x.dtype())), what, " must hold numbers, but is ", x.Describe());
  return absl::OkStatus();
}

absl::Status RequireSameType(const Value& a, const Value& b) {
  BERTH_REQUIRE(a.dtype() == b.dtype(), "the operands must have one type, but are ", a.Describe(),
                " and ", b.Describe());
  return absl::OkStatus();
}

Value FloatInput(OpContext& op, int i, int rank) { return CheckedInput(op, i, rank, RequireFloat); }

Value NumericInput(OpContext& op, int i, int rank) {
  return CheckedInput(op, i, rank, RequireNumeric);
}

Value IntegerInput(OpContext& op, int i, int rank) {
  return CheckedInput(op, i, rank, RequireInteger);
}

Value IndexInput(OpContext& op, int i, int rank) {
  return CheckedInput(op, i, rank, [](const Value& x, std::string_view what) {
    BERTH_REQUIRE(x.dtype() == DType::kInt32 || x.dtype() == DType::kInt64, what,
                  " must hold int32 or int64, but is ", x.Describe());
    return absl::OkStatus();
  });
}

Value TypedInput(OpContext& op, int i, DType dtype, int rank) {
  return CheckedInput(op, i, rank, [dtype](const Value& x, std::string_view what) {
    BERTH_REQUIRE(x.dtype() == dtype, what, " must have type ", dtype, ", but is ", x.Describe());
    return absl::OkStatus();
  });
}

Value ElementInput(OpContext& op, int i) {
  const auto has_one = [](const Value& x, std::string_view what) {
    BERTH_REQUIRE(x.elements() == 1, what, " must be a scalar, but is ", x.Describe());
    return absl::OkStatus();
  };
  return Reshape(CheckedInput(op, i, kAnyRank, has_one), {});
}

Value ExactInput(OpContext& op, int i, std::string_view name, DType dtype, const Shape& shape) {
  Value value = op.input(i);
  if (value.dtype() == dtype && value.shape() == shape) return value;
  return op.builder().Fail(InvalidArgument(name, " must be ", DescribeTensor(dtype, shape),
                                           ", but is ", value.Describe()));
}

absl::StatusOr<int64_t> KnownAxis(OpContext& op, int i, int64_t rank) {
  BERTH_ASSIGN_OR_RETURN(const int64_t axis, op.KnownInteger(i));
  return NormalizeAxis(axis, rank);
}

absl::StatusOr<int64_t> ReducedAxis(int64_t axis, int64_t rank) {
  BERTH_REQUIRE(axis >= -rank && axis < rank, "Invalid reduction dimension ", axis,
                " for input with ", rank, " dimensions");
  return axis < 0 ? axis + rank : axis;
}

absl::StatusOr<Dims> KnownAxes(OpContext& op, int i, int64_t rank) {
  BERTH_ASSIGN_OR_RETURN(Dims axes, op.KnownIntegers(i));
  for (int64_t& axis : axes) {
    BERTH_ASSIGN_OR_RETURN(axis, ReducedAxis(axis, rank));
  }
  std::sort(axes.begin(), axes.end());
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

absl::StatusOr<int64_t> KnownCount(OpContext& op, int i, std::string_view what) {
  BERTH_ASSIGN_OR_RETURN(const int64_t count, op.KnownInteger(i));
  BERTH_REQUIRE(count >= 0 && count <= kMaxElements, what, " must be in [0, ", kMaxElements,
                "], but is ", count);
  return count;
}

absl::StatusOr<Margins> KnownMargins(OpContext& op, int i, int64_t axes) {
  const Value pairs = IntegerInput(op, i);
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

absl::StatusOr<DType> IndexTypeAttribute(OpContext& op, std::string_view attribute,
                                         DType fallback) {
  const DType dtype = op.TypeAttribute(attribute, fallback);
  BERTH_REQUIRE(IsInteger(dtype), "attribute \"", attribute, "\" must be an integer type, not ",
                dtype);
  return dtype;
}

}  // namespace berth
