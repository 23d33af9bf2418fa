// The CudnnRNN ops, which Keras emits for its LSTM and GRU layers where the client sees a GPU. They
// lower to ordinary primitives, and so run on any device. The gradient op runs the network again:
// the reserve space holds only the dropout masks.

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/nn/nn_ops.h"
#include "core/frontends/tensorflow/ops/nn/recurrent_parameters.h"
#include "core/frontends/tensorflow/ops/random/streams.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// A run of a network over the inputs that the forward and the gradient op share. Inside, time and
// layers come before the batch, and types are wide.
class NetworkRun {
 public:
  static absl::StatusOr<NetworkRun> Of(OpContext& op, bool has_lengths) {
    NetworkRun run(op);
    const Value x = run.Inward(FloatInput(op, 0, 3));
    const Value h = run.Inward(FloatInput(op, 1, 3));
    BERTH_ASSIGN_OR_RETURN(run.network_,
                           RecurrentNetwork::Of(op, h.dim(0), true, h.dim(2), x.dim(2)));
    BERTH_REQUIRE(x.dim(0) >= 1 && x.dim(0) <= kMaxUnrolledSteps / h.dim(0),
                  "a fused network takes 1 to ", kMaxUnrolledSteps,
                  " steps in all its layers and directions together, not ", x.dim(0),
                  " in each of ", h.dim(0));
    run.x_ = x;
    run.live_ = BroadcastTo(op.builder().Scalar(DType::kBool, 1), {x.dim(0), 1, 1});
    if (has_lengths) {
      const Value lengths = ExactInput(op, 4, "sequence_lengths", DType::kInt32, {x.dim(1)});
      run.live_ = Iota(op.builder(), DType::kInt32, {x.dim(0), 1, 1}) < ExpandDims(lengths, 1);
    }
    return run;
  }

  // [layers - 1, time, batch, width], or empty if nothing is dropped.
  Shape MaskShape() const {
    if (op_.Float("dropout", 0) <= 0 || !op_.Bool("is_training", true)) return {0};
    return {network_.layers - 1, x_.dim(0), x_.dim(1), network_.directions * network_.units};
  }

  // Gives the outputs and the two last states. `masks` multiply the inputs of the later layers.
  std::vector<Value> Forward(const Value& masks) {
    masks_ = Widen(masks);
    const std::vector<LayerWeights> weights = network_.Split(Widen(FloatInput(op_, 3)));
    const CellState first = StatesAt(1);
    Value x = x_;
    std::vector<CellState> last;
    for (int64_t layer = 0; layer < network_.layers; ++layer) {
      std::vector<Value> outputs;
      x = Masked(x, layer);
      for (int64_t direction = 0; direction < network_.directions; ++direction) {
        const int64_t i = std::ssize(layers_);
        layers_.emplace_back(network_.kind, weights[i], x, live_, StateOf(first, i),
                             direction == 1);
        outputs.push_back(layers_.back().outputs());
        last.push_back(layers_.back().last());
      }
      x = Concat(outputs, 2);
    }
    return Results(x, last);
  }

  // After Forward. The gradients of its results are the inputs from `first` on.
  std::vector<Value> Backward(int first) const {
    Value d_x = Expect(first, {x_.dim(0), x_.dim(1), network_.directions * network_.units});
    const CellState d_last = StatesAt(first + 1);
    std::vector<CellState> d_first(layers_.size());
    std::vector<LayerWeights> d_weights(layers_.size());
    for (int64_t layer = network_.layers; layer-- > 0;) {
      const Value d_outputs = d_x;
      for (int64_t direction = 0; direction < network_.directions; ++direction) {
        const int64_t i = layer * network_.directions + direction;
        const RecurrentLayer::Gradients d = layers_[i].Backpropagate(
            Narrow(d_outputs, 2, direction * network_.units, network_.units), StateOf(d_last, i));
        d_x = direction == 0 ? d.x : d_x + d.x;
        d_first[i] = d.first;
        d_weights[i] = d.weights;
      }
      d_x = Masked(d_x, layer);
    }
    std::vector<Value> results = Results(d_x, d_first);
    results.push_back(Reshape(Cast(JoinParameters(d_weights), dtype_), op_.input(3).shape()));
    return results;
  }

 private:
  explicit NetworkRun(OpContext& op)
      : op_(op), dtype_(op.input(0).dtype()), time_major_(op.Bool("time_major", true)) {}

  Value Inward(const Value& x) const { return Widen(time_major_ ? x : MoveAxis(x, 1, 0)); }
  Value Outward(const Value& x) const { return Cast(time_major_ ? x : MoveAxis(x, 1, 0), dtype_); }

  Value Expect(int input, Shape shape) const {
    if (!time_major_) std::swap(shape[0], shape[1]);
    return Inward(ExactInput(op_, input, absl::StrCat("input ", input), dtype_, shape));
  }

  // Those of all layers: an input, and for an LSTM the next one.
  CellState StatesAt(int input) const {
    const Shape shape = {network_.layers * network_.directions, x_.dim(1), network_.units};
    return {Expect(input, shape), Expect(IsLstm() ? input + 1 : input, shape)};
  }

  static CellState StateOf(const CellState& all, int64_t i) {
    return {Pick(all.h, 0, i), Pick(all.c, 0, i)};
  }

  Value Masked(const Value& x, int64_t layer) const {
    return layer == 0 || masks_.elements() == 0 ? x : x * Pick(masks_, 0, layer - 1);
  }

  std::vector<Value> Results(const Value& sequence, absl::Span<const CellState> states) const {
    const auto stacked = [&](Value CellState::* part) {
      std::vector<Value> parts;
      for (const CellState& state : states) parts.push_back(state.*part);
      return Outward(Stack(parts, 0));
    };
    return {Outward(sequence), stacked(&CellState::h),
            IsLstm() ? stacked(&CellState::c) : op_.builder().Zeros(dtype_, {})};
  }

  bool IsLstm() const { return network_.kind == CellKind::kLstm; }

  OpContext& op_;
  DType dtype_;
  bool time_major_;
  RecurrentNetwork network_;
  Value x_;
  Value live_;
  Value masks_;
  std::vector<RecurrentLayer> layers_;  // Each direction of each layer.
};

absl::Status Forward(OpContext& op, bool has_lengths) {
  BERTH_ASSIGN_OR_RETURN(NetworkRun run, NetworkRun::Of(op, has_lengths));
  const Shape shape = run.MaskShape();
  BERTH_RETURN_IF_ERROR(ValidateShape(shape));
  Value masks = op.builder().Zeros(op.input(0).dtype(), shape);
  if (masks.elements() > 0) {
    const float rate = op.Float("dropout");
    const Value chances = RandomTensor(NodeStream(op, masks.elements()),
                                       Random::Distribution::kUniform, DType::kFloat32, shape);
    masks = Select(chances < rate, masks, 1 / (1 - rate));
  }
  std::vector<Value> outputs = run.Forward(masks);
  outputs.push_back(Flatten(masks));
  outputs.resize(op.output_count(), op.builder().Zeros(DType::kInt8, {0}));
  return op.Return(std::move(outputs));
}

absl::Status Gradient(OpContext& op, bool has_lengths) {
  BERTH_ASSIGN_OR_RETURN(NetworkRun run, NetworkRun::Of(op, has_lengths));
  const int first = has_lengths ? 8 : 7;
  const Value masks = FloatInput(op, first + 3);
  run.Forward(masks.elements() == 0 ? masks : Reshape(masks, run.MaskShape()));
  return op.Return(run.Backward(first));
}

}  // namespace

void AddRecurrentNetworkOps(OpTable& ops) {
  for (const int version : {1, 2, 3}) {
    const std::string suffix = version == 1 ? "" : absl::StrCat("V", version);
    const bool has_lengths = version == 3;
    const auto forward = [has_lengths](OpContext& op) { return Forward(op, has_lengths); };
    const auto gradient = [has_lengths](OpContext& op) { return Gradient(op, has_lengths); };
    ops.Add("CudnnRNN" + suffix, has_lengths ? 5 : 4, forward)
        .Outputs(version == 1 ? "output output_h output_c reserve_space"
                              : "output output_h output_c reserve_space host_reserved")
        .Stateful();
    ops.Add("CudnnRNNBackprop" + suffix, 10 + version, gradient)
        .Outputs("input_backprop input_h_backprop input_c_backprop params_backprop");
  }
}

}  // namespace berth
