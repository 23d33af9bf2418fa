#include <limits>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/nn/nn_ops.h"
#include "core/frontends/tensorflow/ops/nn/windows.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

using enum Pool::Kind;

// The window of a pooling op, with an entry for each axis in the node's data format.
struct Extent {
  Dims size;
  Dims strides;
};

// The V2 ops take these as the inputs after their `tensors` tensors, the others as attributes.
absl::StatusOr<Extent> ReadExtent(OpContext& op, int tensors) {
  if (op.input_count() == tensors) return Extent{op.Ints("ksize"), op.Ints("strides")};
  Extent extent;
  BERTH_ASSIGN_OR_RETURN(extent.size, op.KnownIntegers(tensors));
  BERTH_ASSIGN_OR_RETURN(extent.strides, op.KnownIntegers(tensors + 1));
  return extent;
}

// `x` has its channels last.
absl::StatusOr<Sliding> Measure(OpContext& op, int tensors, const Shape& x) {
  BERTH_ASSIGN_OR_RETURN(const Extent extent, ReadExtent(op, tensors));
  const DataFormat format(op);
  const auto rank = static_cast<int>(x.size());
  Window window;
  BERTH_ASSIGN_OR_RETURN(window.size, SpatialEntries(extent.size, "ksize", format, rank));
  BERTH_ASSIGN_OR_RETURN(window.strides, SpatialEntries(extent.strides, "strides", format, rank));
  window.dilations.assign(rank - 2, 1);
  BERTH_ASSIGN_OR_RETURN(Sliding sliding, Slide(op, format, x, window));
  for (int axis = 0; axis < rank - 2; ++axis) {
    const int64_t before = sliding.window.padding_before[axis];
    const int64_t last_start = (sliding.counts[axis] - 1) * window.strides[axis] - before;
    BERTH_REQUIRE(sliding.counts[axis] == 0 ||
                      (x[axis + 1] > 0 && before < window.size[axis] && last_start < x[axis + 1]),
                  "the padding must be smaller than the window ", ShapeString(window.size),
                  ", so that every window holds a cell of the input");
  }
  return sliding;
}

// The primitive, for operands of one numeric type and any layout.
Value ApplyPool(Pool::Kind kind, const Sliding& sliding, std::vector<Value> operands,
                const Shape& shape) {
  Builder& builder = operands[0].builder();
  const DType dtype = operands[0].dtype();
  if (!builder.status().ok()) return builder.Invalid();
  if (operands.back().elements() == 0) return builder.Zeros(dtype, shape);
  const DType wide = IsFloat(dtype) ? ComputeType(dtype) : DType::kFloat64;
  for (Value& operand : operands) operand = Dense(Cast(operand, wide));
  return Cast(builder.Apply(Pool{kind, sliding.window}, operands, wide, shape), dtype);
}

// MaxPool may instead take the greatest of each group of channels, as maxout networks do.
absl::Status PoolChannels(OpContext& op, const Value& x, const Dims& size, const Dims& strides) {
  const int64_t group = size.back();
  if (size != Dims{1, 1, 1, group} || strides != size || x.dim(3) % group != 0) {
    return Unimplemented("pooling across depth needs ksize and strides that are both [1,1,1,n], ",
                         "where n divides the depth ", x.dim(3));
  }
  const Value groups = Reshape(x, {x.dim(0), x.dim(1), x.dim(2), x.dim(3) / group, group});
  return op.Return(DataFormat(op).FromChannelsLast(ReduceOver(Combiner::kMax, groups, {4})));
}

absl::Status Forward(OpContext& op, Pool::Kind kind, int rank) {
  const DataFormat format(op);
  const Value x = format.ToChannelsLast(NumericInput(op, 0, rank));
  BERTH_ASSIGN_OR_RETURN(const Extent extent, ReadExtent(op, 1));
  const Dims size = format.ToChannelsLast(extent.size);
  if (kind == kMax && rank == 4 && size.size() == 4 && size.back() > 1) {
    return PoolChannels(op, x, size, format.ToChannelsLast(extent.strides));
  }
  BERTH_ASSIGN_OR_RETURN(const Sliding sliding, Measure(op, 1, x.shape()));
  return op.Return(format.FromChannelsLast(
      ApplyPool(kind, sliding, {x}, sliding.OutputShape(x.dim(0), x.dim(-1)))));
}

// Input `i`, a gradient, with its channels last, which must give it this type and shape.
absl::StatusOr<Value> GradientInput(OpContext& op, int i, DType dtype, const Shape& shape) {
  Value gradient = DataFormat(op).ToChannelsLast(NumericInput(op, i));
  BERTH_REQUIRE(gradient.dtype() == dtype && gradient.shape() == shape, "Expected grad to be ",
                DescribeTensor(dtype, shape), ", but got ", gradient.Describe(),
                " (channels last)");
  return gradient;
}

absl::Status MaxGradient(OpContext& op, int rank) {
  const DataFormat format(op);
  const Value x = format.ToChannelsLast(NumericInput(op, 0, rank));
  BERTH_ASSIGN_OR_RETURN(const Sliding sliding, Measure(op, 3, x.shape()));
  BERTH_ASSIGN_OR_RETURN(const Value dy,
                         GradientInput(op, 2, x.dtype(), sliding.OutputShape(x.dim(0), x.dim(-1))));
  return op.Return(format.FromChannelsLast(ApplyPool(kMaxGradient, sliding, {x, dy}, x.shape())));
}

absl::Status AverageGradient(OpContext& op, int rank) {
  BERTH_ASSIGN_OR_RETURN(Shape x, op.KnownShape(0));
  BERTH_REQUIRE(std::ssize(x) == rank, "orig_input_shape must have ", rank, " elements, but is ",
                ShapeString(x));
  const DataFormat format(op);
  x = format.ToChannelsLast(x);
  BERTH_ASSIGN_OR_RETURN(const Sliding sliding, Measure(op, 2, x));
  BERTH_ASSIGN_OR_RETURN(const Value dy, GradientInput(op, 1, op.input(1).dtype(),
                                                       sliding.OutputShape(x[0], x.back())));
  return op.Return(format.FromChannelsLast(ApplyPool(kAverageGradient, sliding, {dy}, x)));
}

struct Maxima {
  Value values;
  Value positions;  // Row-major in x, of the first greatest cell of each window.
};

Maxima FindMaxima(const Value& x, const Sliding& sliding) {
  Builder& builder = x.builder();
  const Value values = ApplyPool(kMax, sliding, {x}, sliding.OutputShape(x.dim(0), x.dim(-1)));
  const Value nowhere = builder.Integer(DType::kInt64, std::numeric_limits<int64_t>::max());
  const Value cells = WindowCells(x, sliding, builder.Scalar(x.dtype(), 0));
  const Value positions = WindowCells(FlatPositions(builder, x.shape()), sliding, nowhere);
  const Dims window_axes = AxisRange(x.rank() - 1, cells.rank() - 1);
  Value greatest = values;
  for (const int64_t axis : window_axes) greatest = ExpandDims(greatest, axis);
  const Value wins = Equal(cells, greatest) | NotEqual(cells, cells);
  return {values, ReduceOver(Combiner::kMin, Select(wins, positions, nowhere), window_axes)};
}

absl::Status MaxSecondGradient(OpContext& op, int rank) {
  const DataFormat format(op);
  const Value x = format.ToChannelsLast(NumericInput(op, 0, rank));
  BERTH_ASSIGN_OR_RETURN(const Sliding sliding, Measure(op, 3, x.shape()));
  BERTH_ASSIGN_OR_RETURN(const Value ddx, GradientInput(op, 2, x.dtype(), x.shape()));
  return op.Return(format.FromChannelsLast(Take(Flatten(ddx), FindMaxima(x, sliding).positions)));
}

// What turns the node's argmax into positions in the whole batch `x`.
Value ArgmaxOffsets(OpContext& op, const Value& x) {
  const bool has_batch = op.Bool("include_batch_in_index", false);
  return Iota(op.builder(), DType::kInt64, {x.dim(0), 1, 1, 1}) *
         (has_batch ? 0 : x.dim(1) * x.dim(2) * x.dim(3));
}

absl::Status MaxWithArgmax(OpContext& op) {
  const Value x = NumericInput(op, 0, 4);
  BERTH_ASSIGN_OR_RETURN(const Sliding sliding, Measure(op, 1, x.shape()));
  const Maxima maxima = FindMaxima(x, sliding);
  return op.Return({maxima.values, Cast(maxima.positions - ArgmaxOffsets(op, x),
                                        op.TypeAttribute("Targmax", DType::kInt64))});
}

// The positions in the whole batch `x` that a gradient op's argmax input stands for.
absl::StatusOr<Value> ArgmaxPositions(OpContext& op, const Value& x) {
  BERTH_ASSIGN_OR_RETURN(const Sliding sliding, Measure(op, 3, x.shape()));
  const Value argmax = ExactInput(op, 2, "argmax", IndexInput(op, 2).dtype(),
                                  sliding.OutputShape(x.dim(0), x.dim(3)));
  Value positions = Cast(argmax, DType::kInt64) + ArgmaxOffsets(op, x);
  op.CheckIndices(positions, x.elements());
  return positions;
}

absl::Status GradientWithArgmax(OpContext& op) {
  const Value x = NumericInput(op, 0, 4);
  BERTH_ASSIGN_OR_RETURN(const Value positions, ArgmaxPositions(op, x));
  const Value dy = ExactInput(op, 1, "grad", x.dtype(), positions.shape());
  return op.Return(SumAtPositions(dy, positions, x.shape()));
}

absl::Status SecondGradientWithArgmax(OpContext& op) {
  const Value x = NumericInput(op, 0, 4);
  BERTH_ASSIGN_OR_RETURN(const Value positions, ArgmaxPositions(op, x));
  return op.Return(Take(Flatten(ExactInput(op, 1, "grad", x.dtype(), x.shape())), positions));
}

void AddMaxPooling(OpTable& ops, const std::string& name, const std::string& version, int rank) {
  const int extent_inputs = version.empty() ? 0 : 2;
  ops.Add(name + version, 1 + extent_inputs,
          [rank](OpContext& op) { return Forward(op, kMax, rank); });
  ops.Add(name + "Grad" + version, 3 + extent_inputs,
          [rank](OpContext& op) { return MaxGradient(op, rank); });
  ops.Add(name + "GradGrad" + version, 3 + extent_inputs,
          [rank](OpContext& op) { return MaxSecondGradient(op, rank); });
}

void AddAveragePooling(OpTable& ops, const std::string& name, int rank) {
  ops.Add(name, 1, [rank](OpContext& op) { return Forward(op, kAverage, rank); });
  ops.Add(name + "Grad", 2, [rank](OpContext& op) { return AverageGradient(op, rank); });
}

}  // namespace

void AddPoolingOps(OpTable& ops) {
  AddMaxPooling(ops, "MaxPool", "", 4);
  AddMaxPooling(ops, "MaxPool", "V2", 4);
  AddMaxPooling(ops, "MaxPool3D", "", 5);
  AddAveragePooling(ops, "AvgPool", 4);
  AddAveragePooling(ops, "AvgPool3D", 5);
  ops.Add("MaxPoolWithArgmax", 1, MaxWithArgmax).Outputs("output argmax");
  ops.Add("MaxPoolGradWithArgmax", 3, GradientWithArgmax);
  ops.Add("MaxPoolGradGradWithArgmax", 3, SecondGradientWithArgmax);
}

}  // namespace berth
