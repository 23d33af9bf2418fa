#include "core/device/cuda/primitives/compose.h"

#include <algorithm>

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

}  // namespace

std::unique_ptr<Kernel> MakeKernel(int64_t workspace_bytes, Launcher launcher) {
  return std::make_unique<LauncherKernel>(workspace_bytes, std::move(launcher));
}

Prepared PrepareCopy(const Context& context, const Layout& from, const Layout& to) {
  return Prepare(context, {Map{Expression::Identity(from.dtype)}, {from}, {to}});
}

Prepared PrepareFromLibrary(const KernelSpec& spec, bool allow_tf32, double multiplies,
                            absl::FunctionRef<Prepared(int alignment)> library,
                            absl::FunctionRef<Prepared()> fallback) {
  const DType dtype = spec.outputs[0].dtype;
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Kernel> general, library(SizeOf(dtype)));
  const bool tensor_cores = IsHalf(dtype) || (dtype == DType::kFloat32 && allow_tf32);
  std::unique_ptr<Kernel> aligned;
  if (multiplies >= kManyMultiplies && (general == nullptr || tensor_cores)) {
    BERTH_ASSIGN_OR_RETURN(aligned, library(kVectorBytes));
  }
  if (general == nullptr) {
    BERTH_ASSIGN_OR_RETURN(general, fallback());
  }
  if (aligned == nullptr) return general;
  const int64_t workspace_bytes = std::max(general->workspace_bytes(), aligned->workspace_bytes());
  return MakeKernel(
      workspace_bytes, [count = spec.inputs.size() + 1, general = std::move(general),
                        aligned = std::move(aligned)](const LaunchArguments& arguments) {
        const bool fits = std::all_of(arguments.operands, arguments.operands + count, IsAligned);
        return (fits ? aligned : general)->Launch(arguments);
      });
}

}  // namespace berth::cuda
