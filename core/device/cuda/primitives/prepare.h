#pragma once

// Each primitive as launches of our own kernels and of the libraries'.

#include <memory>

#include "core/device/cuda/driver/card.h"
#include "core/device/cuda/driver/stream.h"
#include "core/device/device.h"

namespace berth::cuda {

class Blas;
class Dnn;
class Fallbacks;
class FaultRecord;
class ModuleCache;

// What kernels are made from and run on. All of it outlives them.
struct Context {
  const Card& card;
  const Stream& stream;
  ModuleCache& modules;
  FaultRecord& faults;
  const Blas& blas;
  Dnn& dnn;
  Fallbacks& fallbacks;
};

using Prepared = absl::StatusOr<std::unique_ptr<Kernel>>;

// The second argument is the spec's primitive. These kernels find host inputs on the device too:
// see LaunchQueue.
Prepared Prepare(const Context& context, const Map& map, const KernelSpec& spec);
Prepared Prepare(const Context& context, const Reduce& reduce, const KernelSpec& spec);
Prepared Prepare(const Context& context, const MapRows& rows, const KernelSpec& spec);
Prepared Prepare(const Context& context, const Scan& scan, const KernelSpec& spec);
Prepared Prepare(const Context& context, const MatMul& matmul, const KernelSpec& spec);
Prepared Prepare(const Context& context, const Convolution& convolution, const KernelSpec& spec);
Prepared Prepare(const Context& context, const Pool& pool, const KernelSpec& spec);
Prepared Prepare(const Context& context, const Gather& gather, const KernelSpec& spec);
Prepared Prepare(const Context& context, const Scatter& scatter, const KernelSpec& spec);
Prepared Prepare(const Context& context, const Sort& sort, const KernelSpec& spec);
Prepared Prepare(const Context& context, const Compact& compact, const KernelSpec& spec);
Prepared Prepare(const Context& context, const Random& random, const KernelSpec& spec);
Prepared Prepare(const Context& context, const CheckRange& check, const KernelSpec& spec);

inline Prepared Prepare(const Context& context, const KernelSpec& spec) {
  return std::visit([&](const auto& primitive) { return Prepare(context, primitive, spec); },
                    spec.primitive);
}

}  // namespace berth::cuda
