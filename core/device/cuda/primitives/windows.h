#pragma once

#include "core/device/cuda/primitives/prepare.h"

namespace berth::cuda {

// A Convolution by our own kernels. They take every shape, but are far slower than cuDNN's.
Prepared PrepareDirectConvolution(const Context& context, const Convolution& convolution,
                                  const KernelSpec& spec);

}  // namespace berth::cuda
