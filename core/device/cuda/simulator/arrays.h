#pragma once

// The operands of the simulated libraries, which compute in double on dense copies.

#include <optional>
#include <vector>

#include "core/device/cuda/simulator/address_space.h"
#include "core/tensor/layout.h"

namespace berth::cuda::simulator {

// A strided array in device memory. No stride is negative.
struct DeviceArray {
  const void* address = nullptr;
  Layout layout;

  // The elements in row-major order, or nothing if some are not mapped. `tf32` keeps only 10 bits
  // of their mantissas.
  std::optional<std::vector<double>> Read(const AddressSpace& memory, bool tf32 = false) const;

  // Returns whether all elements are mapped.
  bool Write(const AddressSpace& memory, const std::vector<double>& values) const;

  bool IsAlignedTo(int64_t bytes) const;
};

// Overwrites a library's workspace. Returns whether it is aligned and mapped.
bool UseWorkspace(const AddressSpace& memory, const void* address, int64_t bytes);

}  // namespace berth::cuda::simulator
