// Convolution as matrix products, for what oneDNN does not take.

#include <algorithm>

#include "core/device/cpu/gemm.h"
#include "core/device/cpu/kernels.h"
#include "core/device/cpu/simd/fold.h"
#include "core/ir/reference/window_geometry.h"

namespace berth::cpu {
namespace {

constexpr int64_t kPatchBytes = 256 << 10;

// Lays the windows of a run of y's cells side by side as the rows of a matrix of patches. Each part
// of the batch has its own patches in the workspace, and its own sum of a filter's gradient.
template <typename T>
class ConvolutionKernel : public CpuKernel {
 public:
  ConvolutionKernel(const Convolution& convolution, const KernelSpec& spec, Context& context)
      : CpuKernel(context),
        kind_(convolution.kind),
        roles_(RolesOf(kind_)),
        geometry_(convolution.window, OperandLayout(spec, roles_.x).shape,
                  OperandLayout(spec, roles_.y).shape),
        groups_(convolution.groups),
        in_(OperandLayout(spec, roles_.x).shape.back()),
        out_(OperandLayout(spec, roles_.y).shape.back()),
        patch_(geometry_.taps() * (in_ / groups_)),
        run_(std::clamp<int64_t>(kPatchBytes / (patch_ * int64_t{sizeof(T)}), 1,
                                 geometry_.y_cells())),
        parts_(std::min<int64_t>(geometry_.batch(), context.pool().threads())),
        part_elements_(run_ * patch_ + (kind_ == Kind::kFilterGradient ? patch_ * out_ : 0)) {}

  int64_t workspace_bytes() const override { return parts_ * part_elements_ * sizeof(T); }

 private:
  using Kind = Convolution::Kind;

  struct Operands {
    T* x;
    T* w;
    T* y;
    T* patches;
    void* scratch;
  };

  absl::Status Run(const LaunchArguments& arguments) override {
    const auto operand = [&](int i) { return static_cast<T*>(arguments.operands[i]); };
    T* const workspace = static_cast<T*>(arguments.workspace);
    context().pool().Run(parts_, [&](int64_t part, int thread) {
      T* const patches = workspace + part * part_elements_;
      T* const w = kind_ == Kind::kFilterGradient ? patches + run_ * patch_ : operand(roles_.w);
      RunImages({operand(roles_.x), w, operand(roles_.y), patches, context().scratch(thread)},
                geometry_.batch() * part / parts_, geometry_.batch() * (part + 1) / parts_);
    });
    if (kind_ == Kind::kFilterGradient) {
      sum_.each_column(workspace + run_ * patch_, part_elements_, parts_, patch_ * out_,
                       operand(roles_.w), false);
    }
    return absl::OkStatus();
  }

  void RunImages(const Operands& operands, int64_t first, int64_t last) const {
    if (kind_ == Kind::kInputGradient) {
      const int64_t image = geometry_.x_cells_per_image() * in_;
      std::fill(operands.x + first * image, operands.x + last * image, T{0});
    }
    const int64_t start = first * geometry_.y_cells_per_image();
    const int64_t end = last * geometry_.y_cells_per_image();
    for (int64_t cell = start; cell < end; cell += run_) {
      for (int64_t group = 0; group < groups_; ++group) {
        RunCells(operands, group, cell, std::min(run_, end - cell), cell > start);
      }
    }
  }

  void RunCells(const Operands& operands, int64_t group, int64_t first, int64_t cells,
                bool is_later) const {
    const int64_t in = in_ / groups_;
    const int64_t out = out_ / groups_;
    T* const w = operands.w + group * out;
    T* const y = operands.y + first * out_ + group * out;
    T* const patches = operands.patches;
    const auto for_each_tap = [&](auto visit) {
      for (int64_t i = 0; i < cells; ++i) {
        geometry_.ForEachTap(first + i, [&](int64_t tap, int64_t x_cell) {
          visit(operands.x + x_cell * in_ + group * in, patches + i * patch_ + tap * in);
        });
      }
    };
    if (kind_ == Kind::kInputGradient) {
      gemm_.Multiply({{y, out_}, {w, 1, out_}, {patches, patch_}, cells, out, patch_},
                     operands.scratch);
      return for_each_tap([&](T* x, const T* tap) { sum_.Merge(tap, in, x); });
    }
    std::fill_n(patches, cells * patch_, T{0});
    for_each_tap([&](const T* x, T* tap) { std::copy_n(x, in, tap); });
    if (kind_ == Kind::kForward) {
      gemm_.Multiply({{patches, patch_}, {w, out_}, {y, out_}, cells, patch_, out},
                     operands.scratch);
    } else {
      gemm_.Multiply({{patches, 1, patch_}, {y, out_}, {w, out_}, patch_, cells, out, is_later},
                     operands.scratch);
    }
  }

  Gemm<T> gemm_;
  Fold sum_ = FindFold(Combiner::kSum, kDTypeOf<T>);
  Kind kind_;
  ConvolutionRoles roles_;
  WindowGeometry geometry_;
  int64_t groups_;
  int64_t in_;     // Channels of x.
  int64_t out_;    // Channels of y.
  int64_t patch_;  // Elements under a window, for one group.
  int64_t run_;    // Cells at a time.
  int64_t parts_;
  int64_t part_elements_;
};

}  // namespace

KernelPtr MakeKernel(const Convolution& convolution, const KernelSpec& spec, Context& context) {
  if (spec.outputs[0].dtype == DType::kFloat64) {
    return std::make_unique<ConvolutionKernel<double>>(convolution, spec, context);
  }
  if (KernelPtr kernel = MakeOneDnnKernel(convolution, spec, context)) return kernel;
  return std::make_unique<ConvolutionKernel<float>>(convolution, spec, context);
}

}  // namespace berth::cpu
