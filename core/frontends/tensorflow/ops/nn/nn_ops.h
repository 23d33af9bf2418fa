#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Each is in the file of its name.
void AddActivationOps(OpTable& ops);
void AddChannelOps(OpTable& ops);
void AddConvolutionOps(OpTable& ops);
void AddCtcOps(OpTable& ops);
void AddDilationOps(OpTable& ops);
void AddFractionalPoolingOps(OpTable& ops);
void AddGatherTreeOps(OpTable& ops);
void AddGruOps(OpTable& ops);
void AddLossOps(OpTable& ops);
void AddLstmOps(OpTable& ops);
void AddNormalizationOps(OpTable& ops);
void AddPoolingOps(OpTable& ops);
void AddRecurrentNetworkOps(OpTable& ops);
void AddRecurrentParameterOps(OpTable& ops);

// The layers and losses of neural networks.
inline void AddNnOps(OpTable& ops) {
  AddActivationOps(ops);
  AddChannelOps(ops);
  AddConvolutionOps(ops);
  AddCtcOps(ops);
  AddDilationOps(ops);
  AddFractionalPoolingOps(ops);
  AddGatherTreeOps(ops);
  AddGruOps(ops);
  AddLossOps(ops);
  AddLstmOps(ops);
  AddNormalizationOps(ops);
  AddPoolingOps(ops);
  AddRecurrentNetworkOps(ops);
  AddRecurrentParameterOps(ops);
}

}  // namespace berth
