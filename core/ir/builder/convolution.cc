#include "core/ir/builder/convolution.h"

#include <vector>

#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// Whether each output position depends on one position of the input alone, and none on padding.
bool IsPointwise(const ConvolutionGeometry& geometry) {
  const auto& [window, groups, x, w, y] = geometry;
  for (size_t i = 0; i < window.size.size(); ++i) {
    const bool is_padded =
        window.padding_before[i] > 0 || (y[i + 1] - 1) * window.strides[i] >= x[i + 1];
    if (window.size[i] != 1 || is_padded) return false;
  }
  return groups == 1;
}

// The same convolution with runs of cells of the last spatial axis taken as channels, where the
// window moves by whole runs. The tensors stay as they lie. Kernels are slow with few channels.
ConvolutionGeometry WithMoreChannels(ConvolutionGeometry geometry) {
  auto& [window, groups, x, w, y] = geometry;
  const size_t axis = window.size.size() - 1;
  const int64_t size = window.size[axis];
  const int64_t run = y[axis + 1] == 1 && size == x[axis + 1] ? size : window.strides[axis];
  const bool fits =
      size % run == 0 && x[axis + 1] % run == 0 && window.padding_before[axis] % run == 0;
  if (groups > 1 || window.dilations[axis] > 1 || !fits) return geometry;
  window.strides[axis] = 1;
  window.padding_before[axis] /= run;
  w[axis] = window.size[axis] /= run;
  x[axis + 1] /= run;
  w[axis + 1] = x.back() *= run;
  return geometry;
}

// The same convolution without a spatial axis that has one cell everywhere. Kernels work along the
// last axis, and are slow if that is short.
ConvolutionGeometry WithoutFlatAxis(ConvolutionGeometry geometry) {
  auto& [window, groups, x, w, y] = geometry;
  for (size_t axis = 0; axis < window.size.size() && window.size.size() > 1; ++axis) {
    if (x[axis + 1] != 1 || y[axis + 1] != 1 || w[axis] != 1 || window.padding_before[axis] != 0)
      continue;
    for (Dims* dims :
         {&window.size, &window.strides, &window.dilations, &window.padding_before, &w}) {
      dims->erase(dims->begin() + axis);
    }
    x.erase(x.begin() + axis + 1);
    y.erase(y.begin() + axis + 1);
    break;
  }
  return geometry;
}

// The part of the input that a pointwise convolution sees.
std::vector<Range> SeenPart(const ConvolutionGeometry& geometry) {
  std::vector<Range> ranges = {{0, geometry.x.front()}};
  for (size_t i = 0; i < geometry.window.size.size(); ++i) {
    ranges.push_back({0, geometry.y[i + 1], geometry.window.strides[i]});
  }
  ranges.push_back({0, geometry.x.back()});
  return ranges;
}

// The matrix with a row for each position of `x` and a column for each channel.
Value Rows(const Value& x) { return Reshape(x, {x.elements() / x.dim(-1), x.dim(-1)}); }

Value PointwiseProduct(Convolution::Kind kind, const ConvolutionGeometry& geometry, const Value& a,
                       const Value& b) {
  if (kind != Convolution::Kind::kInputGradient) {
    const Value x = Rows(Slice(a, SeenPart(geometry)));
    return MatrixProduct(kind == Convolution::Kind::kForward ? x : TransposeMatrices(x), Rows(b));
  }
  Shape seen = geometry.y;
  seen.back() = geometry.x.back();
  Value dx = Reshape(MatrixProduct(Rows(a), TransposeMatrices(Rows(b))), seen);
  if (seen == geometry.x) return dx;
  return UpdateSlice(a.builder().Zeros(a.dtype(), geometry.x), SeenPart(geometry), dx);
}

}  // namespace

Value Convolve(Convolution::Kind kind, const ConvolutionGeometry& geometry, const Value& a,
               const Value& b) {
  using enum Convolution::Kind;
  Builder& builder = a.builder();
  const Shape& shape = kind == kForward         ? geometry.y
                       : kind == kInputGradient ? geometry.x
                                                : geometry.w;
  if (!builder.status().ok()) return builder.Invalid();
  if (a.dtype() != b.dtype()) {
    return builder.Fail(InvalidArgument("types differ: ", a.dtype(), " and ", b.dtype()));
  }
  if (IsComplex(a.dtype()))
    return builder.Fail(Unimplemented("a convolution cannot take ", a.dtype()));
  if (a.elements() == 0 || b.elements() == 0) return builder.Zeros(a.dtype(), shape);
  if (IsPointwise(geometry)) return Reshape(PointwiseProduct(kind, geometry, a, b), shape);
  if (const ConvolutionGeometry simpler = WithoutFlatAxis(WithMoreChannels(geometry));
      simpler.x != geometry.x) {
    return Reshape(
        Convolve(kind, simpler, Reshape(a, kind == kInputGradient ? simpler.y : simpler.x),
                 Reshape(b, kind == kFilterGradient ? simpler.y : simpler.w)),
        shape);
  }
  const DType wide = IsFloat(a.dtype()) ? a.dtype() : DType::kFloat64;
  return Cast(builder.Apply(Convolution{kind, geometry.window, geometry.groups},
                            {Dense(Cast(a, wide)), Dense(Cast(b, wide))}, wide, shape),
              a.dtype());
}

}  // namespace berth
