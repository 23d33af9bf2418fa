#include "core/frontends/tensorflow/ops/array/region.h"

#include <algorithm>
#include <utility>

#include "core/frontends/tensorflow/ops/array/constant_sum.h"
#include "core/ir/builder/elementwise.h"

namespace berth {

void Region::AddAxis(Range range, std::optional<Value> offset) {
  ranges_.push_back(range);
  offsets_.push_back(std::move(offset));
}

Shape Region::sizes() const {
  Shape sizes;
  for (const Range& range : ranges_) sizes.push_back(range.count);
  return sizes;
}

Value Region::Read(const Value& x) const {
  return Moves() ? ReadRows(x, RowsIn(x)) : Slice(x, ranges_);
}

Value Region::Replace(const Value& base, const Value& update) const {
  return Moves() ? CombineRows(base, RowsIn(base), update, Combiner::kReplace)
                 : UpdateSlice(base, ranges_, update);
}

void Region::Replace(const VariableAccess& variable, const Value& update) const {
  if (!Moves()) return variable.WriteSlice(ranges_, update);
  const Rows rows = RowsIn(variable.Read());
  variable.ScatterRows(rows.numbers, update, Combiner::kReplace, rows.axes);
}

bool Region::Moves() const {
  return std::ranges::any_of(offsets_, [](const auto& offset) { return offset.has_value(); });
}

Rows Region::RowsIn(const Value& x) const {
  if (x.rank() != rank()) return {x.builder().Invalid()};  // Only after an error.
  const auto is_whole = [&](int axis) {
    return !offsets_[axis] && ranges_[axis].step == 1 && ranges_[axis].count == x.dim(axis);
  };
  int axes = rank();
  while (is_whole(axes - 1)) --axes;

  std::vector<Value> coordinates;
  for (int axis = 0; axis < axes; ++axis) {
    const Range& range = ranges_[axis];
    Shape along(axes, 1);
    along[axis] = range.count;
    const Value fixed = Iota(x.builder(), DType::kInt64, along, axis) * range.step + range.start;
    coordinates.push_back(offsets_[axis] ? fixed + *offsets_[axis] : fixed);
  }
  return RowsAt(coordinates, x.shape());
}

Coordinate::Coordinate(const Value& vector, int64_t position)
    : element_(Pick(vector, 0, position)), constant_(ConstantSum({element_})) {}

Value Coordinate::value() const { return Cast(element_, DType::kInt64); }

}  // namespace berth
