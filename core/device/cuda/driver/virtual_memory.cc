#include "core/device/cuda/driver/virtual_memory.h"

#include <cuda.h>
#include <cudaTypedefs.h>

#include <algorithm>

#include "core/base/units.h"

namespace berth::cuda {
namespace {

// The driver's codes are a subset of the runtime's.
absl::Status CheckDriver(CUresult result, std::string_view action) {
  return Check(static_cast<cudaError_t>(result), action);
}

CUdeviceptr DevicePointer(const std::byte* address) {
  return reinterpret_cast<CUdeviceptr>(address);
}

// Looked up through the runtime, so that the plug-in loads where there is no libcuda.
struct DriverCalls {
  PFN_cuMemGetAllocationGranularity_v10020 granularity = nullptr;
  PFN_cuMemAddressReserve_v10020 reserve = nullptr;
  PFN_cuMemAddressFree_v10020 free = nullptr;
  PFN_cuMemCreate_v10020 create = nullptr;
  PFN_cuMemRelease_v10020 release = nullptr;
  PFN_cuMemMap_v10020 map = nullptr;
  PFN_cuMemUnmap_v10020 unmap = nullptr;
  PFN_cuMemSetAccess_v10020 set_access = nullptr;
};

template <typename Function>
absl::Status Find(const char* name, Function& function) {
  constexpr unsigned kVersion = 12000;
  void* address = nullptr;
  BERTH_RETURN_IF_ERROR(
      Check(cudaGetDriverEntryPointByVersion(name, &address, kVersion, cudaEnableDefault, nullptr),
            "look into the driver"));
  if (address == nullptr)
    return FailedPrecondition("the NVIDIA driver is too old: it lacks ", name);
  function = reinterpret_cast<Function>(address);
  return absl::OkStatus();
}

absl::StatusOr<DriverCalls> FindDriverCalls() {
  DriverCalls calls;
  BERTH_RETURN_IF_ERROR(Find("cuMemGetAllocationGranularity", calls.granularity));
  BERTH_RETURN_IF_ERROR(Find("cuMemAddressReserve", calls.reserve));
  BERTH_RETURN_IF_ERROR(Find("cuMemAddressFree", calls.free));
  BERTH_RETURN_IF_ERROR(Find("cuMemCreate", calls.create));
  BERTH_RETURN_IF_ERROR(Find("cuMemRelease", calls.release));
  BERTH_RETURN_IF_ERROR(Find("cuMemMap", calls.map));
  BERTH_RETURN_IF_ERROR(Find("cuMemUnmap", calls.unmap));
  BERTH_RETURN_IF_ERROR(Find("cuMemSetAccess", calls.set_access));
  return calls;
}

CUmemAllocationProp PageProperties(int ordinal) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = ordinal;
  return properties;
}

class VirtualMemory final : public CardMemory {
 public:
  VirtualMemory(Parts parts, const DriverCalls& driver, int64_t granularity)
      : CardMemory(std::move(parts)),
        driver_(driver),
        page_bytes_(std::max(granularity, kLeastPageBytes)) {}

  int64_t page_bytes() const override { return page_bytes_; }

  absl::StatusOr<std::byte*> Reserve(int64_t bytes) override {
    BERTH_RETURN_IF_ERROR(stream().MakeCurrent());
    CUdeviceptr address = 0;
    BERTH_RETURN_IF_ERROR(
        CheckDriver(driver_.reserve(&address, bytes, page_bytes_, 0, 0), "reserve addresses"));
    return reinterpret_cast<std::byte*>(address);
  }

  void Release(std::byte* address, int64_t bytes) override {
    if (stream().MakeCurrent().ok()) driver_.free(DevicePointer(address), bytes);
  }

  absl::Status Map(std::byte* address, int64_t bytes) override {
    BERTH_ASSIGN_OR_RETURN(const int64_t spare, SpareBytes());
    if (bytes > spare) {
      return ResourceExhausted("the GPU has ", FormatBytes(spare), " to spare, and ",
                               FormatBytes(bytes), " more are needed");
    }
    absl::Status status;
    int64_t mapped = 0;
    while (mapped < bytes && (status = MapPage(address + mapped)).ok()) mapped += page_bytes_;
    if (status.ok()) status = AllowAccess(address, bytes);
    if (!status.ok()) UnmapPages(address, mapped).IgnoreError();
    return status;
  }

  absl::Status Unmap(std::byte* address, int64_t bytes) override {
    BERTH_RETURN_IF_ERROR(Finish());
    return UnmapPages(address, bytes);
  }

 private:
  absl::Status MapPage(std::byte* address) {
    const CUmemAllocationProp properties = PageProperties(stream().ordinal());
    CUmemGenericAllocationHandle page = 0;
    BERTH_RETURN_IF_ERROR(
        CheckDriver(driver_.create(&page, page_bytes_, &properties, 0), "allocate memory"));
    const CUresult result = driver_.map(DevicePointer(address), page_bytes_, 0, page, 0);
    driver_.release(page);  // The mapping keeps the memory until it is unmapped.
    return CheckDriver(result, "map memory");
  }

  absl::Status AllowAccess(std::byte* address, int64_t bytes) {
    if (bytes == 0) return absl::OkStatus();
    const CUmemAccessDesc access = {PageProperties(stream().ordinal()).location,
                                    CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return CheckDriver(driver_.set_access(DevicePointer(address), bytes, &access, 1), "map memory");
  }

  absl::Status UnmapPages(std::byte* address, int64_t bytes) {
    for (int64_t offset = 0; offset < bytes; offset += page_bytes_) {
      BERTH_RETURN_IF_ERROR(
          CheckDriver(driver_.unmap(DevicePointer(address + offset), page_bytes_), "unmap memory"));
    }
    return absl::OkStatus();
  }

  const DriverCalls driver_;
  const int64_t page_bytes_;
};

}  // namespace

absl::Status CheckVirtualMemory(const Stream& stream) {
  BERTH_RETURN_IF_ERROR(stream.MakeCurrent());
  const int ordinal = stream.ordinal();
  PFN_cuDeviceGet_v2000 get_device = nullptr;
  PFN_cuDeviceGetAttribute_v2000 get_attribute = nullptr;
  BERTH_RETURN_IF_ERROR(Find("cuDeviceGet", get_device));
  BERTH_RETURN_IF_ERROR(Find("cuDeviceGetAttribute", get_attribute));
  CUdevice device = 0;
  int supported = 0;
  BERTH_RETURN_IF_ERROR(CheckDriver(get_device(&device, ordinal), "describe the GPU"));
  BERTH_RETURN_IF_ERROR(CheckDriver(
      get_attribute(&supported, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, device),
      "describe the GPU"));
  if (supported != 0) return absl::OkStatus();
  return FailedPrecondition("GPU ", ordinal, " does not offer CUDA's virtual memory management");
}

absl::StatusOr<std::unique_ptr<DeviceMemory>> CreateVirtualMemory(CardMemory::Parts parts) {
  BERTH_ASSIGN_OR_RETURN(const DriverCalls driver, FindDriverCalls());
  const CUmemAllocationProp properties = PageProperties(parts.stream.ordinal());
  size_t granularity = 0;
  BERTH_RETURN_IF_ERROR(
      CheckDriver(driver.granularity(&granularity, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
                  "find the size of a page"));
  return std::make_unique<VirtualMemory>(std::move(parts), driver,
                                         static_cast<int64_t>(granularity));
}

}  // namespace berth::cuda
