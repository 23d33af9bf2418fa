#include "core/device/plugin_file.h"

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

absl::StatusOr<void*> Open(const std::string& path) {
  // Never closed: the CUDA libraries leave threads and exit handlers behind.
  if (void* plugin = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return plugin;
  return FailedPrecondition("cannot load the CUDA plug-in: ", dlerror());
}

absl::StatusOr<void*> OpenWithLibraries(const std::string& path,
                                        const std::vector<std::string>& names) {
  LoadCudaLibrariesBelow({{OwnCudaPrefix()}}, names);
  if (absl::StatusOr<void*> plugin = Open(path); plugin.ok()) return plugin;
  LoadCudaLibrariesOfSystem(names);
  LoadCudaLibrariesBelow(UsualCudaPrefixes(), names);
  return Open(path);
}

}  // namespace

std::string OwnCudaPrefix() {
  const std::string directory = BinaryDirectory();
  return absl::StrCat(directory.substr(0, directory.rfind('/')), "/cuda");
}

absl::StatusOr<CudaPlugin> LoadCudaPlugin() {
  CudaPlugin plugin;
  BERTH_ASSIGN_OR_RETURN(plugin.path, FindPlugin());
  const std::vector<std::string> names = CudaLibrariesOf(plugin.path);
  plugin.handle = OpenWithLibraries(plugin.path, names);
  for (const std::string& name : names) plugin.libraries.push_back(LocateCudaLibrary(name));
  return plugin;
}

}  // namespace berth
