// Softmax, the losses and the metrics over classes.

#include <limits>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/formulas.h"
#include "core/frontends/tensorflow/ops/nn/nn_ops.h"
#include "core/frontends/tensorflow/ops/nn/softmax.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

absl::StatusOr<Value> Logits(OpContext& op) {
  Value logits = FloatInput(op, 0);
  BERTH_REQUIRE(logits.rank() >= 1, "logits must have >= 1 dimension, but are ", logits.Describe());
  return logits;
}

// The column [rows, 1] that holds scores[row, classes[row]]. Meaningless for a class out of range.
Value ScoresOf(const Value& scores, const Value& classes) {
  const Value rows = Iota(scores.builder(), DType::kInt64, classes.shape());
  return ExpandDims(Take(Flatten(scores), rows * scores.dim(1) + Cast(classes, DType::kInt64)), 1);
}

Value IsClassOf(const Value& scores, const Value& classes) {
  return ExpandDims((classes >= 0) & (Cast(classes, DType::kInt64) < scores.dim(1)), 1);
}

absl::Status CrossEntropy(OpContext& op) {
  const Value features = FloatInput(op, 0);
  const Value labels = FloatInput(op, 1);
  const std::optional<Shape> shape = BroadcastShapes(features.shape(), labels.shape());
  BERTH_REQUIRE(shape, "logits and labels must be broadcastable: logits_size=",
                ShapeString(features.shape()), " labels_size=", ShapeString(labels.shape()));
  BERTH_REQUIRE(shape->size() == 2, "logits and labels must be either 2-dimensional, or ",
                "broadcasted to be 2-dimensional, but give ", ShapeString(*shape));
  const Value logits = BroadcastTo(features, *shape);
  const Softmax softmax(logits);
  const Value loss = Sum(Widen(labels) * -softmax.LogProbabilityOf(logits), {1});
  return op.Return(
      {Cast(loss, logits.dtype()), Cast(softmax.Probabilities() - Widen(labels), logits.dtype())});
}

absl::Status SparseCrossEntropy(OpContext& op) {
  const Value logits = FloatInput(op, 0, 2);
  const Value labels = IndexInput(op, 1);
  BERTH_REQUIRE(labels.rank() == 1, "labels must be 1-D, but are ", labels.Describe());
  const int64_t classes = logits.dim(1);
  BERTH_REQUIRE(logits.dim(0) == labels.dim(0),
                "logits and labels must have the same first dimension, got logits shape ",
                ShapeString(logits.shape()), " and labels shape ", ShapeString(labels.shape()));
  BERTH_REQUIRE(classes > 0, "Must have at least one class, but got logits shape ",
                ShapeString(logits.shape()));
  const bool checked = !op.scope().ignore_bad_indices;
  if (checked) {
    RequireInRange(labels, 0, classes, [classes](int64_t row, int64_t label) {
      return InvalidArgument("Received a label value of ", label,
                             " which is outside the valid range of [0, ", classes, "), in row ",
                             row);
    });
  }
  const Softmax softmax(logits);
  Value loss = -softmax.LogProbabilityOf(ScoresOf(logits, labels));
  const Value is_label = Equal(Iota(op.builder(), DType::kInt32, {classes}),
                               ExpandDims(Cast(labels, DType::kInt32), 1));
  Value gradient = softmax.Probabilities() - Cast(is_label, loss.dtype());
  if (!checked) {  // What TensorFlow's GPU kernel gives.
    loss = Select(IsClassOf(logits, labels), loss, kNan);
    gradient = Select(IsClassOf(logits, labels), gradient, kNan);
  }
  return op.Return({Cast(Squeeze(loss, 1), logits.dtype()), Cast(gradient, logits.dtype())});
}

// A row with a score that is not finite, or with a target out of range, counts as a miss.
absl::Status InTopK(OpContext& op, const Value& k) {
  const Value scores = FloatInput(op, 0, 2);
  const Value targets = IndexInput(op, 1, 1);
  BERTH_REQUIRE(scores.dim(0) == targets.dim(0), "First dimension of predictions ", scores.dim(0),
                " must match length of targets ", targets.dim(0));
  const Value better = Sum(Cast(scores > ScoresOf(scores, targets), DType::kInt64), {1});
  const Value finite = ReduceOver(Combiner::kMin, IsFinite(scores), {1});
  return op.Return((better < Cast(k, DType::kInt64)) & finite &
                   Squeeze(IsClassOf(scores, targets), 1));
}

}  // namespace

void AddLossOps(OpTable& ops) {
  ops.Add("Softmax", 1, [](OpContext& op) {
    BERTH_ASSIGN_OR_RETURN(const Value logits, Logits(op));
    return op.Return(Cast(Softmax(logits).Probabilities(), logits.dtype()));
  });
  ops.Add("LogSoftmax", 1, [](OpContext& op) {
    BERTH_ASSIGN_OR_RETURN(const Value logits, Logits(op));
    return op.Return(Cast(Softmax(logits).LogProbabilityOf(logits), logits.dtype()));
  });
  ops.Add("SoftmaxCrossEntropyWithLogits", 2, CrossEntropy).Outputs("loss backprop");
  ops.Add("SparseSoftmaxCrossEntropyWithLogits", 2, SparseCrossEntropy).Outputs("loss backprop");
  ops.Add("L2Loss", 1, [](OpContext& op) {
    const Value x = FloatInput(op, 0);
    return op.Return(Cast(Sum(Square(Widen(x)), AxisRange(0, x.rank())) * 0.5, x.dtype()));
  });
  ops.Add("InTopK", 2, [](OpContext& op) {
    return InTopK(op, op.builder().Integer(DType::kInt64, op.Int("k")));
  });
  ops.Add("InTopKV2", 3, [](OpContext& op) { return InTopK(op, IndexInput(op, 2, 0)); });
}

}  // namespace berth
