#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/nn/nn_ops.h"
#include "core/ir/builder/elementwise.h"

namespace berth {
namespace {

// The constants of Klambauer et al., "Self-Normalizing Neural Networks".
constexpr double kSeluScale = 1.0507009873554804934193349852946;
constexpr double kSeluScaledAlpha = 1.7580993408473768599402175208123;

constexpr float kDefaultLeak = 0.2F;

Value Expm1(const Value& x) { return Unary(ScalarOp::kExpm1, x); }

// Adds an activation, and its gradient op, which takes the gradient of the result and `x`: the
// activation's input, or its output for Elu and Selu.
template <typename Function, typename Gradient>
void AddActivation(OpTable& ops, const std::string& name, Function function, Gradient gradient) {
  ops.Add(name, 1, [function](OpContext& op) {
    const Value x = NumericInput(op, 0);
    return op.Return(Cast(function(op, Widen(x)), x.dtype()));
  });
  ops.Add(name + "Grad", 2, [gradient](OpContext& op) {
    const Value dy = NumericInput(op, 0);
    const Value x = ExactInput(op, 1, "features", dy.dtype(), dy.shape());
    return op.Return(Cast(gradient(op, Widen(dy), Widen(x)), dy.dtype()));
  });
}

// Multiplies rather than selects, so that a gradient that is not finite stays visible.
Value Gate(const Value& dy, const Value& open) { return dy * Cast(open, dy.dtype()); }

}  // namespace

void AddActivationOps(OpTable& ops) {
  using V = const Value&;
  AddActivation(
      ops, "Relu", [](OpContext&, V x) { return Max(x, 0); },
      [](OpContext&, V dy, V x) { return Gate(dy, x > 0); });
  AddActivation(
      ops, "Relu6", [](OpContext&, V x) { return Min(Max(x, 0), 6); },
      [](OpContext&, V dy, V x) { return Gate(dy, (x > 0) & (x < 6)); });
  AddActivation(
      ops, "LeakyRelu",
      [](OpContext& op, V x) { return Select(x > 0, x, x * op.Float("alpha", kDefaultLeak)); },
      [](OpContext& op, V dy, V x) {
        return Select(x > 0, dy, dy * op.Float("alpha", kDefaultLeak));
      });
  AddActivation(
      ops, "Elu", [](OpContext&, V x) { return Select(x < 0, Expm1(x), x); },
      [](OpContext&, V dy, V y) { return Select(y < 0, (y + 1) * dy, dy); });
  AddActivation(
      ops, "Selu",
      [](OpContext&, V x) { return Select(x < 0, Expm1(x) * kSeluScaledAlpha, x * kSeluScale); },
      [](OpContext&, V dy, V y) { return dy * Select(y < 0, y + kSeluScaledAlpha, kSeluScale); });
  AddActivation(
      ops, "Softplus", [](OpContext&, V x) { return Max(x, 0) + Log1p(Exp(-Abs(x))); },
      [](OpContext&, V dy, V x) { return dy * Sigmoid(x); });
  AddActivation(
      ops, "Softsign", [](OpContext&, V x) { return x / (Abs(x) + 1); },
      [](OpContext&, V dy, V x) { return dy / Square(Abs(x) + 1); });
}

}  // namespace berth
