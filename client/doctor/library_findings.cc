#include "client/doctor/library_findings.h"

#include <dlfcn.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace berth {
namespace {

using enum Finding::Level;

// The releases that tools/env builds against.
std::string InstallCommand(int cuda_major) {
  const char* packages =
      cuda_major == 12
          ? "nvidia-cuda-runtime-cu12 nvidia-cuda-nvrtc-cu12 'nvidia-cudnn-cu12==9.10.*'"
          : "'nvidia-cuda-runtime==13.*' 'nvidia-cuda-nvrtc==13.*' 'nvidia-cublas==13.*' "
            "'nvidia-cudnn-cu13==9.*'";
  return absl::StrCat("python3 -m pip install --upgrade --target '",
                      absl::StrReplaceAll(OwnCudaPrefix(), {{"'", R"('\'')"}}), "' ", packages);
}

size_t AskCudnn(const CudaLibrary& cudnn, const char* question) {
  auto* function = reinterpret_cast<size_t (*)()>(dlsym(cudnn.handle, question));
  return function == nullptr ? 0 : function();
}

// Every cuDNN 9 has the same name, whichever CUDA and whichever cards it is for. Empty if it suits.
std::string CudnnFault(const CudaLibrary& cudnn, int cuda_major, int architecture) {
  // cuDNN aborts on any call if it cannot load this part.
  const std::string part = absl::StrReplaceAll(cudnn.path, {{cudnn.name, "libcudnn_graph.so.9"}});
  if (dlopen(part.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) {
    return absl::StrCat("is incomplete: ", dlerror());
  }
  if (const int built_for = AskCudnn(cudnn, "cudnnGetCudartVersion") / 1000;
      built_for != cuda_major) {
    return absl::StrCat("is for CUDA ", built_for, ", not ", cuda_major);
  }
  const size_t minor = AskCudnn(cudnn, "cudnnGetVersion") / 100 % 100;
  if (cuda_major == 12 && minor > 10 && architecture >= kPascal && architecture < kTuring) {
    return absl::StrCat("is cuDNN 9.", minor, ", and 9.10 is the last for this card");
  }
  return "";
}

}  // namespace

int CudaMajorOf(const CudaPlugin& plugin) {
  int major = 0;
  for (const CudaLibrary& library : plugin.libraries) {
    if (absl::SimpleAtoi(absl::StripPrefix(library.name, "libcudart.so."), &major)) return major;
  }
  return 0;
}

Findings LibraryFindings(const CudaPlugin& plugin, int architecture) {
  const int cuda_major = CudaMajorOf(plugin);
  Findings findings = {{kOk, "plug-in", plugin.path}};
  std::vector<std::string> missing;
  for (const CudaLibrary& library : plugin.libraries) {
    if (library.handle == nullptr) {
      missing.push_back(library.name);
      continue;
    }
    const std::string fault =
        library.name == "libcudnn.so.9" ? CudnnFault(library, cuda_major, architecture) : "";
    findings.push_back(fault.empty()
                           ? Finding{kOk, "library", library.path}
                           : Finding{kError, "library", absl::StrCat(library.path, " ", fault),
                                     "Run: " + InstallCommand(cuda_major)});
  }
  if (!missing.empty()) {
    findings.push_back(
        {kError, "library", "cannot find or load " + absl::StrJoin(missing, ", "),
         "Set CUDA_HOME to a toolkit or a Python environment that has them, or run: " +
             InstallCommand(cuda_major)});
  } else if (!plugin.handle.ok()) {
    findings.front() = {kError, "plug-in", std::string(plugin.handle.status().message()),
                        "Use the bin/ and lib/ of one archive or build, and unset "
                        "BERTH_CUDA_PLUGIN. If a symbol of NVIDIA's is missing, run: " +
                            InstallCommand(cuda_major)};
  }
  return findings;
}

}  // namespace berth
