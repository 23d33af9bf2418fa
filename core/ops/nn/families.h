#pragma once

#include "core/ops/op_table.h"

// The parts of AddNnOps, one a source file.

namespace berth {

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

}  // namespace berth
