#pragma once

#include <memory>

#include "core/device/cpu/context.h"

// The kernel of each primitive.
namespace berth::cpu {

using KernelPtr = std::unique_ptr<Kernel>;

KernelPtr MakeKernel(const Map& map, const KernelSpec& spec, Context& context);
KernelPtr MakeKernel(const Reduce& reduce, const KernelSpec& spec, Context& context);
KernelPtr MakeKernel(const MapRows& rows, const KernelSpec& spec, Context& context);
KernelPtr MakeKernel(const Scan& scan, const KernelSpec& spec, Context& context);
KernelPtr MakeKernel(const MatMul& matmul, const KernelSpec& spec, Context& context);
KernelPtr MakeKernel(const Convolution& convolution, const KernelSpec& spec, Context& context);
KernelPtr MakeKernel(const Pool& pool, const KernelSpec& spec, Context& context);
KernelPtr MakeKernel(const Gather& gather, const KernelSpec& spec, Context& context);
KernelPtr MakeKernel(const Scatter& scatter, const KernelSpec& spec, Context& context);
KernelPtr MakeKernel(const Sort& sort, const KernelSpec& spec, Context& context);
KernelPtr MakeKernel(const Compact& compact, const KernelSpec& spec, Context& context);
KernelPtr MakeKernel(const Random& random, const KernelSpec& spec, Context& context);
KernelPtr MakeKernel(const CheckRange& range, const KernelSpec& spec, Context& context);

// The ways to a Convolution. These two are null unless they apply and pay, in float32.
KernelPtr MakeDepthwiseKernel(const Convolution& convolution, const KernelSpec& spec,
                              Context& context);
KernelPtr MakeWinogradKernel(const Convolution& convolution, const KernelSpec& spec,
                             Context& context);

KernelPtr MakeFilterGradientKernel(const Convolution& convolution, const KernelSpec& spec,
                                   Context& context);

// Null if oneDNN has no fast code for the convolution.
KernelPtr MakeOneDnnKernel(const Convolution& convolution, const KernelSpec& spec,
                           Context& context);

}  // namespace berth::cpu
