// Chooses the way to a convolution, and has the plainest one, which takes any forward pass or
// input's gradient.

#include <algorithm>

#include "core/device/cpu/gemm.h"
#include "core/device/cpu/kernels.h"
#include "core/device/cpu/patches.h"

namespace berth::cpu {
namespace {

constexpr int64_t kPatchBytes = 128 << 10;

// Multiplies the patches of a few cells at a time, which each thread has room for in the workspace.
// Windows overlap, so a task of an input's gradient has whole images.
template <typename T>
class PatchKernel : public CpuKernel {
 public:
  PatchKernel(const Convolution& convolution, const KernelSpec& spec, Context& context)
      : CpuKernel(context),
        is_forward_(convolution.kind == Convolution::Kind::kForward),
        roles_(RolesOf(convolution.kind)),
        patches_(convolution, spec),
        groups_(convolution.groups),
        out_(OperandLayout(spec, roles_.y).shape.back()),
        run_(std::clamp<int64_t>(kPatchBytes / (patches_.columns() * int64_t{sizeof(T)}), 1,
                                 patches_.geometry().y_cells())) {}

  int64_t workspace_bytes() const override {
    return context().pool().threads() * run_ * patches_.columns() * sizeof(T);
  }

 private:
  absl::Status Run(const LaunchArguments& arguments) override {
    const WindowGeometry& geometry = patches_.geometry();
    const int64_t task_cells = is_forward_ ? run_ : geometry.y_cells_per_image();
    context().pool().Run(CeilDiv(geometry.y_cells(), task_cells), [&](int64_t task, int thread) {
      if (!is_forward_) {
        const int64_t image = geometry.x_cells_per_image() * patches_.group_channels() * groups_;
        std::fill_n(static_cast<T*>(arguments.operands[roles_.x]) + task * image, image, T{0});
      }
      const int64_t end = std::min((task + 1) * task_cells, geometry.y_cells());
      for (int64_t cell = task * task_cells; cell < end; cell += run_) {
        for (int64_t group = 0; group < groups_; ++group) {
          RunCells(arguments, group, cell, std::min(run_, end - cell), thread);
        }
      }
    });
    return absl::OkStatus();
  }

  void RunCells(const LaunchArguments& arguments, int64_t group, int64_t first, int64_t cells,
                int thread) const {
    const auto operand = [&](int i) { return static_cast<T*>(arguments.operands[i]); };
    const int64_t out = out_ / groups_;
    const int64_t patch = patches_.columns();
    T* const x = operand(roles_.x) + group * patches_.group_channels();
    T* const w = operand(roles_.w) + group * out;
    T* const y = operand(roles_.y) + first * out_ + group * out;
    T* const rows = static_cast<T*>(arguments.workspace) + thread * run_ * patch;
    void* const scratch = context().scratch(thread);
    if (is_forward_) {
      patches_.Gather(x, {first, cells, 0, patch}, rows);
      gemm_.Multiply({{rows, patch}, {w, out_}, {y, out_}, cells, patch, out}, scratch);
    } else {
      gemm_.Multiply({{y, out_}, {w, 1, out_}, {rows, patch}, cells, out, patch}, scratch);
      patches_.AddTo(x, {first, cells, 0, patch}, rows);
    }
  }

  Gemm<T> gemm_;
  bool is_forward_;
  ConvolutionRoles roles_;
  Patches<T> patches_;
  int64_t groups_;
  int64_t out_;  // Channels of y.
  int64_t run_;  // Cells at a time.
};

// A forward pass as one product of all patches, which reads the filter once and where it lies.
class OneProductKernel : public CpuKernel {
 public:
  OneProductKernel(const Convolution& convolution, const KernelSpec& spec, Context& context)
      : CpuKernel(context), patches_(convolution, spec), cells_(patches_.geometry().y_cells()) {
    const auto matrix = [](int64_t m, int64_t n) { return Layout::Dense(DType::kFloat32, {m, n}); };
    const int64_t patch = patches_.columns();
    const int64_t out = spec.outputs[0].shape.back();
    product_ = MakeKernel(
        MatMul{}, {MatMul{}, {matrix(cells_, patch), matrix(patch, out)}, {matrix(cells_, out)}},
        context);
    patch_bytes_ = RoundUp(cells_ * patch * sizeof(float), 256);
  }

  int64_t workspace_bytes() const override { return patch_bytes_ + product_->workspace_bytes(); }

 private:
  absl::Status Run(const LaunchArguments& arguments) override {
    auto* const rows = static_cast<float*>(arguments.workspace);
    const int64_t patch = patches_.columns();
    context().ForEachRange(cells_, context().TaskCount(cells_, 2 * patch_bytes_ * kByteWork),
                           [&](int64_t first, int64_t last) {
                             patches_.Gather(static_cast<const float*>(arguments.operands[0]),
                                             {first, last - first, 0, patch}, rows + first * patch);
                           });
    void* const operands[] = {rows, arguments.operands[1], arguments.operands[2]};
    return product_->Launch(
        {operands, static_cast<std::byte*>(arguments.workspace) + patch_bytes_});
  }

  Patches<float> patches_;
  int64_t cells_;
  KernelPtr product_;
  int64_t patch_bytes_;
};

// Whether all patches of a forward pass are smaller than its filter, which oneDNN would rearrange.
bool HasFewCells(const Convolution& convolution, const KernelSpec& spec) {
  const Layout& y = spec.outputs[0];
  return convolution.kind == Convolution::Kind::kForward && convolution.groups == 1 &&
         y.elements() / y.shape.back() <= y.shape.back();
}

// Whether patches make products that beat oneDNN. That works along the channels of x, so it is slow
// with few of those and a large window. Its filter's gradient is slow with many.
bool SuitsPatches(const Convolution& convolution, const KernelSpec& spec) {
  const Shape& w = OperandLayout(spec, RolesOf(convolution.kind).w).shape;
  const int64_t taps = NumElements(convolution.window.size);
  const int64_t in = w.rbegin()[1];
  const int64_t out = w.back() / convolution.groups;
  if (in <= 4 && convolution.groups == 1 && convolution.window.size.back() >= 16) return true;
  if (convolution.kind == Convolution::Kind::kFilterGradient) return taps * in >= 128 && out >= 32;
  return convolution.kind == Convolution::Kind::kInputGradient && in <= 4 && taps >= 25 && out >= 8;
}

}  // namespace

KernelPtr MakeKernel(const Convolution& convolution, const KernelSpec& spec, Context& context) {
  const bool is_float = spec.outputs[0].dtype == DType::kFloat32;
  KernelPtr kernel = is_float ? MakeWinogradKernel(convolution, spec, context) : nullptr;
  if (kernel == nullptr && is_float) kernel = MakeDepthwiseKernel(convolution, spec, context);
  if (kernel == nullptr && is_float && HasFewCells(convolution, spec))
    kernel = std::make_unique<OneProductKernel>(convolution, spec, context);
  if (kernel == nullptr && is_float && !SuitsPatches(convolution, spec))
    kernel = MakeOneDnnKernel(convolution, spec, context);
  if (kernel != nullptr) return kernel;
  if (convolution.kind == Convolution::Kind::kFilterGradient)
    return MakeFilterGradientKernel(convolution, spec, context);
  if (is_float) return std::make_unique<PatchKernel<float>>(convolution, spec, context);
  return std::make_unique<PatchKernel<double>>(convolution, spec, context);
}

}  // namespace berth::cpu
