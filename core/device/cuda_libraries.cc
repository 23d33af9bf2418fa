#include "core/device/cuda_libraries.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/device/needed_libraries.h"

namespace berth {
namespace {

// Below a toolkit, a conda environment, `pip install --target` and a Python installation.
constexpr std::string_view kLibraryDirectories[] = {"lib64", "lib", "nvidia/*/lib",
                                                    "lib*/python3*/*-packages/nvidia/*/lib"};

// The files that match `pattern` after the literal `prefix`, the highest version first.
std::vector<std::string> Matching(std::string_view prefix, std::string_view pattern) {
  const std::string escaped =
      absl::StrReplaceAll(prefix, {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}});
  glob_t found{};
  glob(absl::StrCat(escaped, pattern).c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::ranges::reverse(paths);
  return paths;
}

// The path of each of `names` that is below `prefix`.
std::map<std::string, std::string> FindBelow(const std::string& prefix,
                                             std::span<const std::string> names) {
  std::map<std::string, std::string> paths;
  for (const std::string_view directory : kLibraryDirectories) {
    for (const std::string& name : names) {
      for (const std::string& path : Matching(prefix, absl::StrCat("/", directory, "/", name))) {
        paths.try_emplace(name, path);
      }
    }
  }
  return paths;
}

// Never closed: the CUDA libraries leave threads and exit handlers behind.
void Load(const std::string& file) { dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL); }

// NVRTC opens this second library by name, and pip's build does not look beside itself.
void LoadNvrtcBuiltins(std::string_view path) {
  const size_t name = path.rfind("/libnvrtc.so.");
  if (name == std::string_view::npos) return;
  const std::string_view major = path.substr(path.rfind('.'));
  for (const std::string& builtins :
       Matching(path.substr(0, name), absl::StrCat("/libnvrtc-builtins.so", major, ".*"))) {
    Load(builtins);
  }
}

}  // namespace

std::vector<std::string> CudaLibrariesOf(const std::string& path) {
  std::vector<std::string> names = NeededLibraries(path);
  std::erase_if(names, [](std::string_view name) {
    return !name.starts_with("libcu") && !name.starts_with("libnv");
  });
  return names;
}

std::vector<std::string> UsualCudaPrefixes() {
  std::vector<std::string> prefixes;
  for (const auto& [variable, below] : {std::pair{"CUDA_HOME", ""},
                                        {"CUDA_PATH", ""},
                                        {"VIRTUAL_ENV", ""},
                                        {"CONDA_PREFIX", ""},
                                        {"HOME", "/.local"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') prefixes.push_back(absl::StrCat(value, below));
  }
  for (const char* pattern : {"/usr/local/cuda*", "/opt/cuda*", "/usr/local", "/opt/conda"}) {
    std::ranges::move(Matching("", pattern), std::back_inserter(prefixes));
  }
  return prefixes;
}

void LoadCudaLibrariesBelow(std::span<const std::string> prefixes,
                            std::span<const std::string> names) {
  std::multimap<size_t, std::map<std::string, std::string>, std::greater<>> by_count;
  for (const std::string& prefix : prefixes) {
    const std::map<std::string, std::string> paths = FindBelow(prefix, names);
    by_count.emplace(paths.size(), paths);
  }
  for (const auto& [count, paths] : by_count) {
    for (const auto& [name, path] : paths) {
      if (LocateCudaLibrary(name).handle != nullptr) continue;
      LoadNvrtcBuiltins(path);
      Load(path);
    }
  }
}

void LoadCudaLibrariesOfSystem(std::span<const std::string> names) {
  for (const std::string& name : names) Load(name);
}

CudaLibrary LocateCudaLibrary(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  link_map* loaded = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0) {
    return {.name = name};
  }
  return {.name = name, .path = loaded->l_name, .handle = handle};
}

}  // namespace berth
