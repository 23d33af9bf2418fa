#include "core/ops/nn/nn_ops.h"

#include "core/ops/nn/families.h"

namespace berth {

void AddNnOps(OpTable& ops) {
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
