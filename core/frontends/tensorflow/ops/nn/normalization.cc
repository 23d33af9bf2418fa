#include <algorithm>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/nn/data_format.h"
#include "core/frontends/tensorflow/ops/nn/nn_ops.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

constexpr float kDefaultEpsilon = 1e-4F;

// A batch, widened, and the arithmetic on the vectors that hold a number for each of its channels.
class Batch {
 public:
  Batch(OpContext& op, int input) : op_(op), format_(op), x_(Widen(FloatInput(op, input))) {
    if (x_.rank() != 4 && x_.rank() != 5) {
      op.builder().Fail(InvalidArgument("input must be 4 or 5-dimensional: ", x_.Describe()));
    }
  }

  const Value& x() const { return x_; }
  int64_t channels() const { return x_.dim(format_.channel_axis(x_.rank())); }

  // How many values each channel has.
  int64_t count() const { return x_.elements() / std::max<int64_t>(channels(), 1); }

  Value Vector(int input, std::string_view name) const {
    return ExactInput(op_, input, name, x_.dtype(), {channels()});
  }
  Value Spread(const Value& vector) const { return format_.PerChannel(vector, x_.rank()); }
  Value Total(const Value& values) const { return Sum(values, format_.OtherAxes(x_.rank())); }

 private:
  OpContext& op_;
  DataFormat format_;
  Value x_;
};

// The reserve spaces hold the mean and the biased variance, as those of TensorFlow's CPU kernel do.
// The second-order gradients that clients build rely on that.
absl::Status BatchNorm(OpContext& op) {
  const Batch batch(op, 0);
  const bool training = op.Bool("is_training", true);
  const Value mean = training ? batch.Total(batch.x()) / batch.count() : batch.Vector(3, "mean");
  // Each use gets its own difference, so that none is stored.
  const auto centered = [&] { return batch.x() - batch.Spread(mean); };
  const Value variance =
      training ? batch.Total(Square(centered())) / batch.count() : batch.Vector(4, "variance");
  const Value gain =
      batch.Vector(1, "scale") * Rsqrt(variance + op.Float("epsilon", kDefaultEpsilon));
  const Value y = centered() * batch.Spread(gain) + batch.Spread(batch.Vector(2, "offset"));

  Value running_mean = mean;
  Value running_variance = variance;
  if (training) {
    const auto count = static_cast<double>(batch.count());
    running_variance = variance * (count / std::max(count - 1, 1.0));
    if (const float rate = op.Float("exponential_avg_factor", 1); rate != 1) {
      running_mean = batch.Vector(3, "mean") * (1 - rate) + running_mean * rate;
      running_variance = batch.Vector(4, "variance") * (1 - rate) + running_variance * rate;
    }
  }
  std::vector<Value> outputs = {Cast(y, op.input(0).dtype()), running_mean, running_variance, mean,
                                variance};
  outputs.resize(op.output_count(), op.builder().Zeros(mean.dtype(), {}));
  return op.Return(std::move(outputs));
}

absl::Status BatchNormGradient(OpContext& op) {
  const Batch batch(op, 1);
  const DType dtype = op.input(1).dtype();
  const Value dy = Widen(ExactInput(op, 0, "y_backprop", dtype, batch.x().shape()));
  const Value mean = batch.Vector(3, "reserve_space_1");
  const auto centered = [&] { return batch.x() - batch.Spread(mean); };
  const Value precision =
      Rsqrt(batch.Vector(4, "reserve_space_2") + op.Float("epsilon", kDefaultEpsilon));
  const Value d_offset = batch.Total(dy);
  // The variance of an empty batch is NaN.
  const Value d_scale = batch.count() == 0 ? d_offset : batch.Total(dy * centered()) * precision;
  Value dx = dy;
  if (op.Bool("is_training", true)) {
    dx = dy - batch.Spread(d_offset / batch.count()) -
         centered() * batch.Spread(d_scale * precision / batch.count());
  }
  dx = dx * batch.Spread(batch.Vector(2, "scale") * precision);
  const Value unused = op.builder().Zeros(mean.dtype(), {0});
  return op.Return({Cast(dx, dtype), d_scale, d_offset, unused, unused});
}

// Of graphs from 2015, such as the first Inception. Its inputs are x, mean, variance, beta and
// gamma.
absl::Status GlobalBatchNorm(OpContext& op) {
  const Batch batch(op, 0);
  Value gain = Rsqrt(batch.Vector(2, "variance") + op.Float("variance_epsilon"));
  if (op.Bool("scale_after_normalization")) gain = gain * batch.Vector(4, "gamma");
  return op.Return((batch.x() - batch.Vector(1, "mean")) * gain + batch.Vector(3, "beta"));
}

// Takes x, mean, variance, gamma and the gradient of the result.
absl::Status GlobalBatchNormGradient(OpContext& op) {
  const Batch batch(op, 0);
  const Value dy = ExactInput(op, 4, "backprop", batch.x().dtype(), batch.x().shape());
  const Value variance = batch.Vector(2, "variance") + op.Float("variance_epsilon");
  const bool scales = op.Bool("scale_after_normalization");
  const Value gain = scales ? Rsqrt(variance) * batch.Vector(3, "gamma") : Rsqrt(variance);
  const Value d_beta = batch.Total(dy);
  const Value d_gain = batch.Total(dy * (batch.x() - batch.Vector(1, "mean")));
  return op.Return(
      {dy * gain, -d_beta * gain, d_gain * gain / variance * -0.5, d_beta,
       scales ? d_gain * Rsqrt(variance) : op.builder().Zeros(dy.dtype(), gain.shape())});
}

// Local response normalization divides by a power of bias + alpha * (sum of nearby squares).
class LocalResponse {
 public:
  explicit LocalResponse(OpContext& op)
      : radius_(op.Int("depth_radius", 5)),
        bias_(op.Float("bias", 1)),
        alpha_(op.Float("alpha", 1)),
        beta_(op.Float("beta", 0.5F)) {
    if (radius_ < 0) op.builder().Fail(InvalidArgument("depth_radius is negative: ", radius_));
  }

  Value Forward(const Value& x) const { return x * Factor(Norm(x)); }

  Value Gradient(const Value& dy, const Value& x, const Value& y) const {
    const Value norm = Norm(x);
    return dy * Factor(norm) - x * NearbySum(dy * y / norm) * (2 * alpha_ * beta_);
  }

 private:
  Value NearbySum(const Value& x) const {
    if (x.elements() == 0) return x;
    const int64_t radius = std::clamp<int64_t>(radius_, 0, x.dim(3) - 1);
    const Dims padding = {0, 0, 0, radius};
    const Value padded = Pad(x, padding, padding, x.builder().Scalar(x.dtype(), 0));
    return Sum(Unfold(padded, 3, 2 * radius + 1, 1), {4});
  }

  Value Norm(const Value& x) const { return NearbySum(Square(x)) * alpha_ + bias_; }
  Value Factor(const Value& norm) const { return Exp(Log(norm) * -beta_); }

  int64_t radius_;
  float bias_;
  float alpha_;
  float beta_;
};

absl::Status LocalResponseGradient(OpContext& op) {
  const Value dy = FloatInput(op, 0, 4);
  const Value x = ExactInput(op, 1, "input_image", dy.dtype(), dy.shape());
  const Value y = ExactInput(op, 2, "output_image", dy.dtype(), dy.shape());
  return op.Return(Cast(LocalResponse(op).Gradient(Widen(dy), Widen(x), Widen(y)), dy.dtype()));
}

}  // namespace

void AddNormalizationOps(OpTable& ops) {
  for (const std::string version : {"", "V2"}) {
    ops.Add("FusedBatchNorm" + version, 5, BatchNorm)
        .Outputs("y batch_mean batch_variance reserve_space_1 reserve_space_2");
    ops.Add("FusedBatchNormGrad" + version, 5, BatchNormGradient)
        .Outputs("x_backprop scale_backprop offset_backprop reserve_space_3 reserve_space_4");
  }
  ops.Add("FusedBatchNormV3", 5, BatchNorm)
      .Outputs("y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3");
  ops.Add("FusedBatchNormGradV3", 6, BatchNormGradient)
      .Outputs("x_backprop scale_backprop offset_backprop reserve_space_4 reserve_space_5");
  ops.Add("BatchNormWithGlobalNormalization", 5, GlobalBatchNorm);
  ops.Add("BatchNormWithGlobalNormalizationGrad", 5, GlobalBatchNormGradient)
      .Outputs("dx dm dv db dg");
  ops.Add("LRN", 1, [](OpContext& op) {
    const Value x = FloatInput(op, 0, 4);
    return op.Return(Cast(LocalResponse(op).Forward(Widen(x)), x.dtype()));
  });
  ops.Add("LRNGrad", 3, LocalResponseGradient);
}

}  // namespace berth
