// Morphological dilation. Clients express erosion through it.

#include <limits>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/nn/nn_ops.h"
#include "core/frontends/tensorflow/ops/nn/windows.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// Slides a window of `size` over `x` as the node's strides and rates say.
absl::StatusOr<Sliding> SlideOver(OpContext& op, const Value& x, Dims size) {
  const DataFormat format(op);
  Window window;
  window.size = std::move(size);
  BERTH_ASSIGN_OR_RETURN(window.strides,
                         SpatialEntries(op.Ints("strides"), "strides", format, x.rank()));
  BERTH_ASSIGN_OR_RETURN(window.dilations,
                         SpatialEntries(op.Ints("rates"), "rates", format, x.rank()));
  return Slide(op, format, x.shape(), std::move(window));
}

// A dilation takes the greatest sum of a cell and its entry of the filter, in each window.
struct Dilation {
  Value x;
  Value filter;
  Sliding sliding;
  Value sums;  // [batch, rows, columns, filter rows, filter columns, channels]
};

absl::StatusOr<Dilation> Dilate(OpContext& op) {
  const Value x = NumericInput(op, 0, 4);
  const Value filter = NumericInput(op, 1, 3);
  BERTH_REQUIRE(x.dim(3) == filter.dim(2), "input and filter must have the same depth: ", x.dim(3),
                " vs ", filter.dim(2));
  BERTH_ASSIGN_OR_RETURN(Sliding sliding, SlideOver(op, x, {filter.dim(0), filter.dim(1)}));
  const DType wide = IsFloat(x.dtype()) ? ComputeType(x.dtype()) : DType::kFloat64;
  const Value outside = op.builder().Scalar(wide, -std::numeric_limits<double>::infinity());
  const Value sums = WindowCells(Cast(x, wide), sliding, outside) + Cast(filter, wide);
  return Dilation{x, filter, std::move(sliding), sums};
}

// Each output's gradient goes to the cell, or the filter's entry, of the first greatest sum.
absl::Status DilationGradient(OpContext& op, bool of_filter) {
  BERTH_ASSIGN_OR_RETURN(const Dilation dilation, Dilate(op));
  const auto& [x, filter, sliding, sums] = dilation;
  const Value dy =
      ExactInput(op, 2, "out_backprop", x.dtype(), sliding.OutputShape(x.dim(0), x.dim(3)));
  Builder& builder = op.builder();
  const Value winner = ReduceOver(Combiner::kArgMax, sums, {3, 4});
  const auto index = [&](int axis) { return Iota(builder, DType::kInt64, dy.shape(), axis); };
  if (of_filter) return op.Return(SumAtPositions(dy, winner * x.dim(3) + index(3), filter.shape()));
  const auto coordinate = [&, &window = sliding.window](int axis, const Value& cell) {
    return index(axis + 1) * window.strides[axis] + cell * window.dilations[axis] -
           window.padding_before[axis];
  };
  const Value row = index(0) * x.dim(1) + coordinate(0, winner / filter.dim(1));
  const Value pixel = row * x.dim(2) + coordinate(1, winner % filter.dim(1));
  return op.Return(SumAtPositions(dy, pixel * x.dim(3) + index(3), x.shape()));
}

}  // namespace

void AddDilationOps(OpTable& ops) {
  ops.Add("Dilation2D", 2, [](OpContext& op) {
    BERTH_ASSIGN_OR_RETURN(const Dilation dilation, Dilate(op));
    return op.Return(Cast(ReduceOver(Combiner::kMax, dilation.sums, {3, 4}), dilation.x.dtype()));
  });
  ops.Add("Dilation2DBackpropInput", 3, [](OpContext& op) { return DilationGradient(op, false); });
  ops.Add("Dilation2DBackpropFilter", 3, [](OpContext& op) { return DilationGradient(op, true); });
}

}  // namespace berth
