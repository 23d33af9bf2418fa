#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string_view>
#include <type_traits>

#include "core/base/status.h"

namespace berth::cuda {

// The result of a call that tried to `action` ("launch a kernel"). An error that has killed the
// context is Unavailable, and a lack of memory ResourceExhausted.
absl::Status Check(cudaError_t result, std::string_view action);

// A failure of cuBLASLt or cuDNN. Their codes do not tell a dead context, so this asks the runtime.
absl::Status LibraryFailure(std::string_view action, std::string_view reason, bool out_of_memory);

template <auto kDestroy>
struct Destroyer {
  template <typename Handle>
  void operator()(Handle handle) const {
    kDestroy(handle);
  }
};

// A handle of a C library, with the function that frees it.
template <typename Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<kDestroy>>;

}  // namespace berth::cuda
