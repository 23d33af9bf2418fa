// The calls that allocate device memory, most of which belong to the driver.

#include <cuda.h>

#include <string_view>
#include <utility>

#include "core/device/cuda/simulator/machine.h"

namespace berth::cuda::simulator {
namespace {

constexpr int64_t kPageBytes = AddressSpace::kPageBytes;

std::byte* Address(CUdeviceptr pointer) { return reinterpret_cast<std::byte*>(pointer); }

CUresult Legal(bool legal, std::string_view what) {
  return legal ? CUDA_SUCCESS : Refuse(CUDA_ERROR_INVALID_VALUE, what);
}

int64_t FreeBytes(const Machine& machine) {
  return machine.settings.memory_bytes - machine.memory.mapped_bytes();
}

CUresult GetDevice(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult GetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  *value = MachineLock()->settings.has_virtual_memory ? 1 : 0;
  return Legal(attribute == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
               "an attribute that is not simulated");
}

CUresult GetGranularity(size_t* bytes, const CUmemAllocationProp* /*properties*/,
                        CUmemAllocationGranularity_flags /*option*/) {
  *bytes = kPageBytes;
  return CUDA_SUCCESS;
}

CUresult Reserve(CUdeviceptr* pointer, size_t bytes, size_t /*alignment*/, CUdeviceptr /*hint*/,
                 unsigned long long /*flags*/) {
  if (bytes == 0 || bytes % kPageBytes != 0) return Legal(false, "a reservation of part of a page");
  *pointer =
      reinterpret_cast<CUdeviceptr>(MachineLock()->memory.Reserve(static_cast<int64_t>(bytes)));
  return *pointer == 0 ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult FreeAddresses(CUdeviceptr pointer, size_t bytes) {
  return Legal(MachineLock()->memory.Release(Address(pointer), static_cast<int64_t>(bytes)),
               "only a whole reservation without mappings can be freed");
}

// A handle is an allocation, so that a sanitizer finds those that are never released.
CUresult CreateHandle(CUmemGenericAllocationHandle* handle, size_t bytes,
                      const CUmemAllocationProp* properties, unsigned long long /*flags*/) {
  if (bytes != kPageBytes || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED ||
      properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE) {
    return Legal(false, "an allocation must be one page of pinned device memory");
  }
  const MachineLock machine;
  if (machine->sticky_error != cudaSuccess) return static_cast<CUresult>(machine->sticky_error);
  if (FreeBytes(*machine) < kPageBytes) return CUDA_ERROR_OUT_OF_MEMORY;
  *handle = reinterpret_cast<CUmemGenericAllocationHandle>(new size_t(bytes));
  return CUDA_SUCCESS;
}

CUresult ReleaseHandle(CUmemGenericAllocationHandle handle) {
  delete reinterpret_cast<size_t*>(handle);
  return CUDA_SUCCESS;
}

CUresult MapHandle(CUdeviceptr pointer, size_t bytes, size_t offset,
                   CUmemGenericAllocationHandle handle, unsigned long long /*flags*/) {
  const MachineLock machine;
  ++machine->counters.pages_mapped;
  return Legal(offset == 0 && bytes == *reinterpret_cast<size_t*>(handle) &&
                   machine->memory.Map(Address(pointer)),
               "a mapping puts a whole allocation at reserved addresses that have none");
}

// Does not wait for queued work, which then faults.
CUresult UnmapHandle(CUdeviceptr pointer, size_t bytes) {
  return Legal(bytes == kPageBytes && MachineLock()->memory.Unmap(Address(pointer)),
               "only one whole mapping can be unmapped");
}

CUresult SetAccess(CUdeviceptr pointer, size_t bytes, const CUmemAccessDesc* access, size_t count) {
  const MachineLock machine;
  bool legal = count == 1 && access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE && bytes > 0;
  for (size_t offset = 0; legal && offset < bytes; offset += kPageBytes) {
    legal = machine->memory.Open(Address(pointer + offset));
  }
  return Legal(legal, "access can be given to mapped pages only");
}

}  // namespace

// Does not compile unless `function` has the type of the real one.
#define BERTH_DRIVER_CALL(name, function) \
  {#name, reinterpret_cast<void*>(static_cast<decltype(&(name))>(function))}

extern "C" {

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** function,
                                             unsigned /*version*/, unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*result*/) {
  const std::pair<std::string_view, void*> calls[] = {
      BERTH_DRIVER_CALL(cuDeviceGet, GetDevice),
      BERTH_DRIVER_CALL(cuDeviceGetAttribute, GetAttribute),
      BERTH_DRIVER_CALL(cuMemGetAllocationGranularity, GetGranularity),
      BERTH_DRIVER_CALL(cuMemAddressReserve, Reserve),
      BERTH_DRIVER_CALL(cuMemAddressFree, FreeAddresses),
      BERTH_DRIVER_CALL(cuMemCreate, CreateHandle),
      BERTH_DRIVER_CALL(cuMemRelease, ReleaseHandle),
      BERTH_DRIVER_CALL(cuMemMap, MapHandle),
      BERTH_DRIVER_CALL(cuMemUnmap, UnmapHandle),
      BERTH_DRIVER_CALL(cuMemSetAccess, SetAccess),
  };
  *function = nullptr;
  for (const auto& [name, address] : calls) {
    if (name == symbol) *function = address;
  }
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const MachineLock machine;
  *free = FreeBytes(*machine);
  *total = machine->settings.memory_bytes;
  return machine->Admit();
}

cudaError_t cudaMalloc(void** address, size_t bytes) {
  const MachineLock machine;
  const bool fits = static_cast<int64_t>(bytes) <= FreeBytes(*machine);
  *address = fits ? machine->memory.Allocate(static_cast<int64_t>(bytes)) : nullptr;
  return *address != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void* address) {
  const MachineLock machine;
  machine->RunAll();
  return machine->memory.Free(static_cast<std::byte*>(address)) ? cudaSuccess
                                                                : cudaErrorInvalidValue;
}

}  // extern "C"

}  // namespace berth::cuda::simulator
