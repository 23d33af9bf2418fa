#include "core/device/cuda/driver/virtual_memory.h"

#include <cuda.h>
#include <cudaTypedefs.h>

#include <algorithm>

#include "core/base/units.h"

namespace berth::cuda {
namespace {

constexpr int64_t kLeastPageBytes = 2 * kMiB;

int64_t HeadroomBytes(int64_t total_bytes) {
  return std::clamp(total_bytes / 32, 384 * kMiB, 2 * kGiB);
}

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

absl::Status CheckSupport(int ordinal) {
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

CUmemAllocationProp PageProperties(int ordinal) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = ordinal;
  return properties;
}

class VirtualMemory final : public DeviceMemory {
 public:
  VirtualMemory(const Stream& stream, const DriverCalls& driver, int64_t page_bytes,
                Transfers& transfers)
      : stream_(stream), driver_(driver), page_bytes_(page_bytes), transfers_(transfers) {}

  absl::StatusOr<Sizes> Capacity() const override { return CapacityWithout(1); }

  int64_t page_bytes() const override { return page_bytes_; }

  absl::StatusOr<std::byte*> Reserve(int64_t bytes) override {
    BERTH_RETURN_IF_ERROR(stream_.MakeCurrent());
    CUdeviceptr address = 0;
    BERTH_RETURN_IF_ERROR(
        CheckDriver(driver_.reserve(&address, bytes, page_bytes_, 0, 0), "reserve addresses"));
    return reinterpret_cast<std::byte*>(address);
  }

  void Release(std::byte* address, int64_t bytes) override {
    if (stream_.MakeCurrent().ok()) driver_.free(DevicePointer(address), bytes);
  }

  absl::Status Map(std::byte* address, int64_t bytes) override {
    BERTH_ASSIGN_OR_RETURN(const Sizes sizes, CapacityWithout(0.5));
    if (bytes > sizes.free_bytes) {
      return ResourceExhausted("the GPU has ", FormatBytes(sizes.free_bytes), " to spare, and ",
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
    BERTH_RETURN_IF_ERROR(transfers_.Finish());
    return UnmapPages(address, bytes);
  }

  absl::Status CopyToDevice(void* destination, const void* source, int64_t bytes) override {
    return transfers_.Upload(static_cast<std::byte*>(destination),
                             static_cast<const std::byte*>(source), bytes);
  }

  absl::Status CopyToHost(void* destination, const void* source, int64_t bytes) override {
    return transfers_.Download(static_cast<std::byte*>(destination),
                               static_cast<const std::byte*>(source), bytes);
  }

  absl::Status CopyOnDevice(void* destination, const void* source, int64_t bytes) override {
    return transfers_.Copy(static_cast<std::byte*>(destination),
                           static_cast<const std::byte*>(source), bytes);
  }

  absl::Status Zero(void* destination, int64_t bytes) override {
    return transfers_.Zero(static_cast<std::byte*>(destination), bytes);
  }

 private:
  absl::StatusOr<Sizes> CapacityWithout(double share_of_headroom) const {
    BERTH_RETURN_IF_ERROR(stream_.MakeCurrent());
    size_t free = 0;
    size_t total = 0;
    BERTH_RETURN_IF_ERROR(Check(cudaMemGetInfo(&free, &total), "measure the GPU's memory"));
    const auto total_bytes = static_cast<int64_t>(total);
    const auto free_bytes =
        static_cast<int64_t>(free - share_of_headroom * HeadroomBytes(total_bytes));
    return Sizes{.total_bytes = total_bytes, .free_bytes = std::max<int64_t>(free_bytes, 0)};
  }

  absl::Status MapPage(std::byte* address) {
    const CUmemAllocationProp properties = PageProperties(stream_.ordinal());
    CUmemGenericAllocationHandle page = 0;
    BERTH_RETURN_IF_ERROR(
        CheckDriver(driver_.create(&page, page_bytes_, &properties, 0), "allocate memory"));
    const CUresult result = driver_.map(DevicePointer(address), page_bytes_, 0, page, 0);
    driver_.release(page);  // The mapping keeps the memory until it is unmapped.
    return CheckDriver(result, "map memory");
  }

  absl::Status AllowAccess(std::byte* address, int64_t bytes) {
    if (bytes == 0) return absl::OkStatus();
    const CUmemAccessDesc access = {PageProperties(stream_.ordinal()).location,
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

  const Stream& stream_;
  const DriverCalls driver_;
  const int64_t page_bytes_;
  Transfers& transfers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<DeviceMemory>> CreateVirtualMemory(const Stream& stream,
                                                                  Transfers& transfers) {
  BERTH_RETURN_IF_ERROR(stream.MakeCurrent());
  BERTH_RETURN_IF_ERROR(CheckSupport(stream.ordinal()));
  BERTH_ASSIGN_OR_RETURN(const DriverCalls driver, FindDriverCalls());
  const CUmemAllocationProp properties = PageProperties(stream.ordinal());
  size_t granularity = 0;
  BERTH_RETURN_IF_ERROR(
      CheckDriver(driver.granularity(&granularity, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
                  "find the size of a page"));
  return std::make_unique<VirtualMemory>(
      stream, driver, std::max(static_cast<int64_t>(granularity), kLeastPageBytes), transfers);
}

}  // namespace berth::cuda
