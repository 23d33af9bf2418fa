// Elementwise functions that iterate, and so run on the host, in float64.

#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/math_ops.h"
#include "core/frontends/tensorflow/ops/math/special_functions.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

using Arguments = std::array<double, 3>;

struct SpecialOp {
  const char* name;
  int inputs;
  double (*function)(Arguments);
};

double BesselI(int order, double x) {
  return special::ScaledBesselI(order, x) * std::exp(std::abs(x));
}

constexpr SpecialOp kSpecialOps[] = {
    {"BesselI0", 1, [](Arguments x) { return BesselI(0, x[0]); }},
    {"BesselI0e", 1, [](Arguments x) { return special::ScaledBesselI(0, x[0]); }},
    {"BesselI1", 1, [](Arguments x) { return BesselI(1, x[0]); }},
    {"BesselI1e", 1, [](Arguments x) { return special::ScaledBesselI(1, x[0]); }},
    {"Betainc", 3, [](Arguments x) { return special::IncompleteBeta(x[0], x[1], x[2]); }},
    {"Erfinv", 1, [](Arguments x) { return special::InverseErf(x[0]); }},
    {"Igamma", 2, [](Arguments x) { return special::LowerGamma(x[0], x[1]); }},
    {"IgammaGradA", 2, [](Arguments x) { return special::LowerGammaByShape(x[0], x[1]); }},
    {"Igammac", 2, [](Arguments x) { return special::UpperGamma(x[0], x[1]); }},
    {"Ndtri", 1, [](Arguments x) { return special::NormalQuantile(x[0]); }},
    {"Polygamma", 2, [](Arguments x) { return special::Polygamma(x[0], x[1]); }},
    {"RandomGammaGrad", 2, [](Arguments x) { return special::GammaSampleByShape(x[0], x[1]); }},
    {"Zeta", 2, [](Arguments x) { return special::Zeta(x[0], x[1]); }},
};

absl::Status MapOnHost(OpContext& op, double (*function)(Arguments)) {
  std::vector<Value> inputs = op.inputs();
  BERTH_RETURN_IF_ERROR(op.builder().status());
  Shape shape;
  for (const Value& x : inputs) {
    BERTH_RETURN_IF_ERROR(RequireFloat(x, "an input"));
    const std::optional<Shape> joint = BroadcastShapes(shape, x.shape());
    // Betainc takes scalars, and does not broadcast otherwise.
    const bool is_spread =
        op.op() == "Betainc" && !shape.empty() && x.rank() > 0 && x.shape() != shape;
    BERTH_REQUIRE(!is_spread, "Shapes of a, b and x are inconsistent: ", ShapeString(shape),
                  " vs. ", ShapeString(x.shape()));
    BERTH_REQUIRE(joint, "Incompatible shapes: ", ShapeString(shape), " vs. ",
                  ShapeString(x.shape()));
    shape = *joint;
  }
  for (Value& x : inputs) x = BroadcastTo(x, shape);
  const auto compute = [function](absl::Span<const HostTensor> in) -> absl::StatusOr<HostTensors> {
    BERTH_ASSIGN_OR_RETURN(HostTensor out, HostTensor::Allocate(in[0].dtype(), in[0].shape()));
    for (int64_t i = 0, count = out.elements(); i < count; ++i) {
      Arguments arguments{};
      for (size_t j = 0; j < in.size(); ++j) arguments[j] = in[j].DoubleAt(i);
      out.SetDouble(i, function(arguments));
    }
    return HostTensors{out};
  };
  return op.Return(op.builder().Compute(std::string(op.op()), inputs,
                                        {Type::Tensor(inputs[0].dtype(), shape)}, compute));
}

// Floats of one sign are ordered as their bits are.
absl::Status NextAfter(OpContext& op) {
  const Value x = op.input(0);
  const Value toward = op.input(1);
  BERTH_REQUIRE(x.dtype() == DType::kFloat32 || x.dtype() == DType::kFloat64,
                "x1 must hold float32 or float64, but is ", x.Describe());
  const DType bits = x.dtype() == DType::kFloat32 ? DType::kInt32 : DType::kInt64;
  const Value negative = Select(Equal(x, 0), toward < 0, x < 0);
  const Value outward = Equal(negative, toward < x);
  const Value moved = Bitcast(Bitcast(Abs(x), bits) + (2 * Cast(outward, bits) - 1), x.dtype());
  const Value unmoved = Select(Equal(x, toward), toward, x + toward);
  return op.Return(Select((x < toward) | (x > toward), Select(negative, -moved, moved), unmoved));
}

}  // namespace

void AddSpecialFunctionOps(OpTable& ops) {
  for (const SpecialOp& special : kSpecialOps) {
    ops.Add(special.name, special.inputs,
            [&special](OpContext& op) { return MapOnHost(op, special.function); });
  }
  ops.Add("NextAfter", 2, NextAfter);
}

}  // namespace berth
