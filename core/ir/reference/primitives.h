#pragma once

#include "core/ir/primitive.h"

// The reference implementation of each primitive, for RunReference to choose from.
namespace berth::reference {

void Run(const Map& map, const KernelSpec& spec, void* const* operands);
void Run(const Reduce& reduce, const KernelSpec& spec, void* const* operands);
void Run(const MapRows& rows, const KernelSpec& spec, void* const* operands);
void Run(const Scan& scan, const KernelSpec& spec, void* const* operands);
void Run(const MatMul& matmul, const KernelSpec& spec, void* const* operands);
void Run(const Convolution& convolution, const KernelSpec& spec, void* const* operands);
void Run(const Pool& pool, const KernelSpec& spec, void* const* operands);
void Run(const Gather& gather, const KernelSpec& spec, void* const* operands);
void Run(const Scatter& scatter, const KernelSpec& spec, void* const* operands);
void Run(const Sort& sort, const KernelSpec& spec, void* const* operands);
void Run(const Compact& compact, const KernelSpec& spec, void* const* operands);
void Run(const Random& random, const KernelSpec& spec, void* const* operands);

}  // namespace berth::reference
