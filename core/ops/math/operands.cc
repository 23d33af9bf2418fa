#include "core/ops/math/operands.h"

#include <algorithm>

namespace berth {

absl::Status RequireRank(const Value& x, int rank, std::string_view what) {
  BERTH_REQUIRE(x.rank() == rank, what, " must have rank ", rank, ", but is ", x.Describe());
  return absl::OkStatus();
}

absl::Status RequireMinimumRank(const Value& x, int rank, std::string_view what) {
  BERTH_REQUIRE(x.rank() >= rank, what, " must have rank ", rank, " or more, but is ",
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
  BERTH_REQUIRE(IsNumeric(x.dtype()), what, " must hold numbers, but is ", x.Describe());
  return absl::OkStatus();
}

absl::Status RequireSameType(const Value& a, const Value& b) {
  BERTH_REQUIRE(a.dtype() == b.dtype(), "the operands must have one type, but are ", a.Describe(),
                " and ", b.Describe());
  return absl::OkStatus();
}

absl::StatusOr<Dims> KnownAxes(OpContext& op, int i, int64_t rank) {
  BERTH_ASSIGN_OR_RETURN(Dims axes, op.KnownIntegers(i));
  for (int64_t& axis : axes) {
    BERTH_REQUIRE(axis >= -rank && axis < rank, "Invalid reduction dimension ", axis,
                  " for input with ", rank, " dimensions");
    if (axis < 0) axis += rank;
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

}  // namespace berth
