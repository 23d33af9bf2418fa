// Pooling by a window that slides.

#include <algorithm>

#include "core/frontends/torch/ops/aten_ops.h"

namespace berth {
namespace {

// The last `axes` axes of a tensor pool. Inside, tensors are [batch, spatial..., channels].
class Pooling {
 public:
  // `pooled` is the shape of what the forward op gives.
  Pooling(AtenOp& op, int axes, const Shape& pooled)
      : op_(op), axes_(axes), x_(Inward(op.Wide("self"))) {
    window_.size = op.IntsFor("kernel_size", axes, 1);
    window_.strides = op.Ints("stride").empty() ? window_.size : op.IntsFor("stride", axes, 1);
    window_.dilations = op.IntsFor("dilation", axes, 1);
    window_.padding_before = op.IntsFor("padding", axes, 0);
    y_ = Inward(op.builder().Zeros(x_.dtype(), pooled)).shape();
    if (!op.Require(x_.rank() == axes + 2 && x_.elements() > 0 && std::ssize(y_) == axes + 2 &&
                        y_.front() == x_.dim(0) && y_.back() == x_.dim(-1),
                    "the input does not match the output")) {
      return;
    }
    for (int i = 0; i < axes; ++i) {
      const int64_t before = window_.padding_before[i];
      op.Require(before < Span(i) && y_[i + 1] >= 1 &&
                     y_[i + 1] - 1 <= (x_.dim(i + 1) + before - 1) / window_.strides[i],
                 "a window lies outside of the input");
    }
  }

  AtenResults Greatest() const {
    if (!op_.ok()) return {};
    const Value lowest = IdentityOf(op_.builder(), Combiner::kMax, x_.dtype());
    const Dims cells = AxisRange(axes_ + 2, 2 * axes_ + 2);
    const Value values = HasPrimitive() ? Launch(Pool::Kind::kMax, {x_}, y_)
                                        : ReduceOver(Combiner::kMax, Windows(x_, lowest), cells);
    Shape spread = y_;
    spread.resize(y_.size() + axes_, 1);
    const Value cell = Windows(x_, lowest);
    const Value is_greatest = Equal(cell, Reshape(values, spread)) | NotEqual(cell, cell);
    const Value none = op_.builder().Integer(DType::kInt64, INT64_MAX);
    const Value positions = Select(is_greatest, Windows(Positions(), none), none);
    return {Outward(values), Outward(ReduceOver(Combiner::kMin, positions, cells))};
  }

  Value GreatestGradient() const {
    if (!op_.ok()) return op_.builder().Invalid();
    const Value dy = Inward(op_.Wide("grad_output"));
    if (HasPrimitive()) return Outward(Launch(Pool::Kind::kMaxGradient, {x_, dy}, x_.shape()));
    const int64_t area = x_.elements() / x_.dim(0) / x_.dim(-1);
    const Value image = Iota(op_.builder(), DType::kInt64, y_, 0);
    const Value channel = Iota(op_.builder(), DType::kInt64, y_, axes_ + 1);
    const Value places =
        (image * area + Inward(op_.As("indices", DType::kInt64))) * x_.dim(-1) + channel;
    const Value zeros = op_.builder().Zeros(dy.dtype(), {x_.elements()});
    return Outward(Reshape(ScatterRows(zeros, places, dy, Combiner::kSum), x_.shape()));
  }

  Value Average() const {
    if (!op_.Require(HasPrimitive(), "only floats have an average")) return op_.builder().Invalid();
    return Outward(Launch(Pool::Kind::kAverage, {x_}, y_) * Correction());
  }

  Value AverageGradient() const {
    if (!op_.Require(HasPrimitive(), "only floats have an average")) return op_.builder().Invalid();
    const Value dy = Inward(op_.Wide("grad_output")) * Correction();
    return Outward(Launch(Pool::Kind::kAverageGradient, {dy}, x_.shape()));
  }

 private:
  Value Inward(const Value& x) const {
    return MoveAxis(x.rank() == axes_ + 1 ? ExpandDims(x, 0) : x, 1, axes_ + 1);
  }
  Value Outward(const Value& x) const { return MoveAxis(x, axes_ + 1, 1); }

  int64_t Span(int i) const { return (window_.size[i] - 1) * window_.dilations[i] + 1; }
  bool HasPrimitive() const { return IsFloat(x_.dtype()) && window_.dilations == Dims(axes_, 1); }

  Value Launch(Pool::Kind kind, std::vector<Value> inputs, const Shape& shape) const {
    for (Value& input : inputs) input = Dense(input);
    return op_.builder().Apply(Pool{kind, window_}, inputs, x_.dtype(), shape);
  }

  // Each cell's row-major position in its image.
  Value Positions() const {
    Shape image = x_.shape();
    image.front() = image.back() = 1;
    return Reshape(Iota(op_.builder(), DType::kInt64, {NumElements(image)}), image);
  }

  // [batch, windows..., channels, cells...]
  Value Windows(const Value& x, const Value& fill) const {
    Dims before(axes_ + 2);
    Dims after(axes_ + 2);
    for (int i = 0; i < axes_; ++i) {
      before[i + 1] = window_.padding_before[i];
      const int64_t end = (y_[i + 1] - 1) * window_.strides[i] + Span(i);
      after[i + 1] = std::max<int64_t>(end - before[i + 1] - x.dim(i + 1), 0);
    }
    Value windows = Pad(x, before, after, fill);
    for (int i = 0; i < axes_; ++i) {
      windows = Unfold(windows, i + 1, window_.size[i], window_.strides[i], window_.dilations[i]);
      windows = MoveAxis(Narrow(windows, i + 1, 0, y_[i + 1]), i + 2, windows.rank() - 1);
    }
    return windows;
  }

  // The primitive divides by the cells of the input in a window, and PyTorch may count otherwise.
  Value Correction() const {
    Value factor = op_.builder().Scalar(x_.dtype(), 1);
    const int64_t divisor = op_.Int("divisor_override");
    for (int i = 0; i < axes_; ++i) {
      const int64_t before = window_.padding_before[i];
      if (divisor == 0 && (before == 0 || !op_.Bool("count_include_pad"))) continue;
      Shape line(axes_ + 2, 1);
      line[i + 1] = y_[i + 1];
      const Value start =
          Iota(op_.builder(), x_.dtype(), line, i + 1) * window_.strides[i] - before;
      const Value end = Min(start + window_.size[i], x_.dim(i + 1) + before);
      const Value inside = Min(end, x_.dim(i + 1)) - Max(start, 0);
      factor = factor * (divisor == 0 ? inside / (end - start) : inside);
    }
    return divisor == 0 ? factor : factor / divisor;
  }

  AtenOp& op_;
  const int axes_;
  const Value x_;
  Window window_;
  Shape y_;
};

}  // namespace

void AddAtenWindows(AtenTable& ops) {
  for (const int axes : {2, 3}) {
    const auto forward = [axes](AtenOp& op) { return Pooling(op, axes, op.result().shape); };
    const auto backward = [axes](AtenOp& op) {
      return Pooling(op, axes, op.Tensor("grad_output").shape());
    };
    const std::string greatest = absl::StrCat("max_pool", axes, "d_with_indices");
    const std::string average = absl::StrCat("avg_pool", axes, "d");
    ops.AddSeveral(greatest, [=](AtenOp& op) { return forward(op).Greatest(); });
    ops.Add(greatest + "_backward", [=](AtenOp& op) { return backward(op).GreatestGradient(); });
    ops.Add(average, [=](AtenOp& op) { return forward(op).Average(); });
    ops.Add(average + "_backward", [=](AtenOp& op) { return backward(op).AverageGradient(); });
  }
}

}  // namespace berth
