// The gradient of a filter, as the product of the patches under the windows, transposed, with dy.

#include <algorithm>

#include "core/device/cpu/gemm.h"
#include "core/device/cpu/kernels.h"
#include "core/device/cpu/patches.h"
#include "core/device/cpu/simd/fold.h"

namespace berth::cpu {
namespace {

// Patches are gathered for this many cells at a time, and for at most this many of their elements.
constexpr int64_t kGatheredCells = 256;
constexpr int64_t kGatheredElements = 288;

// A task has a *band* of the elements of a patch, in one group, and a *part* of the cells. Those
// are only parted if there are few bands, as each part needs sums of its own.
template <typename T>
class FilterGradientKernel : public CpuKernel {
 public:
  FilterGradientKernel(const Convolution& convolution, const KernelSpec& spec, Context& context)
      : CpuKernel(context),
        patches_(convolution, spec),
        groups_(convolution.groups),
        out_(spec.inputs[1].shape.back() / groups_),
        patch_(patches_.columns()),
        cells_(patches_.geometry().y_cells()),
        band_(RoundUp(CeilDiv(patch_, CeilDiv(patch_, kGatheredElements)), Gemm<T>::kRowMultiple)),
        bands_(CeilDiv(patch_, band_)),
        gathered_(std::min(kGatheredCells, cells_)) {
    const int64_t threads = context.pool().threads();
    const int64_t tasks = bands_ * groups_;
    const bool is_even = tasks % threads == 0 || tasks >= 8 * threads;
    parts_ = is_even ? 1 : std::min(threads, CeilDiv(cells_, gathered_));
  }

  int64_t workspace_bytes() const override {
    return (context().pool().threads() * gathered_ * band_ + (parts_ - 1) * filter_elements()) *
           sizeof(T);
  }

 private:
  int64_t filter_elements() const { return patch_ * out_ * groups_; }

  absl::Status Run(const LaunchArguments& arguments) override {
    const auto operand = [&](int i) { return static_cast<T*>(arguments.operands[i]); };
    T* const sums = static_cast<T*>(arguments.workspace);
    T* const gathered = sums + (parts_ - 1) * filter_elements();
    const int64_t stride = out_ * groups_;
    context().pool().Run(parts_ * groups_ * bands_, [&](int64_t task, int thread) {
      const int64_t first = task % bands_ * band_;
      const int64_t width = std::min(band_, patch_ - first);
      const int64_t group = task / bands_ % groups_;
      const int64_t part = task / bands_ / groups_;
      T* const patches = gathered + thread * gathered_ * band_;
      T* const dw = part == 0 ? operand(2) : sums + (part - 1) * filter_elements();
      const int64_t start = cells_ * part / parts_;
      const int64_t end = cells_ * (part + 1) / parts_;
      for (int64_t cell = start; cell < end; cell += gathered_) {
        const int64_t cells = std::min(gathered_, end - cell);
        patches_.Gather(operand(0) + group * patches_.group_channels(), {cell, cells, first, width},
                        patches);
        gemm_.Multiply({{patches, 1, width},
                        {operand(1) + cell * stride + group * out_, stride},
                        {dw + first * stride + group * out_, stride},
                        width,
                        cells,
                        out_,
                        cell > start},
                       context().scratch(thread));
      }
    });
    if (parts_ > 1) {
      sum_.each_column(sums, filter_elements(), parts_ - 1, filter_elements(), operand(2), true);
    }
    return absl::OkStatus();
  }

  Gemm<T> gemm_;
  Fold sum_ = FindFold(Combiner::kSum, kDTypeOf<T>);
  Patches<T> patches_;
  int64_t groups_;
  int64_t out_;  // Channels of a group.
  int64_t patch_;
  int64_t cells_;
  int64_t band_;
  int64_t bands_;
  int64_t gathered_;
  int64_t parts_;
};

}  // namespace

KernelPtr MakeFilterGradientKernel(const Convolution& convolution, const KernelSpec& spec,
                                   Context& context) {
  if (spec.outputs[0].dtype == DType::kFloat64)
    return std::make_unique<FilterGradientKernel<double>>(convolution, spec, context);
  return std::make_unique<FilterGradientKernel<float>>(convolution, spec, context);
}

}  // namespace berth::cpu
