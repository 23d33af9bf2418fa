#include "core/device/cuda/driver/errors.h"

namespace berth::cuda {
namespace {

bool KillsContext(cudaError_t error) {
  switch (error) {
    case cudaErrorAssert:
    case cudaErrorContained:
    case cudaErrorECCUncorrectable:
    case cudaErrorExternalDevice:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorLaunchTimeout:
    case cudaErrorMisalignedAddress:
    case cudaErrorMpsClientTerminated:
    case cudaErrorNvlinkUncorrectable:
    case cudaErrorTensorMemoryLeak:
    case cudaErrorUnknown:
      return true;
    default:
      return false;
  }
}

}  // namespace

absl::Status Check(cudaError_t result, std::string_view action) {
  if (result == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();  // Or CUB would report it again as its own.
  const std::string message = absl::StrCat("CUDA could not ", action, ": ",
                                           cudaGetErrorString(result), " (error ", result, ")");
  if (KillsContext(result)) {
    return MakeError(absl::StatusCode::kUnavailable, message,
                     ". The GPU is lost until the server restarts.");
  }
  return result == cudaErrorMemoryAllocation ? ResourceExhausted(message) : Internal(message);
}

absl::Status LibraryFailure(std::string_view action, std::string_view reason, bool out_of_memory) {
  BERTH_RETURN_IF_ERROR(Check(cudaDeviceSynchronize(), action));
  const std::string message = absl::StrCat("CUDA could not ", action, ": ", reason);
  return out_of_memory ? ResourceExhausted(message) : Internal(message);
}

}  // namespace berth::cuda
