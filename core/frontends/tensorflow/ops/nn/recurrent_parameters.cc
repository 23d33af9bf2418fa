#include "core/frontends/tensorflow/ops/nn/recurrent_parameters.h"

#include <algorithm>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/nn/nn_ops.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

constexpr int64_t kMaxLayers = 64;
constexpr int64_t kMaxWidth = int64_t{1} << 20;

constexpr std::string_view kModes[] = {"rnn_relu", "rnn_tanh", "lstm", "gru"};  // By CellKind.

// The ops on parameters start with the number of layers, of units and of inputs.
absl::StatusOr<RecurrentNetwork> NetworkOfSizes(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const int64_t layers, op.KnownInteger(0));
  BERTH_ASSIGN_OR_RETURN(const int64_t units, op.KnownInteger(1));
  BERTH_ASSIGN_OR_RETURN(const int64_t inputs, op.KnownInteger(2));
  return RecurrentNetwork::Of(op, layers, false, units, inputs);
}

absl::Status ParametersSize(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const RecurrentNetwork network, NetworkOfSizes(op));
  return op.Return(op.builder().Integers(op.TypeAttribute("S"), {network.ParameterCount()}));
}

// The canonical form has a tensor for each gate of each matrix, and then of each bias.
absl::Status ToCanonical(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const RecurrentNetwork network, NetworkOfSizes(op));
  std::vector<Value> matrices;
  std::vector<Value> biases;
  const auto append = [&](std::vector<Value>& parts, const Value& all_gates) {
    for (int gate = 0; gate < GateCount(network.kind); ++gate) {
      parts.push_back(Narrow(all_gates, 0, gate * network.units, network.units));
    }
  };
  for (const LayerWeights& layer : network.Split(FloatInput(op, 3))) {
    append(matrices, layer.input);
    append(matrices, layer.recurrent);
    append(biases, layer.input_bias);
    append(biases, layer.recurrent_bias);
  }
  matrices.insert(matrices.end(), biases.begin(), biases.end());
  BERTH_REQUIRE(std::ssize(matrices) == op.output_count(),
                "Number of params mismatch: the network has ", biases.size(),
                " matrices and as many biases");
  return op.Return(std::move(matrices));
}

absl::Status FromCanonical(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const RecurrentNetwork network, NetworkOfSizes(op));
  std::vector<Value> parts = op.inputs(3);
  BERTH_REQUIRE(!parts.empty(), "there are no weights");
  std::ranges::transform(parts, parts.begin(), Flatten);
  const Value parameters = Concat(parts, 0);
  BERTH_REQUIRE(parameters.elements() == network.ParameterCount(), "the network has ",
                network.ParameterCount(), " parameters, but ", parameters.elements(), " are given");
  return op.Return(parameters);
}

}  // namespace

absl::StatusOr<RecurrentNetwork> RecurrentNetwork::Of(OpContext& op, int64_t layers,
                                                      bool counts_directions, int64_t units,
                                                      int64_t inputs) {
  const std::string mode = op.String("rnn_mode", "lstm");
  const auto* found = std::ranges::find(kModes, mode);
  BERTH_REQUIRE(found != std::end(kModes), "Invalid RNN mode: ", mode);
  const std::string input_mode = op.String("input_mode", "linear_input");
  if (op.Int("num_proj", 0) != 0 || input_mode == "skip_input" ||
      (input_mode == "auto_select" && inputs == units)) {
    return Unimplemented("only input_mode=linear_input without a projection is supported");
  }
  const int64_t directions = op.String("direction", "unidirectional") == "bidirectional" ? 2 : 1;
  if (counts_directions) layers /= directions;
  BERTH_REQUIRE(layers >= 1 && layers <= kMaxLayers && std::min(units, inputs) >= 1 &&
                    std::max(units, inputs) <= kMaxWidth,
                "a network may have 1 to ", kMaxLayers, " layers and 1 to ", kMaxWidth,
                " units and inputs, but has ", layers, ", ", units, " and ", inputs);
  return RecurrentNetwork{static_cast<CellKind>(found - kModes), directions, layers, units, inputs};
}

int64_t RecurrentNetwork::ParameterCount() const {
  const int64_t columns = inputs + (layers - 1) * directions * units + layers * (units + 2);
  return directions * GateCount(kind) * units * columns;
}

std::vector<LayerWeights> RecurrentNetwork::Split(const Value& parameters) const {
  if (parameters.elements() != ParameterCount()) {
    parameters.builder().Fail(InvalidArgument("Mismatched parameter size: the network has ",
                                              ParameterCount(), ", but is given ",
                                              parameters.Describe()));
  }
  const int64_t rows = GateCount(kind) * units;
  int64_t taken = 0;
  const auto take = [&, flat = Flatten(parameters)](const Shape& shape) {
    const int64_t count = NumElements(shape);
    return Reshape(Narrow(flat, 0, std::exchange(taken, taken + count), count), shape);
  };
  std::vector<LayerWeights> split(layers * directions);
  for (int64_t i = 0; i < std::ssize(split); ++i) {
    split[i].input = take({rows, i < directions ? inputs : directions * units});
    split[i].recurrent = take({rows, units});
  }
  for (LayerWeights& layer : split) {
    layer.input_bias = take({rows});
    layer.recurrent_bias = take({rows});
  }
  return split;
}

Value JoinParameters(absl::Span<const LayerWeights> layers) {
  std::vector<Value> parts;
  for (const LayerWeights& layer : layers) {
    parts.insert(parts.end(), {Flatten(layer.input), Flatten(layer.recurrent)});
  }
  for (const LayerWeights& layer : layers) {
    parts.insert(parts.end(), {layer.input_bias, layer.recurrent_bias});
  }
  return Concat(parts, 0);
}

void AddRecurrentParameterOps(OpTable& ops) {
  ops.Add("CudnnRNNParamsSize", 3, ParametersSize);
  ops.Add("CudnnRNNParamsToCanonical", 4, ToCanonical)
      .Outputs("weights*num_params biases*num_params");
  ops.Add("CudnnRNNParamsToCanonicalV2", 4, ToCanonical)
      .Outputs("weights*num_params_weights biases*num_params_biases");
  ops.Add("CudnnRNNCanonicalToParams", kVariadic, FromCanonical);
  ops.Add("CudnnRNNCanonicalToParamsV2", kVariadic, FromCanonical);
}

}  // namespace berth
