#include "core/device/conformance/device_block.h"

#include "core/base/status.h"

namespace berth::conformance {

absl::Status WithDeviceBlock(DeviceMemory& memory, int64_t bytes,
                             absl::FunctionRef<absl::Status(std::byte*)> use) {
  bytes = (bytes + memory.page_bytes() - 1) / memory.page_bytes() * memory.page_bytes();
  BERTH_ASSIGN_OR_RETURN(std::byte* const block, memory.Reserve(bytes));
  absl::Status status = memory.Map(block, bytes);
  if (status.ok()) {
    status = use(block);
    status.Update(memory.Unmap(block, bytes));
  }
  memory.Release(block, bytes);
  return status;
}

}  // namespace berth::conformance
