#include "core/frontends/tensorflow/ops/math/formulas.h"

#include <bit>
#include <limits>

#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

Value IsNan(const Value& x) { return NotEqual(x, x); }
Value IsInf(const Value& x) { return Equal(Abs(x), kInfinity); }
Value IsFinite(const Value& x) { return Abs(x) < kInfinity; }

Value Filled(Builder& builder, DType dtype, const Shape& shape, double value) {
  return BroadcastTo(builder.Scalar(dtype, value), shape);
}

Value PadRank(const Value& x, int rank) {
  Shape shape = x.shape();
  if (rank > x.rank()) shape.resize(rank, 1);
  return Reshape(x, shape);
}

// A binary search of all values at once: each round settles one bit of every place.
Value SearchSorted(const Value& sorted, const Value& values, Side side) {
  Builder& builder = values.builder();
  const int64_t n = sorted.dim(1);
  const Value elements = Dense(Flatten(sorted));
  const Value before_row = Iota(builder, DType::kInt64, {values.dim(0), 1}) * n - 1;
  Value place = builder.Zeros(DType::kInt64, values.shape());
  for (auto step = static_cast<int64_t>(std::bit_floor<uint64_t>(n)); step > 0; step /= 2) {
    const Value candidate = place + step;
    const Value passed = Take(elements, before_row + candidate);
    const Value goes_after = side == Side::kBeforeEqual ? passed < values : Not(values < passed);
    place = Select(goes_after & (candidate <= n), candidate, place);
  }
  return place;
}

Value CombineSegments(Combiner combiner, const Value& data, const Value& ids, int64_t count) {
  Shape shape = {count};
  for (int axis = ids.rank(); axis < data.rank(); ++axis) shape.push_back(data.dim(axis));
  const Value identity = Widen(IdentityOf(data.builder(), combiner, data.dtype()));
  return Cast(ScatterRows(BroadcastTo(identity, shape), ids, Widen(data), combiner), data.dtype());
}

Value SegmentSizes(const Value& ids, int64_t count) {
  const Value ones = Filled(ids.builder(), DType::kInt64, ids.shape(), 1);
  return CombineSegments(Combiner::kSum, ones, ids, count);
}

}  // namespace berth
