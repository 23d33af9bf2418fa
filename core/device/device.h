#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/ir/primitive.h"
#include "core/memory/device_memory.h"

namespace berth {

// What a failed CheckRange reports.
struct Fault {
  int64_t tag = 0;  // From the launch.
  int64_t position = 0;
  int64_t value = 0;
};

struct LaunchArguments {
  // The address of the first element of each input, then of each output.
  void* const* operands = nullptr;

  // Kernel::workspace_bytes() of device memory, aligned to 256 bytes.
  void* workspace = nullptr;

  // Identifies this launch in a Fault.
  int64_t tag = 0;
};

// A primitive made ready for fixed layouts. It holds no address and no device memory of its own, so
// programs and sessions share it.
class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual int64_t workspace_bytes() const { return 0; }

  // Queues the work behind all earlier launches and copies. It may have finished on return.
  virtual absl::Status Launch(const LaunchArguments& arguments) = 0;
};

struct DeviceDescription {
  std::string type;  // "CPU" or "GPU", as TensorFlow spells them.
  std::string name;  // For people: "NVIDIA H100, compute capability 9.0".
};

// Work that a device has done in a slower way than it meant to.
struct Fallback {
  std::string ToString() const {
    return "the GPU is doing without " + facility + " (" + reason + "), first for " + first;
  }

  std::string facility;  // Such as "cudnn".
  std::string reason;    // One of a few fixed words, such as "no_plan".
  std::string first;     // What fell back first.
  int64_t count = 0;     // Of different operations, or batches of them.
};

// Something that runs primitives, in the order of their launches.
//
// Prepare, description and fallbacks may be called from any thread at any time. Everything else,
// kernels and memory included, is for one thread at a time, though not always the same one. An
// Unavailable error means that the device is lost until the process restarts.
class Device {
 public:
  virtual ~Device() = default;

  virtual DeviceDescription description() const = 0;

  virtual std::vector<Fallback> fallbacks() const { return {}; }

  virtual DeviceMemory& memory() = 0;

  // Callers cache kernels by Fingerprint(spec), but a new shape should still be cheap.
  // The kernel must not outlive the device.
  virtual absl::StatusOr<std::unique_ptr<Kernel>> Prepare(const KernelSpec& spec) = 0;

  // Waits for all queued work, then returns and clears the earliest fault since the last call.
  // While a fault is pending, launches of Map and Scatter write nothing. Nothing else writes to a
  // variable, so a step that has gone wrong changes none.
  virtual absl::StatusOr<std::optional<Fault>> Synchronize() = 0;
};

}  // namespace berth
