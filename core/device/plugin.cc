#include "core/device/plugin.h"

#include <dlfcn.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/base/status.h"

namespace berth {
namespace {

constexpr std::string_view kPluginName = "libberth_cuda.so";

std::string BinaryDirectory() {
  std::string path(PATH_MAX, '\0');
  const ssize_t length = readlink("/proc/self/exe", path.data(), path.size());
  if (length <= 0) return ".";
  path.resize(path.rfind('/', length - 1));
  return path;
}

std::vector<std::string> PluginCandidates() {
  if (const char* path = std::getenv("BERTH_CUDA_PLUGIN"); path != nullptr && *path != '\0') {
    // dlopen would look for a bare name among the system's libraries.
    return {absl::StrCat(*path == '/' ? "" : "./", path)};
  }
  const std::string directory = BinaryDirectory();
  std::vector<std::string> candidates = {absl::StrCat(directory, "/", kPluginName),
                                         absl::StrCat(directory, "/../lib/", kPluginName)};
  const size_t bazel_bin = directory.find("/bin/", directory.rfind("/bazel-out/"));
  if (bazel_bin != std::string::npos) {
    candidates.push_back(
        absl::StrCat(directory.substr(0, bazel_bin), "/bin/core/device/cuda/", kPluginName));
  }
  return candidates;
}

absl::StatusOr<std::string> FindPlugin() {
  const std::vector<std::string> candidates = PluginCandidates();
  for (const std::string& path : candidates) {
    if (access(path.c_str(), F_OK) == 0) return path;
  }
  return NotFound("there is no CUDA plug-in at ", absl::StrJoin(candidates, " or "));
}

absl::Status LoadFailure(const std::string& path, std::string_view reason) {
  const std::string_view library = reason.substr(0, reason.find(": cannot open shared object"));
  if (library != reason && library != path) {
    return FailedPrecondition("the CUDA plug-in needs ", library,
                              ", which is not installed or not on LD_LIBRARY_PATH");
  }
  return FailedPrecondition("cannot load the CUDA plug-in: ", reason);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> LoadCudaDevice(const CudaOptions& options) {
  BERTH_ASSIGN_OR_RETURN(const std::string path, FindPlugin());
  // Never closed: the CUDA libraries leave threads and exit handlers behind.
  void* plugin = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (plugin == nullptr) return LoadFailure(path, dlerror());
  auto* open =
      reinterpret_cast<decltype(&BerthOpenCudaDevice)>(dlsym(plugin, "BerthOpenCudaDevice"));
  if (open == nullptr) return FailedPrecondition(path, " is not Berth's CUDA plug-in");
  absl::StatusOr<std::unique_ptr<Device>> device;
  open(options, device);
  return device;
}

}  // namespace berth
