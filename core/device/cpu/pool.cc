#include <cstddef>
#include <cstring>

#include "core/device/cpu/kernels.h"
#include "core/device/cpu/simd/pool_cells.h"

namespace berth::cpu {
namespace {

// Windows overlap in dx, so a gradient is shared out by images, and anything else by cells.
class PoolKernel : public CpuKernel {
 public:
  PoolKernel(const Pool& pool, const KernelSpec& spec, Context& context)
      : CpuKernel(context),
        geometry_(GeometryOf(pool, spec)),
        pool_cells_(FindPoolCells(pool.kind, spec.outputs[0].dtype)),
        is_gradient_(pool.kind == Pool::Kind::kMaxGradient ||
                     pool.kind == Pool::Kind::kAverageGradient),
        output_(spec.inputs.size()),
        channels_(spec.outputs[0].shape.back()),
        image_bytes_(geometry_.x_cells_per_image() * channels_ * SizeOf(spec.outputs[0].dtype)),
        items_(is_gradient_ ? geometry_.batch() : geometry_.y_cells()),
        tasks_(context.TaskCount(items_, geometry_.batch() * image_bytes_ * 2 * kByteWork)) {}

 private:
  absl::Status Run(const LaunchArguments& arguments) override {
    context().ForEachRange(items_, tasks_, [&](int64_t first, int64_t last) {
      if (!is_gradient_) return pool_cells_(geometry_, channels_, arguments.operands, first, last);
      const int64_t cells = geometry_.y_cells_per_image();
      for (int64_t image = first; image < last; ++image) {
        std::memset(static_cast<std::byte*>(arguments.operands[output_]) + image * image_bytes_, 0,
                    image_bytes_);
        pool_cells_(geometry_, channels_, arguments.operands, image * cells, (image + 1) * cells);
      }
    });
    return absl::OkStatus();
  }

  WindowGeometry geometry_;
  PoolCells pool_cells_;
  bool is_gradient_;
  size_t output_;
  int64_t channels_;
  int64_t image_bytes_;  // Of x.
  int64_t items_;
  int64_t tasks_;
};

}  // namespace

KernelPtr MakeKernel(const Pool& pool, const KernelSpec& spec, Context& context) {
  return std::make_unique<PoolKernel>(pool, spec, context);
}

}  // namespace berth::cpu
