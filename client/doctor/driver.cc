#include "client/doctor/driver.h"

#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <filesystem>
#include <fstream>

namespace berth {
namespace {

template <typename Function, typename... Arguments>
CUresult Call(void* library, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<Function*>(dlsym(library, name));
  return function == nullptr ? CUDA_ERROR_NOT_FOUND : function(arguments...);
}

#define BERTH_CALL_DRIVER(function, ...) Call<decltype(function)>(library, #function, __VA_ARGS__)

Driver::Card AskCard(void* library, int ordinal) {
  CUdevice device = 0;
  std::array<char, 256> name{};
  int major = 0;
  int minor = 0;
  size_t bytes = 0;
  BERTH_CALL_DRIVER(cuDeviceGet, &device, ordinal);
  BERTH_CALL_DRIVER(cuDeviceGetName, name.data(), name.size() - 1, device);
  BERTH_CALL_DRIVER(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                    device);
  BERTH_CALL_DRIVER(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                    device);
  BERTH_CALL_DRIVER(cuDeviceTotalMem_v2, &bytes, device);
  return {name.data(), major * 10 + minor, static_cast<int64_t>(bytes)};
}

std::string FirstWord(const std::filesystem::path& path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

}  // namespace

std::optional<Driver> AskDriver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return std::nullopt;
  Driver driver;
  int count = 0;
  driver.error = BERTH_CALL_DRIVER(cuInit, 0);
  BERTH_CALL_DRIVER(cuDriverGetVersion, &driver.cuda_version);
  if (driver.error == CUDA_SUCCESS) driver.error = BERTH_CALL_DRIVER(cuDeviceGetCount, &count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    driver.cards.push_back(AskCard(library, ordinal));
  }
  return driver;
}

bool HasNvidiaHardware() {
  constexpr std::string_view kNvidia = "0x10de";
  constexpr std::string_view kDisplayController = "0x03";
  std::error_code absent;
  for (const auto& device : std::filesystem::directory_iterator("/sys/bus/pci/devices", absent)) {
    if (FirstWord(device.path() / "vendor") == kNvidia &&
        FirstWord(device.path() / "class").starts_with(kDisplayController)) {
      return true;
    }
  }
  return false;
}

}  // namespace berth
