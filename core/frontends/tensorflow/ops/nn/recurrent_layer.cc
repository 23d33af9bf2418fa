#include "core/frontends/tensorflow/ops/nn/recurrent_layer.h"

#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// The derivatives of the activations, from their results.
Value SigmoidSlope(const Value& y) { return y * (1 - y); }
Value TanhSlope(const Value& y) { return 1 - Square(y); }

CellState SelectState(const Value& condition, const CellState& a, const CellState& b) {
  return {Select(condition, a.h, b.h), Select(condition, a.c, b.c)};
}

}  // namespace

Value SequenceRows(const Value& sequence) {
  return Reshape(sequence, {sequence.dim(0) * sequence.dim(1), sequence.dim(2)});
}

Value ProjectSequence(const Value& sequence, const Value& matrix) {
  return Reshape(MatrixProduct(SequenceRows(sequence), matrix),
                 {sequence.dim(0), sequence.dim(1), matrix.dim(1)});
}

RecurrentLayer::RecurrentLayer(CellKind kind, LayerWeights weights, Value x, Value live,
                               CellState first, bool reversed)
    : kind_(kind),
      weights_(std::move(weights)),
      x_(std::move(x)),
      live_(std::move(live)),
      reversed_(reversed),
      steps_(x_.dim(0)),
      last_(std::move(first)) {
  const Value from_inputs = ProjectSequence(x_, TransposeMatrices(weights_.input));
  std::vector<Value> outputs(steps_.size());
  for (int64_t turn = 0; turn < x_.dim(0); ++turn) {
    const int64_t t = TimeOf(turn);
    steps_[t] = Forward(Pick(from_inputs, 0, t), last_);
    last_ = SelectState(Pick(live_, 0, t), steps_[t].after, last_);
    outputs[t] = Select(Pick(live_, 0, t), last_.h, 0);
  }
  outputs_ = Stack(outputs, 0);
}

Value RecurrentLayer::Gate(const Value& sums, int gate) const {
  const int64_t units = weights_.recurrent.dim(1);
  return Narrow(sums, sums.rank() - 1, gate * units, units);
}

RecurrentLayer::Step RecurrentLayer::Forward(const Value& from_input,
                                             const CellState& before) const {
  const Value from_state =
      MatrixProduct(before.h, TransposeMatrices(weights_.recurrent)) + weights_.recurrent_bias;
  const auto input = [&](int gate) {
    return Gate(from_input, gate) + Gate(weights_.input_bias, gate);
  };
  const auto sum = [&](int gate) { return input(gate) + Gate(from_state, gate); };
  Step step{before, before, {}, from_state};
  std::vector<Value>& gates = step.gates;
  if (kind_ == CellKind::kLstm) {
    gates = {Sigmoid(sum(0)), Sigmoid(sum(1)), Tanh(sum(2)), Sigmoid(sum(3))};
    step.after.c = gates[1] * before.c + gates[0] * gates[2];
    step.after.h = gates[3] * Tanh(step.after.c);
  } else if (kind_ == CellKind::kGru) {
    gates = {Sigmoid(sum(0)), Sigmoid(sum(1))};
    gates.push_back(Tanh(input(2) + gates[0] * Gate(from_state, 2)));
    step.after.h = gates[2] + gates[1] * (before.h - gates[2]);
  } else {
    step.after.h = kind_ == CellKind::kTanh ? Tanh(sum(0)) : Max(sum(0), 0);
  }
  return step;
}

RecurrentLayer::StepGradients RecurrentLayer::Backward(const Step& step,
                                                       const CellState& d_after) const {
  const std::vector<Value>& gates = step.gates;
  const Value& d_h = d_after.h;
  const Value none = d_h.builder().Zeros(d_h.dtype(), d_h.shape());
  if (kind_ == CellKind::kLstm) {
    const Value squashed = Tanh(step.after.c);
    const Value d_c = d_after.c + d_h * gates[3] * TanhSlope(squashed);
    const Value sums = Concat(
        {d_c * gates[2] * SigmoidSlope(gates[0]), d_c * step.before.c * SigmoidSlope(gates[1]),
         d_c * gates[0] * TanhSlope(gates[2]), d_h * squashed * SigmoidSlope(gates[3])},
        1);
    return {{none, d_c * gates[1]}, sums, sums};
  }
  if (kind_ == CellKind::kGru) {
    const Value candidate = d_h * (1 - gates[1]) * TanhSlope(gates[2]);
    const Value reset = candidate * Gate(step.from_state, 2) * SigmoidSlope(gates[0]);
    const Value update = d_h * (step.before.h - gates[2]) * SigmoidSlope(gates[1]);
    return {{d_h * gates[1], none},
            Concat({reset, update, candidate}, 1),
            Concat({reset, update, candidate * gates[0]}, 1)};
  }
  const Value& h = step.after.h;
  const Value sums = kind_ == CellKind::kTanh ? d_h * TanhSlope(h) : Select(h > 0, d_h, 0);
  return {{none, none}, sums, sums};
}

RecurrentLayer::Gradients RecurrentLayer::Backpropagate(const Value& d_outputs,
                                                        CellState d_last) const {
  CellState d_state = std::move(d_last);
  std::vector<Value> from_input(steps_.size());
  std::vector<Value> from_state(steps_.size());
  std::vector<Value> states(steps_.size());
  for (int64_t turn = x_.dim(0); turn-- > 0;) {
    const int64_t t = TimeOf(turn);
    const Value live = Pick(live_, 0, t);
    StepGradients d = Backward(steps_[t], {d_state.h + Pick(d_outputs, 0, t), d_state.c});
    from_input[t] = Select(live, d.from_input, 0);
    from_state[t] = Select(live, d.from_state, 0);
    states[t] = steps_[t].before.h;
    d.before.h = d.before.h + MatrixProduct(from_state[t], weights_.recurrent);
    d_state = SelectState(live, d.before, d_state);
  }
  const Value d_inputs = Stack(from_input, 0);
  const Value d_states = Stack(from_state, 0);
  const auto outer = [](const Value& a, const Value& b) {
    return MatrixProduct(TransposeMatrices(SequenceRows(a)), SequenceRows(b));
  };
  return {ProjectSequence(d_inputs, weights_.input),
          d_state,
          {outer(d_inputs, x_), outer(d_states, Stack(states, 0)), Sum(d_inputs, {0, 1}),
           Sum(d_states, {0, 1})}};
}

}  // namespace berth
