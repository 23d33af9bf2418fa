#include "core/device/widened.h"

#include <array>

#include "core/base/status.h"

namespace berth {
namespace {

constexpr size_t kOutput = 2;

struct WidenedKernel final : Kernel {
  int64_t workspace_bytes() const override { return offsets.back() + wide->workspace_bytes(); }

  absl::Status Launch(const LaunchArguments& arguments) override {
    std::array<void*, 4> parts{};
    for (size_t i = 0; i < parts.size(); ++i) {
      parts[i] = static_cast<std::byte*>(arguments.workspace) + offsets[i];
    }
    for (size_t i = 0; i < kOutput; ++i) {
      BERTH_RETURN_IF_ERROR(casts[i]->Launch({std::array{arguments.operands[i], parts[i]}.data()}));
    }
    BERTH_RETURN_IF_ERROR(wide->Launch({parts.data(), parts.back()}));
    return casts[kOutput]->Launch({std::array{parts[kOutput], arguments.operands[kOutput]}.data()});
  }

  std::array<std::unique_ptr<Kernel>, 3> casts;
  std::array<int64_t, 4> offsets{};  // Of each copy, and then of the wide kernel's workspace.
  std::unique_ptr<Kernel> wide;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Kernel>> PrepareWidened(
    const KernelSpec& spec,
    absl::FunctionRef<absl::StatusOr<std::unique_ptr<Kernel>>(const KernelSpec&)> prepare) {
  auto kernel = std::make_unique<WidenedKernel>();
  KernelSpec wide = spec;
  for (size_t i = 0; i <= kOutput; ++i) {
    Layout& copy = i == kOutput ? wide.outputs[0] : wide.inputs[i];
    Layout from = copy;
    copy.dtype = DType::kFloat32;
    Layout to = copy;
    if (i == kOutput) std::swap(from, to);
    const Map cast{{{{ScalarOp::kInput, from.dtype}, {ScalarOp::kCast, to.dtype}}, {1}}};
    BERTH_ASSIGN_OR_RETURN(kernel->casts[i], prepare({cast, {from}, {to}}));
    kernel->offsets[i + 1] = kernel->offsets[i] + ((copy.elements() * 4 + 255) & -256);
  }
  BERTH_ASSIGN_OR_RETURN(kernel->wide, prepare(wide));
  return kernel;
}

}  // namespace berth
