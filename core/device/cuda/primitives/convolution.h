#pragma once

#include <optional>

#include "core/device/cuda/driver/dnn.h"

namespace berth::cuda {

// What cuDNN is asked for, or nothing if the convolution does not suit it.
std::optional<ConvolutionProblem> ProblemOf(const Convolution& convolution, const KernelSpec& spec);

}  // namespace berth::cuda
