#include "client/cli/engine_flags.h"

#include <cstdlib>
#include <utility>

#include "core/base/status.h"
#include "server/open_device.h"

namespace berth {

void EngineFlags::DeclareDevice(Flags& flags) {
  flags.Add("--device", "auto|cpu|cuda[:N]", device, "auto takes the GPU, or else the CPU");
  flags.AddSwitch("--tf32", allow_tf32,
                  "Let a GPU round the float32 inputs of products and convolutions, for speed");
}

void EngineFlags::DeclareLimits(Flags& flags) {
  flags.AddSize("--memory-limit", options.memory_limit_bytes,
                "Device memory to use, such as 6GiB (default: what is free)");
  flags.AddSize("--host-memory-limit", options.host_memory_limit_bytes,
                "Room on the host for evicted buffers; 0 turns eviction off");
}

absl::StatusOr<std::unique_ptr<Engine>> EngineFlags::CreateEngine() const {
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Device> opened,
                         OpenDevice(device, {.allow_tf32 = allow_tf32, .log = options.log}));
  EngineOptions chosen = options;
  BERTH_ASSIGN_OR_RETURN(
      chosen.disabled_passes,
      ParsePasses(absl::NullSafeStringView(std::getenv("BERTH_DISABLE_PASSES"))));
  chosen.verifies_each_pass = std::getenv("BERTH_VERIFY_PASSES") != nullptr;
  return Engine::Create(std::move(opened), chosen);
}

}  // namespace berth
