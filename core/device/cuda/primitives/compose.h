#pragma once

// Makes kernels out of launches and out of other kernels.

#include <initializer_list>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "core/device/cuda/driver/fallbacks.h"
#include "core/device/cuda/primitives/prepare.h"

namespace berth::cuda {

constexpr int64_t CeilDiv(int64_t x, int64_t y) { return (x + y - 1) / y; }

// Lays out the parts of a workspace, each aligned as the whole is.
class WorkspacePlan {
 public:
  struct Part {
    int64_t offset = 0;

    void* In(const LaunchArguments& arguments) const {
      return static_cast<std::byte*>(arguments.workspace) + offset;
    }
  };

  Part Add(int64_t bytes) {
    const Part part = {bytes_};
    bytes_ += CeilDiv(bytes, 256) * 256;
    return part;
  }

  int64_t bytes() const { return bytes_; }

 private:
  int64_t bytes_ = 0;
};

using Launcher = absl::AnyInvocable<absl::Status(const LaunchArguments&)>;

std::unique_ptr<Kernel> MakeKernel(int64_t workspace_bytes, Launcher launcher);

inline absl::Status LaunchOn(Kernel& kernel, std::initializer_list<void*> operands,
                             void* workspace = nullptr) {
  return kernel.Launch({.operands = operands.begin(), .workspace = workspace});
}

// A Map that copies between two layouts of one shape and type.
Prepared PrepareCopy(const Context& context, const Layout& from, const Layout& to);

// What a library is asked for, and what takes its place.
struct LibraryRequest {
  Facility library;
  bool is_suited;  // If not, the library is not asked.
  double multiplies;

  // Null if the library has nothing for addresses of that alignment.
  absl::FunctionRef<Prepared(int alignment)> prepare;
  absl::FunctionRef<Prepared()> fall_back;
};

// A library's kernel for the operands of `spec`, or else the fallback, which is noted if it runs.
//
// Where one kernel serves every address it is the only one, so that results do not depend on
// addresses. Tensor cores are far slower that way, so work of many multiplies gets a second kernel
// for aligned operands.
Prepared PrepareFromLibrary(const Context& context, const KernelSpec& spec,
                            const LibraryRequest& request);

}  // namespace berth::cuda
