#include "core/frontends/tensorflow/ops/training/optimizers.h"

#include "core/ir/builder/elementwise.h"

// Scalars are combined before they meet a tensor, so that each element costs as little as it can.

namespace berth {
namespace {

using Values = std::vector<Value>;

Value MovingAverage(const Value& average, const Value& sample, const Value& decay) {
  return average + (sample - average) * (1 - decay);
}

// `x` moved toward zero by `amount`, but not past it.
Value Shrink(const Value& x, const Value& amount) {
  const Value limit = Max(amount, 0);
  return x - Min(Max(x, -limit), limit);
}

bool UsesNesterov(const Update& u) { return u.op.Bool("use_nesterov", false); }

Values GradientDescent(const Update& u) { return {u.variables[0] - u.gradient * u["alpha"]}; }

Values Momentum(const Update& u) {
  const Value velocity = u.variables[1] * u["momentum"] + u.gradient;
  const Value direction = UsesNesterov(u) ? u.gradient + velocity * u["momentum"] : velocity;
  return {u.variables[0] - direction * u["lr"], velocity};
}

Values KerasMomentum(const Update& u) {
  const Value descent = u.gradient * u["lr"];
  const Value velocity = u.variables[1] * u["momentum"] - descent;
  const Value step = UsesNesterov(u) ? velocity * u["momentum"] - descent : velocity;
  return {u.variables[0] + step, velocity};
}

Value AdamRate(const Update& u) {
  return u["lr"] * Sqrt(1 - u["beta2_power"]) / (1 - u["beta1_power"]);
}

Values Adam(const Update& u) {
  const Value rate = AdamRate(u);
  const Value m = MovingAverage(u.variables[1], u.gradient, u["beta1"]);
  const Value v = MovingAverage(u.variables[2], Square(u.gradient), u["beta2"]);
  const Value direction = UsesNesterov(u) ? MovingAverage(m, u.gradient, u["beta1"]) : m;
  return {u.variables[0] - direction * rate / (Sqrt(v) + u["epsilon"]), m, v};
}

Values Amsgrad(const Update& u) {
  const Value rate = AdamRate(u);
  const Value m = MovingAverage(u.variables[1], u.gradient, u["beta1"]);
  const Value v = MovingAverage(u.variables[2], Square(u.gradient), u["beta2"]);
  const Value greatest = Max(u.variables[3], v);
  return {u.variables[0] - m * rate / (Sqrt(greatest) + u["epsilon"]), m, v, greatest};
}

Values AdaMax(const Update& u) {
  const Value rate = u["lr"] / (1 - u["beta1_power"]);
  const Value m = MovingAverage(u.variables[1], u.gradient, u["beta1"]);
  const Value v = Max(u.variables[2] * u["beta2"], Abs(u.gradient));
  return {u.variables[0] - m / (v + u["epsilon"]) * rate, m, v};
}

Value SumOfSquares(const Update& u) {
  return u.op.Bool("update_slots", true) ? u.variables[1] + Square(u.gradient) : u.variables[1];
}

Values Adagrad(const Update& u) {
  const Value squares = SumOfSquares(u);
  return {u.variables[0] - u.gradient * u["lr"] * Rsqrt(squares), squares};
}

Values AdagradV2(const Update& u) {
  const Value squares = SumOfSquares(u);
  return {u.variables[0] - u.gradient * u["lr"] / (Sqrt(squares) + u["epsilon"]), squares};
}

Values AdagradDualAveraging(const Update& u) {
  const Value sum = u.variables[1] + u.gradient;
  const Value squares = u.variables[2] + Square(u.gradient);
  const Value& steps = u["global_step"];
  return {Shrink(sum, u["l1"] * steps) * -u["lr"] / (Sqrt(squares) + u["l2"] * steps * u["lr"]),
          sum, squares};
}

Values Adadelta(const Update& u) {
  const Value squares = MovingAverage(u.variables[1], Square(u.gradient), u["rho"]);
  const auto step_for = [&](const Value& squared_steps) {
    return Sqrt(squared_steps + u["epsilon"]) * Rsqrt(squares + u["epsilon"]) * u.gradient;
  };
  const Value step = step_for(u.variables[2]);
  const Value squared_steps = MovingAverage(u.variables[2], Square(step), u["rho"]);
  const Value taken = u.op.Has(kOldAdadeltaAttribute) ? step_for(squared_steps) : step;
  return {u.variables[0] - taken * u["lr"], squares, squared_steps};
}

Value RmsVelocity(const Update& u, const Value& variance) {
  return u.variables.back() * u["momentum"] + u.gradient * u["lr"] / Sqrt(variance + u["epsilon"]);
}

Values RmsProp(const Update& u) {
  const Value squares = MovingAverage(u.variables[1], Square(u.gradient), u["rho"]);
  const Value velocity = RmsVelocity(u, squares);
  return {u.variables[0] - velocity, squares, velocity};
}

Values CenteredRmsProp(const Update& u) {
  const Value mean = MovingAverage(u.variables[1], u.gradient, u["rho"]);
  const Value squares = MovingAverage(u.variables[2], Square(u.gradient), u["rho"]);
  const Value velocity = RmsVelocity(u, squares - Square(mean));
  return {u.variables[0] - velocity, mean, squares, velocity};
}

Value ProximalStep(const Update& u, const Value& rate) {
  return Shrink(u.variables[0] - u.gradient * rate, rate * u["l1"]) / (rate * u["l2"] + 1);
}

Values ProximalGradientDescent(const Update& u) { return {ProximalStep(u, u["alpha"])}; }

Values ProximalAdagrad(const Update& u) {
  const Value squares = SumOfSquares(u);
  return {ProximalStep(u, u["lr"] * Rsqrt(squares)), squares};
}

// `pull` is the gradient as it enters the linear term.
Values FtrlWith(const Update& u, const Value& pull) {
  Builder& builder = u.op.builder();
  const std::optional<HostTensor> exponent = builder.ConstantOf(u["lr_power"]);
  const auto power = [&](const Value& x) {
    return exponent && exponent->DoubleAt(0) == -0.5 ? Sqrt(x) : Pow(x, -u["lr_power"]);
  };
  // The linear term may be kept multiplied by the learning rate, which may then be zero.
  const bool multiplied = u.op.Bool("multiply_linear_by_lr", false);
  const Value one = builder.Scalar(pull.dtype(), 1);
  const Value& scale = multiplied ? u["lr"] : one;
  const Value& rate = multiplied ? one : u["lr"];

  const Value squares = SumOfSquares(u);
  const Value stiffness = power(squares);
  const Value linear =
      u.variables[2] + (pull * scale - (stiffness - power(u.variables[1])) / rate * u.variables[0]);
  const Value threshold = u["l1"] * scale;
  const Value weights = Shrink(-linear, threshold) / (stiffness / rate + u["l2"] * scale * 2);
  return {Select(Abs(linear) > threshold, weights, 0), squares, linear};
}

Values Ftrl(const Update& u) { return FtrlWith(u, u.gradient); }

Values FtrlV2(const Update& u) {
  return FtrlWith(u, u.gradient + u.variables[0] * (u["l2_shrinkage"] * 2));
}

Values AddSign(const Update& u) {
  const Value m = MovingAverage(u.variables[1], u.gradient, u["beta"]);
  const Value gain = Sign(u.gradient) * Sign(m) * u["sign_decay"] + u["alpha"];
  return {u.variables[0] - gain * u["lr"] * u.gradient, m};
}

Values PowerSign(const Update& u) {
  const Value m = MovingAverage(u.variables[1], u.gradient, u["beta"]);
  const Value gain = Exp(Sign(u.gradient) * Sign(m) * (u["logbase"] * u["sign_decay"]));
  return {u.variables[0] - gain * u["lr"] * u.gradient, m};
}

constexpr int kDense = Optimizer::kReference;
constexpr int kAll = Optimizer::kReference | Optimizer::kSparse;

constexpr Optimizer kOptimizers[] = {
    {"AdaMax", kDense, 3, "beta1_power lr beta1 beta2 epsilon grad", AdaMax},
    {"Adadelta", kAll, 3, "lr rho epsilon grad", Adadelta},
    {"Adagrad", kAll, 2, "lr grad", Adagrad},
    {"AdagradDA", kAll, 3, "grad lr l1 l2 global_step", AdagradDualAveraging},
    {"AdagradV2", kAll, 2, "lr epsilon grad", AdagradV2},
    {"Adam", kDense, 3, "beta1_power beta2_power lr beta1 beta2 epsilon grad", Adam},
    {"AdamWithAmsgrad", 0, 4, "beta1_power beta2_power lr beta1 beta2 epsilon grad", Amsgrad},
    {"AddSign", kDense, 2, "lr alpha sign_decay beta grad", AddSign},
    {"CenteredRMSProp", kAll, 4, "lr rho momentum epsilon grad", CenteredRmsProp},
    {"Ftrl", kAll, 3, "grad lr l1 l2 lr_power", Ftrl},
    {"FtrlV2", kAll, 3, "grad lr l1 l2 l2_shrinkage lr_power", FtrlV2},
    {"GradientDescent", kDense, 1, "alpha grad", GradientDescent},
    {"KerasMomentum", Optimizer::kSparse, 2, "lr grad momentum", KerasMomentum},
    {"Momentum", kAll, 2, "lr grad momentum", Momentum},
    {"PowerSign", kDense, 2, "lr logbase sign_decay beta grad", PowerSign},
    {"ProximalAdagrad", kAll, 2, "lr l1 l2 grad", ProximalAdagrad},
    {"ProximalGradientDescent", kAll, 1, "alpha l1 l2 grad", ProximalGradientDescent},
    {"RMSProp", kAll, 3, "lr rho momentum epsilon grad", RmsProp},
};

}  // namespace

absl::Span<const Optimizer> Optimizers() { return kOptimizers; }

}  // namespace berth
