#pragma once

// What every kernel starts from.
//
// Kernels are compiled at run time, with every function a device function by default. A file that
// defines kernels opens with the names that the host must declare before it: see jit/source.h.

#include "core/device/cuda/kernels/parameters.h"
#include "core/ir/kernel_math/scalar_math.h"

#define BERTH_KERNEL extern "C" __global__ void __launch_bounds__(kMaxBlockThreads)

namespace berth::cuda {

// Grids and blocks have one axis.
inline Int64 ThreadInGrid() { return static_cast<Int64>(blockIdx.x) * blockDim.x + threadIdx.x; }

template <typename T>
inline T CeilDiv(T x, T y) {
  return (x + y - 1) / y;
}

// Removes the last digit, in base `base`, from `number` and returns it.
template <typename T>
inline T PopDigit(T& number, Int64 base) {
  const T quotient = number / static_cast<T>(base);
  const T digit = number - quotient * static_cast<T>(base);
  number = quotient;
  return digit;
}

// The flag is null if no check has been launched since the last synchronization.
inline bool FaultIsPending(const int* flag) { return flag != nullptr && *flag != 0; }

}  // namespace berth::cuda
