// Ops that put the same elements in another order.

#include <algorithm>
#include <vector>

#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/array/rows.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/complex.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

absl::Status LowerTranspose(bool conjugates, OpContext& op) {
  const Value x = conjugates ? Conjugate(op.input(0)) : op.input(0);
  BERTH_ASSIGN_OR_RETURN(Dims permutation, op.KnownIntegers(1));
  BERTH_REQUIRE(std::ssize(permutation) == x.rank(), "transpose expects a vector of size ",
                x.rank(), ". But input(1) is a vector of size ", permutation.size());
  for (int64_t& axis : permutation) {
    BERTH_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, x.rank()));
  }
  for (const int64_t axis : AxisRange(0, x.rank())) {
    BERTH_REQUIRE(std::ranges::count(permutation, axis) > 0, ShapeString(permutation),
                  " is not a permutation of the axes: ", axis, " is missing");
  }
  return op.Return(Transpose(x, permutation));
}

absl::Status LowerInvertPermutation(OpContext& op) {
  const Value x = IntegerInput(op, 0);
  BERTH_REQUIRE(x.rank() == 1, "invert_permutation expects a 1D vector, not ", x.Describe());
  RequireInRange(x, 0, x.dim(0), [size = x.dim(0)](int64_t, int64_t value) {
    return InvalidArgument(value, " is not between 0 and ", size);
  });
  const Value unset = BroadcastTo(op.builder().Integer(x.dtype(), -1), x.shape());
  const Value inverse =
      ScatterRows(unset, x, Iota(op.builder(), x.dtype(), x.shape()), Combiner::kReplace);
  RequireInRange(inverse, 0, x.dim(0), [](int64_t position, int64_t) {
    return InvalidArgument("the input is not a permutation: it lacks ", position);
  });
  return op.Return(inverse);
}

// Takes one bool for each axis.
absl::Status LowerReverse(OpContext& op) {
  Value x = op.input(0);
  const Value flags = op.input(1);
  BERTH_REQUIRE(flags.dtype() == DType::kBool && flags.shape() == Shape{x.rank()},
                "'dims' must hold one bool for each of the ", x.rank(), " axes, but is ",
                flags.Describe());
  BERTH_ASSIGN_OR_RETURN(const HostTensor reversed, op.builder().Known(flags));
  for (int axis = 0; axis < reversed.elements(); ++axis) {
    if (reversed.IntegerAt(axis) != 0) x = Reverse(x, axis);
  }
  return op.Return(x);
}

absl::Status LowerReverseV2(OpContext& op) {
  Value x = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const Dims axes, op.KnownIntegers(1));
  std::vector<bool> reversed(x.rank());
  for (int64_t axis : axes) {
    BERTH_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, x.rank()));
    BERTH_REQUIRE(!reversed[axis], "axis ", axis, " specified more than once");
    reversed[axis] = true;
    x = Reverse(x, axis);
  }
  return op.Return(x);
}

absl::Status LowerReverseSequence(OpContext& op) {
  const Value x = op.input(0);
  const Value lengths = IntegerInput(op, 1);
  BERTH_ASSIGN_OR_RETURN(const int64_t time, NormalizeAxis(op.Int("seq_dim"), x.rank()));
  BERTH_ASSIGN_OR_RETURN(const int64_t batch, NormalizeAxis(op.Int("batch_dim", 0), x.rank()));
  BERTH_REQUIRE(time != batch, "batch_dim == seq_dim == ", time);
  BERTH_REQUIRE(lengths.shape() == Shape{x.dim(batch)}, "Length of seq_lengths != input.dims(",
                batch, "): ", ShapeString(lengths.shape()), " vs. ", x.dim(batch));
  RequireInRange(lengths, 0, x.dim(time) + 1, [steps = x.dim(time)](int64_t at, int64_t length) {
    return InvalidArgument("seq_lens(", at, ") = ", length, " is not in [0, ", steps, "]");
  });
  const Shape grid = SizesBefore(x.shape(), std::max(time, batch) + 1);
  std::vector<Value> coordinates(grid.size());
  for (int axis = 0; axis < std::ssize(grid); ++axis) {
    coordinates[axis] = Iota(op.builder(), DType::kInt64, grid, axis);
  }
  Shape along_batch(grid.size(), 1);
  along_batch[batch] = x.dim(batch);
  const Value length = Reshape(Cast(lengths, DType::kInt64), along_batch);
  const Value step = coordinates[time];
  coordinates[time] = Select(step < length, length - 1 - step, step);
  return op.Return(ReadRows(x, RowsAt(coordinates, x.shape())));
}

// The shifts are often random, so they stay run-time values.
absl::Status LowerRoll(OpContext& op) {
  Value x = op.input(0);
  const Value shifts = IntegerInput(op, 1);
  BERTH_REQUIRE(x.rank() > 0, "input must be 1-D or higher");
  BERTH_REQUIRE(shifts.rank() <= 1, "shift must be a scalar or a 1-D vector, not ",
                shifts.Describe());
  BERTH_REQUIRE(op.input(2).rank() <= 1, "axis must be a scalar or a 1-D vector, not ",
                op.input(2).Describe());
  BERTH_ASSIGN_OR_RETURN(const Dims axes, op.KnownIntegers(2));
  BERTH_REQUIRE(shifts.elements() == std::ssize(axes),
                "shift and axis must have the same size, but there are ", shifts.elements(),
                " shifts for ", axes.size(), " axes");
  BERTH_REQUIRE(axes.size() <= kMaxRank, "there are ", axes.size(), " shifts; the limit is ",
                kMaxRank);
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    BERTH_REQUIRE(axes[i] >= -x.rank() && axes[i] < x.rank(), "axis ", axes[i],
                  " is out of range for ", x.Describe());
    const int64_t axis = (axes[i] + x.rank()) % x.rank();
    const int64_t size = x.dim(axis);
    const Value shift = Cast(Pick(Flatten(shifts), 0, i), DType::kInt64) % size;
    x = Take(x, (Iota(op.builder(), DType::kInt64, {size}) + size - shift) % size, axis);
  }
  return op.Return(x);
}

}  // namespace

void AddPermutationOps(OpTable& ops) {
  ops.Add("Transpose", 2, std::bind_front(LowerTranspose, false));
  ops.Add("ConjugateTranspose", 2, std::bind_front(LowerTranspose, true));
  ops.Add("InvertPermutation", 1, LowerInvertPermutation);
  ops.Add("Reverse", 2, LowerReverse);
  ops.Add("ReverseV2", 2, LowerReverseV2);
  ops.Add("ReverseSequence", 2, LowerReverseSequence);
  ops.Add("Roll", 3, LowerRoll);
}

}  // namespace berth
