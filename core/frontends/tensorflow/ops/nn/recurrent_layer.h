#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/builder/builder.h"

// One layer of a recurrent network as cuDNN defines it, unrolled over time.

namespace berth {

// Each step adds instructions, so this bounds the size of a program.
inline constexpr int64_t kMaxUnrolledSteps = 4096;

// [time, batch, n] as [time * batch, n].
Value SequenceRows(const Value& sequence);

// A sequence [time, batch, n] times a matrix, as one product.
Value ProjectSequence(const Value& sequence, const Value& matrix);

enum class CellKind : uint8_t { kRelu, kTanh, kLstm, kGru };

// An LSTM's gates are input, forget, candidate and output; a GRU's reset, update and candidate.
constexpr int GateCount(CellKind kind) {
  return kind == CellKind::kLstm ? 4 : kind == CellKind::kGru ? 3 : 1;
}

struct LayerWeights {
  Value input;       // [gates * units, inputs]
  Value recurrent;   // [gates * units, units]
  Value input_bias;  // [gates * units]
  Value recurrent_bias;
};

// Both are [batch, units]. Only an LSTM changes `c`.
struct CellState {
  Value h;
  Value c;
};

class RecurrentLayer {
 public:
  // Runs over `x` [time, batch, inputs], which has at least one step. Where `live` [time, batch, 1]
  // is false, the state is kept and the output is zero.
  RecurrentLayer(CellKind kind, LayerWeights weights, Value x, Value live, CellState first,
                 bool reversed);

  const Value& outputs() const { return outputs_; }  // [time, batch, units]
  const CellState& last() const { return last_; }

  struct Gradients {
    Value x;
    CellState first;
    LayerWeights weights;
  };

  // From the gradients of the outputs and of the last state.
  Gradients Backpropagate(const Value& d_outputs, CellState d_last) const;

 private:
  struct Step {
    CellState before;
    CellState after;
    std::vector<Value> gates;  // After their activations.
    Value from_state;          // What the recurrent weights gave, with their bias.
  };

  struct StepGradients {
    CellState before;  // Without what flows through the recurrent weights.
    Value from_input;
    Value from_state;
  };

  Step Forward(const Value& from_input, const CellState& before) const;
  StepGradients Backward(const Step& step, const CellState& d_after) const;
  Value Gate(const Value& sums, int gate) const;
  int64_t TimeOf(int64_t turn) const { return reversed_ ? x_.dim(0) - 1 - turn : turn; }

  CellKind kind_;
  LayerWeights weights_;
  Value x_;
  Value live_;
  bool reversed_;
  std::vector<Step> steps_;  // By time.
  Value outputs_;
  CellState last_;
};

}  // namespace berth
