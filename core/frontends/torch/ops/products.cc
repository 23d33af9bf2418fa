// Matrix products and convolutions.

#include "core/frontends/torch/ops/aten_ops.h"
#include "core/ir/builder/convolution.h"

namespace berth {
namespace {

Value ProductOf(AtenOp& op, std::string_view a, std::string_view b) {
  return MatrixProduct(op.Tensor(a), op.Tensor(b));
}

Value AddedProduct(AtenOp& op, std::string_view a, std::string_view b) {
  Value product = Cast(ProductOf(op, a, b), op.wide()) * op.Wide("alpha");
  if (op.Constant("beta") == 1) return product + op.Wide("self");
  // With a beta of 0, a NaN in `self` is ignored.
  const Value beta = op.Wide("beta");
  return product + Select(Equal(beta, 0), 0, op.Wide("self") * beta);
}

Value ToChannelsLast(const Value& x) { return MoveAxis(x, 1, x.rank() - 1); }
Value ToChannelsFirst(const Value& x) { return MoveAxis(x, x.rank() - 1, 1); }

// From [out, in, window...] to [window..., in, out].
Dims FilterOrder(int rank) {
  Dims order = AxisRange(2, rank);
  order.insert(order.end(), {1, 0});
  return order;
}

Value FilterOf(AtenOp& op) {
  const Value weight = op.Tensor("weight");
  return Transpose(weight, FilterOrder(weight.rank()));
}

// `x` and `y` have their channels last. A transposed convolution goes from y to x.
std::optional<ConvolutionGeometry> GeometryOf(AtenOp& op, const Shape& x, const Shape& w,
                                              const Shape& y) {
  const int axes = static_cast<int>(w.size()) - 2;
  const int64_t groups = op.Int("groups", 1);
  if (!op.Require(axes >= 1 && axes <= 3 && x.size() == w.size() && y.size() == w.size(),
                  "a convolution needs a batch, channels, and 1 to 3 spatial dimensions") ||
      !op.Require(groups >= 1 && x.back() % groups == 0 && x.back() / groups == w[axes] &&
                      y.back() == w.back() && w.back() % groups == 0 && x[0] == y[0],
                  "the channels or the batches do not match")) {
    return std::nullopt;
  }
  const Window window = {.size = Dims(w.begin(), w.end() - 2),
                         .strides = op.IntsFor("stride", axes, 1),
                         .dilations = op.IntsFor("dilation", axes, 1),
                         .padding_before = op.IntsFor("padding", axes, 0)};
  for (int i = 0; i < axes; ++i) {
    if (!op.Require(window.size[i] >= 1 && window.size[i] <= INT32_MAX,
                    "the kernel has no valid size"))
      break;
    const int64_t room =
        x[i + 1] + 2 * window.padding_before[i] - (window.size[i] - 1) * window.dilations[i] - 1;
    const int64_t most = room / window.strides[i] + 1;
    op.Require(room >= 0 && (y[i + 1] == most || (op.Bool("transposed") && y[i + 1] < most)),
               "the size of the output does not match the input and the kernel");
  }
  if (!op.ok()) return std::nullopt;
  return ConvolutionGeometry{window, groups, x, w, y};
}

Value ConvolutionForward(AtenOp& op) {
  const Value input = ToChannelsLast(op.Tensor("input"));
  const Value w = FilterOf(op);
  const Shape output = ToChannelsLast(op.builder().Zeros(input.dtype(), op.result().shape)).shape();
  const bool is_transposed = op.Bool("transposed");
  const auto geometry = is_transposed ? GeometryOf(op, output, w.shape(), input.shape())
                                      : GeometryOf(op, input.shape(), w.shape(), output);
  if (!geometry) return op.builder().Invalid();
  Value y =
      Convolve(is_transposed ? Convolution::Kind::kInputGradient : Convolution::Kind::kForward,
               *geometry, input, w);
  if (op.Has("bias")) y = y + op.As("bias", y.dtype());
  return ToChannelsFirst(y);
}

AtenResults ConvolutionBackward(AtenOp& op) {
  using enum Convolution::Kind;
  const Value given = ToChannelsLast(op.Tensor("grad_output"));
  const Value input = ToChannelsLast(op.Tensor("input"));
  const Value w = FilterOf(op);
  const bool is_transposed = op.Bool("transposed");
  const Value& x = is_transposed ? given : input;
  const Value& y = is_transposed ? input : given;
  const auto geometry = GeometryOf(op, x.shape(), w.shape(), y.shape());
  if (!geometry) return {};
  Value dw = op.builder().Invalid();
  if (geometry->window.size == Dims(w.rank() - 2, 1) && geometry->groups == 1 && x.elements() > 0 &&
      y.elements() > 0 && x.elements() / x.dim(-1) == y.elements() / y.dim(-1) &&
      geometry->window.strides == geometry->window.size) {
    // As one product, which then lies as the weight does.
    const int64_t places = x.elements() / x.dim(-1);
    dw = MatrixProduct(TransposeMatrices(Reshape(y, {places, y.dim(-1)})),
                       Reshape(x, {places, x.dim(-1)}));
  } else {
    const Dims order = MemoryOrder(op.Tensor("weight").access().layout);
    dw = Transpose(Convolve(kFilterGradient, *geometry, x, y),
                   InversePermutation(FilterOrder(w.rank())));
    dw = Transpose(Dense(Transpose(dw, order)), InversePermutation(order));
  }
  return {ToChannelsFirst(Convolve(is_transposed ? kForward : kInputGradient, *geometry, given, w)),
          dw, Sum(given, AxisRange(0, given.rank() - 1))};
}

}  // namespace

void AddAtenProducts(AtenTable& ops) {
  ops.Add("mm bmm", [](AtenOp& op) { return ProductOf(op, "self", "mat2"); });
  ops.Add("addmm", [](AtenOp& op) { return AddedProduct(op, "mat1", "mat2"); });
  ops.Add("baddbmm", [](AtenOp& op) { return AddedProduct(op, "batch1", "batch2"); });
  ops.Add("convolution", ConvolutionForward);
  ops.AddSeveral("convolution_backward", ConvolutionBackward);
}

}  // namespace berth
