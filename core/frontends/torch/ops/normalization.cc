// Batch and layer normalization. Each use of a difference gets its own, so that none is stored.

#include <algorithm>

#include "core/frontends/torch/ops/aten_ops.h"

namespace berth {
namespace {

// A batch in the order in which it lies, and the vectors that have a number for each channel.
class ChannelBatch {
 public:
  explicit ChannelBatch(AtenOp& op) : op_(op) {
    const Value input = op.Tensor("input");
    op.Require(input.rank() >= 2, "the input must have a batch and channels");
    order_ = MemoryOrder(input.access().layout);
    x_ = Inward("input");
    for (const int64_t axis : order_) {
      if (axis != 1) others_.push_back(std::ssize(line_));
      line_.push_back(axis == 1 ? input.dim(1) : 1);
    }
  }

  const Value& x() const { return x_; }
  int64_t count() const { return x_.elements() / std::max<int64_t>(NumElements(line_), 1); }

  Value Inward(std::string_view name) const {
    return Cast(Transpose(op_.Tensor(name), order_), op_.wide());
  }
  Value Outward(const Value& x) const { return Transpose(x, InversePermutation(order_)); }
  Value Vector(std::string_view name, double absent = 0) const {
    return op_.Has(name) ? Reshape(op_.Wide(name), line_)
                         : op_.builder().Scalar(op_.wide(), absent);
  }
  Value Total(const Value& x) const { return Sum(x, others_, true); }

 private:
  AtenOp& op_;
  Value x_;
  Dims order_;
  Dims others_;
  Shape line_;
};

AtenResults NormalizeBatch(AtenOp& op) {
  const ChannelBatch batch(op);
  const bool is_training = op.Bool("training");
  const Value mean =
      is_training ? batch.Total(batch.x()) / batch.count() : batch.Vector("running_mean");
  const Value variance = is_training ? batch.Total(Square(batch.x() - mean)) / batch.count()
                                     : batch.Vector("running_var", 1);
  if (is_training && op.Has("running_mean") && op.Has("running_var")) {
    const Value rate = op.Wide("momentum");
    const auto count = static_cast<double>(batch.count());
    op.Write("running_mean", batch.Vector("running_mean") * (1 - rate) + mean * rate);
    op.Write("running_var",
             batch.Vector("running_var") * (1 - rate) + variance * (count / (count - 1)) * rate);
  }
  const Value precision = Rsqrt(variance + op.Wide("eps"));
  const Value y =
      (batch.x() - mean) * (precision * batch.Vector("weight", 1)) + batch.Vector("bias");
  return {batch.Outward(y), mean, precision};
}

AtenResults BatchGradient(AtenOp& op) {
  const ChannelBatch batch(op);
  const Value dy = batch.Inward("grad_out");
  const bool is_training = op.Bool("train");
  const Value mean = batch.Vector(is_training ? "save_mean" : "running_mean");
  const Value precision = is_training ? batch.Vector("save_invstd")
                                      : Rsqrt(batch.Vector("running_var", 1) + op.Wide("eps"));
  const Value d_bias = batch.Total(dy);
  const Value d_weight = batch.Total(dy * (batch.x() - mean)) * precision;
  const Value centered = is_training
                             ? dy - d_bias / batch.count() -
                                   (batch.x() - mean) * (d_weight * precision / batch.count())
                             : dy;
  return {batch.Outward(centered * (precision * batch.Vector("weight", 1))), d_weight, d_bias};
}

// How many of the first axes of `x` count the rows that are normalized.
int64_t RowAxes(AtenOp& op, const Value& x) {
  return std::max<int64_t>(x.rank() - std::ssize(op.Ints("normalized_shape")), 0);
}

AtenResults NormalizeRows(AtenOp& op) {
  const Value x = op.Wide("input");
  const Dims axes = AxisRange(RowAxes(op, x), x.rank());
  const Value mean = Mean(x, axes, true);
  const Value precision = Rsqrt(Mean(Square(x - mean), axes, true) + op.Wide("eps"));
  const Value y = (x - mean) * precision * op.WideOr("weight", 1);
  return {op.Has("bias") ? y + op.Wide("bias") : y, mean, precision};
}

AtenResults RowGradient(AtenOp& op) {
  const Value x = op.Wide("input");
  const Value dy = op.Wide("grad_out");
  const Dims rows = AxisRange(0, RowAxes(op, x));
  const Dims axes = AxisRange(RowAxes(op, x), x.rank());
  const auto normal = [&] { return (x - op.Wide("mean")) * op.Wide("rstd"); };
  const auto scaled = [&] { return dy * op.WideOr("weight", 1); };
  const Value shift = Mean(scaled(), axes, true);
  const Value slope = Mean(scaled() * normal(), axes, true);
  return {(scaled() - shift - normal() * slope) * op.Wide("rstd"), Sum(dy * normal(), rows),
          Sum(dy, rows)};
}

}  // namespace

void AddAtenNormalization(AtenTable& ops) {
  ops.AddSeveral("_native_batch_norm_legit _native_batch_norm_legit.no_stats", NormalizeBatch);
  ops.AddSeveral("native_batch_norm_backward", BatchGradient);
  ops.AddSeveral("native_layer_norm", NormalizeRows);
  ops.AddSeveral("native_layer_norm_backward", RowGradient);
}

}  // namespace berth
