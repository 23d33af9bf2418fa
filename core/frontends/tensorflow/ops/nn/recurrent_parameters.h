#pragma once

#include <vector>

#include "core/frontends/tensorflow/ops/nn/recurrent_layer.h"
#include "core/frontends/tensorflow/ops/op_context.h"

namespace berth {

// The sizes of the network of a CudnnRNN op, and the layout of the vector of its parameters: the
// input and the recurrent matrix of each direction of each layer, then their biases in that order.
struct RecurrentNetwork {
  CellKind kind = CellKind::kLstm;
  int64_t directions = 1;
  int64_t layers = 1;
  int64_t units = 1;
  int64_t inputs = 1;

  // Checks the sizes, and takes the rest from the node's attributes. `layers` counts each direction
  // apart if `counts_directions`.
  static absl::StatusOr<RecurrentNetwork> Of(OpContext& op, int64_t layers, bool counts_directions,
                                             int64_t units, int64_t inputs);

  int64_t ParameterCount() const;

  // Views of the parameters, for each direction of each layer.
  std::vector<LayerWeights> Split(const Value& parameters) const;
};

// The opposite of Split. REQUIRES: at least one layer.
Value JoinParameters(absl::Span<const LayerWeights> layers);

}  // namespace berth
