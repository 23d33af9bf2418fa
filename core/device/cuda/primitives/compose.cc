#include "core/device/cuda/primitives/compose.h"

#include <algorithm>
#include <utility>

namespace berth::cuda {
namespace {

constexpr int kVectorBytes = 16;

// Fewer take no longer than their launch, whichever kernel does them.
constexpr double kManyMultiplies = 1 << 20;

class LauncherKernel final : public Kernel {
 public:
  LauncherKernel(int64_t workspace_bytes, Launcher launcher)
      : workspace_bytes_(workspace_bytes), launcher_(std::move(launcher)) {}

  int64_t workspace_bytes() const override { return workspace_bytes_; }
  absl::Status Launch(const LaunchArguments& arguments) override { return launcher_(arguments); }

 private:
  const int64_t workspace_bytes_;
  Launcher launcher_;
};

bool IsAligned(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % kVectorBytes == 0;
}

Prepared FallBack(const Context& context, const KernelSpec& spec, const LibraryRequest& request,
                  Cause cause) {
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Kernel> kernel, request.fall_back());
  const int64_t workspace_bytes = kernel->workspace_bytes();
  return MakeKernel(
      workspace_bytes,
      [&fallbacks = context.fallbacks, library = request.library, cause, subject = SpecString(spec),
       is_noted = false, kernel = std::move(kernel)](const LaunchArguments& arguments) mutable {
        if (!std::exchange(is_noted, true)) fallbacks.Note(library, cause, subject);
        return kernel->Launch(arguments);
      });
}

}  // namespace

std::unique_ptr<Kernel> MakeKernel(int64_t workspace_bytes, Launcher launcher) {
  return std::make_unique<LauncherKernel>(workspace_bytes, std::move(launcher));
}

Prepared PrepareCopy(const Context& context, const Layout& from, const Layout& to) {
  return Prepare(context, {Map{Expression::Identity(from.dtype)}, {from}, {to}});
}

Prepared PrepareFromLibrary(const Context& context, const KernelSpec& spec,
                            const LibraryRequest& request) {
  if (!request.is_suited) return FallBack(context, spec, request, Cause::kUnsuited);
  if (context.fallbacks.IsDisabled(request.library)) {
    return FallBack(context, spec, request, Cause::kDisabled);
  }
  const DType dtype = spec.outputs[0].dtype;
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Kernel> general, request.prepare(SizeOf(dtype)));
  const bool tensor_cores = IsHalf(dtype) || (dtype == DType::kFloat32 && spec.allow_tf32);
  const bool is_long = request.multiplies >= kManyMultiplies;
  std::unique_ptr<Kernel> aligned;
  if (general == nullptr || (tensor_cores && is_long)) {
    BERTH_ASSIGN_OR_RETURN(aligned, request.prepare(kVectorBytes));
  }
  if (general == nullptr) {
    const Cause cause = aligned == nullptr ? Cause::kNoPlan : Cause::kUnaligned;
    BERTH_ASSIGN_OR_RETURN(general, FallBack(context, spec, request, cause));
  }
  if (aligned == nullptr || !is_long) return general;
  const int64_t workspace_bytes = std::max(general->workspace_bytes(), aligned->workspace_bytes());
  return MakeKernel(
      workspace_bytes, [count = spec.inputs.size() + 1, general = std::move(general),
                        aligned = std::move(aligned)](const LaunchArguments& arguments) {
        const bool fits = std::all_of(arguments.operands, arguments.operands + count, IsAligned);
        return (fits ? aligned : general)->Launch(arguments);
      });
}

}  // namespace berth::cuda
