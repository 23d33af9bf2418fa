#include "core/device/plugin.h"

#include <dlfcn.h>

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/device/plugin_file.h"

namespace berth {

absl::StatusOr<std::unique_ptr<Device>> LoadCudaDevice(const CudaOptions& options) {
  BERTH_ASSIGN_OR_RETURN(const CudaPlugin plugin, LoadCudaPlugin());
  std::vector<std::string> missing;
  for (const CudaLibrary& library : plugin.libraries) {
    if (library.handle == nullptr) missing.push_back(library.name);
  }
  if (!missing.empty()) {
    return FailedPrecondition("the CUDA plug-in lacks ", absl::StrJoin(missing, ", "),
                              "; `berth doctor` says what to install");
  }
  BERTH_RETURN_IF_ERROR(plugin.handle.status());
  auto* open = reinterpret_cast<decltype(&BerthOpenCudaDevice)>(
      dlsym(*plugin.handle, "BerthOpenCudaDevice"));
  if (open == nullptr) return FailedPrecondition(plugin.path, " is not Berth's CUDA plug-in");
  absl::StatusOr<std::unique_ptr<Device>> device;
  open(options, device);
  return device;
}

}  // namespace berth
