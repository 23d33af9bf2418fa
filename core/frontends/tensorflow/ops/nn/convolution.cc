#include "core/ir/builder/convolution.h"

#include <algorithm>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/nn/nn_ops.h"
#include "core/frontends/tensorflow/ops/nn/windows.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

using enum Convolution::Kind;

// What tells the convolution ops apart.
struct Variant {
  int rank = 4;            // Of the input and of the filter.
  bool depthwise = false;  // The filter is [window..., in, outputs for each input].
};

using Geometry = ConvolutionGeometry;

absl::StatusOr<Window> ReadWindow(OpContext& op, const DataFormat& format, const Shape& filter) {
  const auto rank = static_cast<int>(filter.size());
  Dims dilations = op.Ints("dilations");
  if (dilations.empty()) dilations.assign(rank, 1);
  Window window;
  window.size.assign(filter.begin(), filter.end() - 2);
  BERTH_ASSIGN_OR_RETURN(window.strides,
                         SpatialEntries(op.Ints("strides"), "strides", format, rank));
  BERTH_ASSIGN_OR_RETURN(window.dilations, SpatialEntries(dilations, "dilations", format, rank));
  return window;
}

// `x` has its channels last.
absl::StatusOr<Geometry> Measure(OpContext& op, Variant variant, const Shape& x, Shape w) {
  BERTH_REQUIRE(std::ssize(x) == variant.rank && std::ssize(w) == variant.rank,
                "input and filter must be ", variant.rank, "-dimensional, but are ", ShapeString(x),
                " and ", ShapeString(w));
  const int64_t depth = x.back();
  int64_t& filter_depth = w[variant.rank - 2];
  if (variant.depthwise) {
    BERTH_REQUIRE(depth == filter_depth, "input and filter must have the same depth: ", depth,
                  " vs ", filter_depth);
    w.back() *= std::exchange(filter_depth, 1);
  }
  BERTH_REQUIRE(filter_depth > 0 && depth > 0 && depth % filter_depth == 0,
                "input depth must be evenly divisible by filter depth: ", depth, " vs ",
                filter_depth);
  const int64_t groups = depth / filter_depth;
  BERTH_REQUIRE(w.back() % groups == 0,
                "output depth must be evenly divisible by number of groups: ", w.back(), " vs ",
                groups);
  const DataFormat format(op);
  BERTH_ASSIGN_OR_RETURN(Window window, ReadWindow(op, format, w));
  BERTH_ASSIGN_OR_RETURN(Sliding sliding, Slide(op, format, x, std::move(window)));
  Shape y = sliding.OutputShape(x.front(), w.back());
  BERTH_RETURN_IF_ERROR(ValidateShape(y));
  return Geometry{std::move(sliding.window), groups, x, std::move(w), std::move(y)};
}

absl::StatusOr<Value> Forward(OpContext& op, Variant variant, const Value& input) {
  const DataFormat format(op);
  const Value x = format.ToChannelsLast(input);
  const Value w = NumericInput(op, 1);
  BERTH_ASSIGN_OR_RETURN(const Geometry geometry, Measure(op, variant, x.shape(), w.shape()));
  return format.FromChannelsLast(Convolve(kForward, geometry, x, Reshape(w, geometry.w)));
}

// Conv takes any number of spatial axes and of batch axes.
absl::Status GeneralForward(OpContext& op) {
  const Value x = NumericInput(op, 0);
  const int rank = op.input(1).rank();
  const int64_t batch_axes = op.Int("batch_dims", 1);
  BERTH_REQUIRE(rank >= 3 && rank <= 5 && batch_axes >= 0 && batch_axes == x.rank() - rank + 1,
                "an input ", x.Describe(), " with ", batch_axes, " batch dimensions does not fit ",
                "a filter of rank ", rank, ", or has not 1 to 3 spatial dimensions");
  Shape batch(x.shape().begin(), x.shape().begin() + batch_axes);
  Shape merged(x.shape().begin() + batch_axes, x.shape().end());
  merged.insert(merged.begin(), NumElements(batch));
  BERTH_ASSIGN_OR_RETURN(const Value y, Forward(op, {rank}, Reshape(x, merged)));
  for (int axis = 1; axis < y.rank(); ++axis) batch.push_back(y.dim(axis));
  return op.Return(Reshape(y, batch));
}

absl::Status CheckGradient(const Geometry& geometry, const Value& dy) {
  BERTH_REQUIRE(dy.shape() == geometry.y,
                "Size of out_backprop doesn't match computed: actual = ", ShapeString(dy.shape()),
                ", computed = ", ShapeString(geometry.y), " (channels last)");
  return absl::OkStatus();
}

// How a gradient op learns the shape of its result.
enum class Given : uint8_t { kSizes, kTensor };

absl::StatusOr<Shape> ResultShape(OpContext& op, int i, Given given) {
  if (given == Given::kSizes) return op.KnownShape(i);
  return op.input(i).shape();
}

absl::Status InputGradient(OpContext& op, Variant variant, Given given) {
  BERTH_ASSIGN_OR_RETURN(Shape x, ResultShape(op, 0, given));
  const DataFormat format(op);
  const Value w = NumericInput(op, 1, variant.rank);
  const Value dy = format.ToChannelsLast(NumericInput(op, 2, variant.rank));
  if (x.size() == 2) {  // Only the spatial sizes.
    x = {dy.dim(0), x[0], x[1], w.dim(-2)};
  } else {
    x = format.ToChannelsLast(x);
  }
  BERTH_ASSIGN_OR_RETURN(const Geometry geometry, Measure(op, variant, x, w.shape()));
  BERTH_RETURN_IF_ERROR(CheckGradient(geometry, dy));
  return op.Return(
      format.FromChannelsLast(Convolve(kInputGradient, geometry, dy, Reshape(w, geometry.w))));
}

absl::Status FilterGradient(OpContext& op, Variant variant, Given given) {
  BERTH_ASSIGN_OR_RETURN(const Shape w, ResultShape(op, 1, given));
  const DataFormat format(op);
  const Value x = format.ToChannelsLast(NumericInput(op, 0, variant.rank));
  const Value dy = format.ToChannelsLast(NumericInput(op, 2, variant.rank));
  BERTH_ASSIGN_OR_RETURN(const Geometry geometry, Measure(op, variant, x.shape(), w));
  BERTH_RETURN_IF_ERROR(CheckGradient(geometry, dy));
  return op.Return(Reshape(Convolve(kFilterGradient, geometry, x, dy), w));
}

void AddForward(OpTable& ops, const std::string& name, Variant variant) {
  ops.Add(name, 2,
          [variant](OpContext& op) {
            BERTH_ASSIGN_OR_RETURN(const Value y,
                                   Forward(op, variant, NumericInput(op, 0, variant.rank)));
            return op.Return(y);
          })
      .MixesPrecision();
}

void AddGradients(OpTable& ops, const std::string& name, const std::string& version,
                  Variant variant, Given given) {
  ops.Add(name + "BackpropInput" + version, 3,
          [=](OpContext& op) { return InputGradient(op, variant, given); })
      .MixesPrecision();
  ops.Add(name + "BackpropFilter" + version, 3,
          [=](OpContext& op) { return FilterGradient(op, variant, given); })
      .MixesPrecision();
}

}  // namespace

void AddConvolutionOps(OpTable& ops) {
  constexpr Variant kPlanar{.rank = 4};
  constexpr Variant kVolumetric{.rank = 5};
  constexpr Variant kDepthwise{.rank = 4, .depthwise = true};
  ops.Add("Conv", 2, GeneralForward).MixesPrecision();
  AddForward(ops, "Conv2D", kPlanar);
  AddGradients(ops, "Conv2D", "", kPlanar, Given::kSizes);
  AddGradients(ops, "Conv2D", "V2", kPlanar, Given::kTensor);
  AddForward(ops, "Conv3D", kVolumetric);

  AddGradients(ops, "Conv3D", "V2", kVolumetric, Given::kSizes);
  AddForward(ops, "DepthwiseConv2dNative", kDepthwise);
  AddGradients(ops, "DepthwiseConv2dNative", "", kDepthwise, Given::kSizes);
}

}  // namespace berth
