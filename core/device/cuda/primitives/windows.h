#pragma once

// What Pool and the convolution by patches share: the host's half of kernels/window.cuh.

#include <memory>
#include <string_view>

#include "core/device/cuda/jit/module_cache.h"
#include "core/device/cuda/kernels/parameters.h"
#include "core/device/cuda/primitives/prepare.h"

namespace berth::cuda {

WindowParameters ParametersOf(const Window& window, const Shape& x, const Shape& y);

// Whether int can hold every coordinate and tap, and every offset into the spec's operands.
bool WindowsFitInt(const WindowParameters& parameters, const KernelSpec& spec);

std::shared_ptr<Module> WindowModule(const Context& context, std::string_view file, DType dtype,
                                     bool fits_int);

// A Convolution as matrix products with copied patches. It takes every shape that cuDNN does not.
Prepared PrepareByPatches(const Context& context, const Convolution& convolution,
                          const KernelSpec& spec);

}  // namespace berth::cuda
