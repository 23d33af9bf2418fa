// One step of the fused GRU cell. r is the reset gate, u the update gate and c the candidate state.

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/nn/nn_ops.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

struct GruInputs {
  Value x, h_prev, w_ru, w_c, b_ru, b_c;
};

GruInputs ReadInputs(OpContext& op) {
  const Value x = FloatInput(op, 0, 2);
  const int64_t units = op.input(1).dim(1);
  return {x,
          ExactInput(op, 1, "h_prev", x.dtype(), {x.dim(0), units}),
          ExactInput(op, 2, "w_ru", x.dtype(), {x.dim(1) + units, 2 * units}),
          ExactInput(op, 3, "w_c", x.dtype(), {x.dim(1) + units, units}),
          ExactInput(op, 4, "b_ru", x.dtype(), {2 * units}),
          ExactInput(op, 5, "b_c", x.dtype(), {units})};
}

absl::Status Forward(OpContext& op) {
  const auto [x, h_prev, w_ru, w_c, b_ru, b_c] = ReadInputs(op);
  const int64_t units = h_prev.dim(1);
  const Value gates = Sigmoid(MatrixProduct(Concat({x, h_prev}, 1), w_ru) + b_ru);
  const Value r = Narrow(gates, 1, 0, units);
  const Value u = Narrow(gates, 1, units, units);
  const Value c = Tanh(MatrixProduct(Concat({x, h_prev * r}, 1), w_c) + b_c);
  return op.Return({r, u, c, u * (h_prev - c) + c});
}

absl::Status Gradient(OpContext& op) {
  const GruInputs in = ReadInputs(op);
  const auto state = [&](int i, std::string_view name) {
    return ExactInput(op, i, name, in.x.dtype(), in.h_prev.shape());
  };
  const Value r = state(6, "r");
  const Value u = state(7, "u");
  const Value c = state(8, "c");
  const Value d_h = state(9, "d_h");
  const auto x_part = [&](const Value& d) { return Narrow(d, 1, 0, in.x.dim(1)); };
  const auto h_part = [&](const Value& d) { return Narrow(d, 1, in.x.dim(1), in.h_prev.dim(1)); };

  const Value d_c = d_h * (1 - u) * (1 - Square(c));
  const Value through_c = MatrixProduct(d_c, TransposeMatrices(in.w_c));
  const Value d_gates =
      Concat({h_part(through_c) * in.h_prev * r * (1 - r), d_h * (in.h_prev - c) * u * (1 - u)}, 1);
  const Value through_gates = MatrixProduct(d_gates, TransposeMatrices(in.w_ru));
  return op.Return({x_part(through_gates) + x_part(through_c),
                    h_part(through_gates) + h_part(through_c) * r + d_h * u, d_c, d_gates});
}

}  // namespace

void AddGruOps(OpTable& ops) {
  ops.Add("GRUBlockCell", 6, Forward).Outputs("r u c h");
  ops.Add("GRUBlockCellGrad", 10, Gradient).Outputs("d_x d_h_prev d_c_bar d_r_bar_u_bar");
}

}  // namespace berth
