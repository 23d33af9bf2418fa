// The fused LSTM ops: one step of a cell, and a whole sequence.

#include <algorithm>
#include <array>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/nn/nn_ops.h"
#include "core/frontends/tensorflow/ops/nn/recurrent_layer.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// What one step computes, in the order of the ops' outputs: the input gate, the cell state, the
// forget and output gates, the cell's input and output, and the hidden state.
enum Activation : uint8_t { kI, kCs, kF, kO, kCi, kCo, kH, kActivationCount };
using Activations = std::array<Value, kActivationCount>;
constexpr std::string_view kActivationNames = "i cs f o ci co h";

// The V2 ops keep the forget gate's weights before those of the cell's input, and have other
// defaults.
enum class Version : uint8_t { kV1, kV2 };

// A cell's parameters and first state: the inputs from `x` to `b`.
struct Cell {
  Value x;  // [batch, inputs], or [time, batch, inputs].
  Value cs_prev, h_prev, w, wci, wcf, wco, b;
  int64_t units = 0;
  int ci_block = 1;
  int f_block = 2;
  bool peephole = false;
  float forget_bias = 0;
  float clip = 0;

  Value InputWeights() const { return Narrow(w, 0, 0, x.dim(-1)); }
  Value RecurrentWeights() const { return Narrow(w, 0, x.dim(-1), units); }
  Value Block(const Value& gates, int block) const {
    return Narrow(gates, gates.rank() - 1, block * units, units);
  }
  Value Peep(const Value& sum, const Value& state, const Value& weights) const {
    return peephole ? sum + state * weights : sum;
  }
};

Cell ReadCell(OpContext& op, int first, int x_rank, Version version) {
  Cell cell;
  cell.x = FloatInput(op, first, x_rank);
  cell.units = op.input(first + 1).dim(1);
  cell.peephole = op.Bool("use_peephole", false);
  cell.forget_bias = op.Float("forget_bias", version == Version::kV1 ? 1 : 0);
  cell.clip = op.Float("cell_clip", version == Version::kV1 ? 3 : 0);
  if (version == Version::kV2) std::swap(cell.ci_block, cell.f_block);
  const auto input = [&](int offset, std::string_view name, const Shape& shape) {
    return ExactInput(op, first + offset, name, cell.x.dtype(), shape);
  };
  cell.cs_prev = input(1, "cs_prev", {cell.x.dim(-2), cell.units});
  cell.h_prev = input(2, "h_prev", {cell.x.dim(-2), cell.units});
  cell.w = input(3, "w", {cell.x.dim(-1) + cell.units, 4 * cell.units});
  cell.wci = input(4, "wci", {cell.units});
  cell.wcf = input(5, "wcf", {cell.units});
  cell.wco = input(6, "wco", {cell.units});
  cell.b = input(7, "b", {4 * cell.units});
  return cell;
}

// The first `count` activations, from input `first` on.
Activations ReadActivations(OpContext& op, int first, int count, const Cell& cell,
                            const Shape& shape) {
  Activations activations;
  for (int i = 0; i < count; ++i) {
    activations[i] = ExactInput(op, first + i, "an activation", cell.x.dtype(), shape);
  }
  return activations;
}

// `gates` is [batch, 4 * units], before the bias.
Activations Step(const Cell& cell, const Value& gates, const Value& cs_prev) {
  const auto gate = [&](int block) { return cell.Block(gates, block) + cell.Block(cell.b, block); };
  Activations a;
  a[kI] = Sigmoid(cell.Peep(gate(0), cs_prev, cell.wci));
  a[kCi] = Tanh(gate(cell.ci_block));
  a[kF] = Sigmoid(cell.Peep(gate(cell.f_block) + cell.forget_bias, cs_prev, cell.wcf));
  a[kCs] = a[kCi] * a[kI] + cs_prev * a[kF];
  if (cell.clip > 0) a[kCs] = Min(Max(a[kCs], -cell.clip), cell.clip);
  a[kO] = Sigmoid(cell.Peep(gate(3), a[kCs], cell.wco));
  a[kCo] = Tanh(a[kCs]);
  a[kH] = a[kCo] * a[kO];
  return a;
}

struct StepGradients {
  Value cs_prev;
  Value gates;
};

// Like TensorFlow's, this takes no account of clipping.
StepGradients StepBack(const Cell& cell, const Activations& a, const Value& cs_prev,
                       const Value& cs_grad, const Value& h_grad) {
  const auto slope = [](const Value& sigmoid) { return sigmoid * (1 - sigmoid); };
  std::array<Value, 4> gates;
  gates[3] = slope(a[kO]) * h_grad * a[kCo];
  const Value cs = cell.Peep((1 - Square(a[kCo])) * h_grad * a[kO] + cs_grad, gates[3], cell.wco);
  gates[0] = slope(a[kI]) * cs * a[kCi];
  gates[cell.ci_block] = (1 - Square(a[kCi])) * cs * a[kI];
  gates[cell.f_block] = slope(a[kF]) * cs * cs_prev;
  return {cell.Peep(cell.Peep(cs * a[kF], gates[0], cell.wci), gates[cell.f_block], cell.wcf),
          Concat(gates, 1)};
}

// Appends the gradients of wci, wcf and wco, for one step or for all.
void AppendPeepholeGradients(const Cell& cell, const Value& gates, const Value& cs_prev,
                             const Value& cs, std::vector<Value>& outputs) {
  for (const int block : {0, cell.f_block, 3}) {
    const Value products = cell.Block(gates, block) * (block == 3 ? cs : cs_prev);
    outputs.push_back(cell.peephole ? Sum(products, AxisRange(0, gates.rank() - 1))
                                    : gates.builder().Zeros(cell.x.dtype(), {cell.units}));
  }
}

absl::Status CellForward(OpContext& op) {
  const Cell cell = ReadCell(op, 0, 2, Version::kV1);
  const Value gates = MatrixProduct(Concat({cell.x, cell.h_prev}, 1), cell.w);
  const Activations activations = Step(cell, gates, cell.cs_prev);
  return op.Return({activations.begin(), activations.end()});
}

absl::Status CellGradient(OpContext& op) {
  const Cell cell = ReadCell(op, 0, 2, Version::kV1);
  const Shape& state = cell.cs_prev.shape();
  const Activations a = ReadActivations(op, 8, kH, cell, state);
  const StepGradients d =
      StepBack(cell, a, cell.cs_prev, ExactInput(op, 14, "cs_grad", cell.x.dtype(), state),
               ExactInput(op, 15, "h_grad", cell.x.dtype(), state));
  std::vector<Value> outputs = {d.cs_prev, d.gates};
  AppendPeepholeGradients(cell, d.gates, cell.cs_prev, a[kCs], outputs);
  return op.Return(std::move(outputs));
}

// Whether each step lies before seq_len_max, as a [time, 1, 1]. All steps run, and the others are
// masked, so that one program serves every length.
absl::StatusOr<Value> LiveSteps(OpContext& op, const Cell& cell) {
  const int64_t steps = cell.x.dim(0);
  BERTH_REQUIRE(steps >= 1 && steps <= kMaxUnrolledSteps, "a fused LSTM takes 1 to ",
                kMaxUnrolledSteps, " time steps, not ", steps, ". Use dynamic_rnn for more");
  const Value length = ExactInput(op, 0, "seq_len_max", DType::kInt64, {});
  BERTH_RETURN_IF_ERROR(op.builder().status());
  return Iota(op.builder(), DType::kInt64, {steps, 1, 1}) < length;
}

absl::Status SequenceForward(OpContext& op, Version version) {
  const Cell cell = ReadCell(op, 1, 3, version);
  BERTH_ASSIGN_OR_RETURN(const Value live, LiveSteps(op, cell));
  const Value from_inputs = ProjectSequence(cell.x, cell.InputWeights());
  std::array<std::vector<Value>, kActivationCount> history;
  Activations last;
  last[kCs] = cell.cs_prev;
  last[kH] = cell.h_prev;
  for (int64_t t = 0; t < cell.x.dim(0); ++t) {
    const Value gates = Pick(from_inputs, 0, t) + MatrixProduct(last[kH], cell.RecurrentWeights());
    last = Step(cell, gates, last[kCs]);
    const Value is_live = Pick(live, 0, t);
    for (int i = 0; i < kActivationCount; ++i) history[i].push_back(Select(is_live, last[i], 0));
  }
  std::vector<Value> outputs;
  outputs.reserve(kActivationCount);
  for (const std::vector<Value>& steps : history) outputs.push_back(Stack(steps, 0));
  return op.Return(std::move(outputs));
}

// `sequence` one step later, with `first` in front.
Value Delayed(const Value& first, const Value& sequence) {
  return Concat({ExpandDims(first, 0), Narrow(sequence, 0, 0, sequence.dim(0) - 1)}, 0);
}

absl::Status SequenceGradient(OpContext& op, Version version) {
  const Cell cell = ReadCell(op, 1, 3, version);
  BERTH_ASSIGN_OR_RETURN(const Value live, LiveSteps(op, cell));
  const DType dtype = cell.x.dtype();
  const Shape shape = {cell.x.dim(0), cell.x.dim(1), cell.units};
  const Activations all = ReadActivations(op, 9, kActivationCount, cell, shape);
  const Value cs_grads = Select(live, ExactInput(op, 16, "cs_grad", dtype, shape), 0);
  const Value h_grads = Select(live, ExactInput(op, 17, "h_grad", dtype, shape), 0);
  const Value cs_prevs = Delayed(cell.cs_prev, all[kCs]);

  Value d_cs = op.builder().Zeros(dtype, cell.cs_prev.shape());
  Value d_h = d_cs;
  std::vector<Value> d_gates(shape[0]);
  for (int64_t t = shape[0]; t-- > 0;) {
    Activations a;
    std::ranges::transform(all, a.begin(), [t](const Value& steps) { return Pick(steps, 0, t); });
    const StepGradients d = StepBack(cell, a, Pick(cs_prevs, 0, t), d_cs + Pick(cs_grads, 0, t),
                                     d_h + Pick(h_grads, 0, t));
    d_gates[t] = d.gates;
    d_cs = d.cs_prev;
    d_h = MatrixProduct(d.gates, TransposeMatrices(cell.RecurrentWeights()));
  }
  const Value gates = Stack(d_gates, 0);
  const Value inputs = Concat({cell.x, Delayed(cell.h_prev, all[kH])}, 2);
  std::vector<Value> outputs = {
      ProjectSequence(gates, TransposeMatrices(cell.InputWeights())), d_cs, d_h,
      MatrixProduct(TransposeMatrices(SequenceRows(inputs)), SequenceRows(gates))};
  AppendPeepholeGradients(cell, gates, cs_prevs, all[kCs], outputs);
  outputs.push_back(Sum(gates, {0, 1}));
  return op.Return(std::move(outputs));
}

}  // namespace

void AddLstmOps(OpTable& ops) {
  ops.Add("LSTMBlockCell", 8, CellForward).Outputs(kActivationNames);
  ops.Add("LSTMBlockCellGrad", 16, CellGradient)
      .Outputs("cs_prev_grad dicfo wci_grad wcf_grad wco_grad");
  for (const Version version : {Version::kV1, Version::kV2}) {
    const std::string suffix = version == Version::kV1 ? "" : "V2";
    const auto forward = [version](OpContext& op) { return SequenceForward(op, version); };
    const auto gradient = [version](OpContext& op) { return SequenceGradient(op, version); };
    ops.Add("BlockLSTM" + suffix, 9, forward).Outputs(kActivationNames);
    ops.Add("BlockLSTMGrad" + suffix, 18, gradient)
        .Outputs("x_grad cs_prev_grad h_prev_grad w_grad wci_grad wcf_grad wco_grad b_grad");
  }
}

}  // namespace berth
