#include <cuda.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "client/doctor/driver.h"
#include "client/doctor/findings.h"
#include "client/doctor/library_findings.h"
#include "core/base/units.h"
#include "core/device/cuda/jit/disk_cache.h"

namespace berth {
namespace {

using enum Finding::Level;

constexpr char kOlderBuild[] = "the archive that `tools/package --cuda 12` makes";

Finding NoCardFinding() {
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    return {
        kError, "driver",
        absl::StrCat("sees no card, and CUDA_VISIBLE_DEVICES is \"", visible, "\""),
        "Unset it, or list cards that `nvidia-smi -L` shows. Under Slurm, ask for --gres=gpu:1."};
  }
  return {kError, "driver", "sees no card",
          "Check `nvidia-smi -L`, and that this user may open /dev/nvidia0. Under Slurm, ask for "
          "--gres=gpu:1."};
}

const char* FixForStart(int error) {
  switch (error) {
    case CUDA_ERROR_STUB_LIBRARY:
      return "This libcuda.so.1 is a toolkit's stub: take its directory off LD_LIBRARY_PATH.";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      return "The library and the kernel module differ, as they do after an upgrade: reboot.";
    case CUDA_ERROR_SYSTEM_NOT_READY:
      return "Run: sudo systemctl start nvidia-fabricmanager";
    default:
      return "If `nvidia-smi` works, run `sudo nvidia-modprobe -u -c 0`. If not, see `dmesg`.";
  }
}

Finding DriverFinding(const std::optional<Driver>& driver, int cuda_major) {
  if (!driver) {
    return {kError, "driver", "there is no NVIDIA driver (libcuda.so.1)",
            "For a GPU, install NVIDIA's driver 580 or later. A container needs `--gpus all`."};
  }
  if (driver->error == CUDA_ERROR_NO_DEVICE) return NoCardFinding();
  if (driver->error != CUDA_SUCCESS) {
    return {kError, "driver", absl::StrCat("does not start: CUDA error ", driver->error),
            FixForStart(driver->error)};
  }
  if (driver->cards.empty()) return NoCardFinding();
  const int major = driver->cuda_version / 1000;
  const std::string text =
      absl::StrCat("supports CUDA ", major, ".", driver->cuda_version % 1000 / 10);
  if (major >= cuda_major) return {kOk, "driver", text};
  return {kError, "driver", absl::StrCat(text, ", and this build needs ", cuda_major),
          absl::StrCat("Install NVIDIA's driver 580",
                       major == 12 ? absl::StrCat(" or later, or use ", kOlderBuild) : "", ".")};
}

// A card that the server would not use is at most a warning.
Finding CardFinding(const Driver::Card& card, int ordinal, bool chosen, int cuda_major) {
  const std::string text = absl::StrCat(
      "cuda:", ordinal, " is ", card.name, ", compute capability ", card.architecture / 10, ".",
      card.architecture % 10, ", with ", FormatBytes(card.memory_bytes));
  if (card.architecture >= (cuda_major >= 13 ? kTuring : kPascal)) return {kOk, "card", text};
  return {chosen ? kError : kWarning, "card", text + ": too old for this build",
          card.architecture >= kPascal
              ? absl::StrCat("Use ", kOlderBuild, ".")
              : "No build runs on it: use a card of compute capability 6.0 or later."};
}

Finding KernelCacheFinding() {
  const std::string directory = cuda::DiskCache::DefaultDirectory("kernels");
  const cuda::DiskCache cache(directory);
  cache.Put("berth doctor", "");
  if (cache.Get("berth doctor")) return {kOk, "kernel cache", directory};
  return {kWarning, "kernel cache",
          absl::StrCat(directory.empty() ? "there is no HOME" : "cannot use " + directory,
                       ", so each start compiles all kernels again"),
          "Set BERTH_CACHE to a directory that only this user can write to."};
}

}  // namespace

GpuReport GpuFindings(int ordinal) {
  const std::optional<Driver> driver = AskDriver();
  const std::vector<Driver::Card> cards = driver.value_or(Driver()).cards;
  const absl::StatusOr<CudaPlugin> plugin = LoadCudaPlugin();
  const int cuda_major = plugin.ok() ? CudaMajorOf(*plugin) : 0;

  Findings findings = {DriverFinding(driver, cuda_major)};
  for (int i = 0; i < std::ssize(cards); ++i) {
    findings.push_back(CardFinding(cards[i], i, i == ordinal, cuda_major));
  }
  const bool exists = ordinal < std::ssize(cards);
  if (!exists && !cards.empty()) {
    findings.push_back({kError, "card", absl::StrCat("there is no cuda:", ordinal),
                        "Choose one of those above. CUDA_VISIBLE_DEVICES may hide others."});
  }
  if (plugin.ok()) {
    std::ranges::move(LibraryFindings(*plugin, exists ? cards[ordinal].architecture : 0),
                      std::back_inserter(findings));
  } else {
    findings.push_back({kError, "plug-in", std::string(plugin.status().message()),
                        "Keep bin/ and lib/ together, and link to bin/berth instead of copying it. "
                        "BERTH_CUDA_PLUGIN, if set, must name the file."});
  }
  if (exists) findings.push_back(KernelCacheFinding());
  return {.has_card = !cards.empty() || HasNvidiaHardware(), .findings = std::move(findings)};
}

}  // namespace berth
