#include <algorithm>
#include <cstddef>
#include <cstring>

#include "core/device/cpu/kernels.h"
#include "core/device/cpu/simd/fold.h"
#include "core/ir/reference/dispatch.h"

namespace berth::cpu {
namespace {

constexpr int64_t kStripColumns = 1024;
constexpr int64_t kSerialWork = 30;

using ScanLine = void (*)(const void* input, void* output, int64_t length);

template <typename T, typename Formula>
void ScanAdjacent(const void* input, void* output, int64_t length) {
  T total = static_cast<T*>(output)[0] = static_cast<const T*>(input)[0];
  for (int64_t i = 1; i < length; ++i) {
    total = Formula::Combine(total, static_cast<const T*>(input)[i]);
    static_cast<T*>(output)[i] = total;
  }
}

// Scans strips of adjacent columns, each of which is one vectorized merge a row.
class ScanKernel : public CpuKernel {
 public:
  ScanKernel(const Scan& scan, const Layout& layout, Context& context)
      : CpuKernel(context),
        fold_(FindFold(scan.combiner, layout.dtype)),
        scan_line_(DispatchComputeType(
            layout.dtype,
            [&]<typename T>(T) {
              return DispatchCombiner(scan.combiner, []<typename Formula>(Formula) -> ScanLine {
                return ScanAdjacent<T, Formula>;
              });
            })),
        bytes_(SizeOf(layout.dtype)),
        length_(layout.shape[1]),
        inner_(layout.shape[2]),
        strips_(layout.shape[0] * CeilDiv(inner_, kStripColumns)),
        tasks_(context.TaskCount(strips_,
                                 layout.elements() * (inner_ == 1 ? kSerialWork : 2 * bytes_))) {}

 private:
  absl::Status Run(const LaunchArguments& arguments) override {
    context().ForEachRange(strips_, tasks_, [&](int64_t first, int64_t last) {
      const int64_t strips_across = CeilDiv(inner_, kStripColumns);
      for (int64_t strip = first; strip < last; ++strip) {
        const int64_t column = strip % strips_across * kStripColumns;
        const int64_t offset = (strip / strips_across * length_ * inner_ + column) * bytes_;
        ScanStrip(static_cast<const std::byte*>(arguments.operands[0]) + offset,
                  static_cast<std::byte*>(arguments.operands[1]) + offset,
                  std::min(kStripColumns, inner_ - column));
      }
    });
    return absl::OkStatus();
  }

  void ScanStrip(const std::byte* input, std::byte* output, int64_t columns) const {
    if (inner_ == 1) return scan_line_(input, output, length_);
    const int64_t row_bytes = inner_ * bytes_;
    std::memcpy(output, input, columns * bytes_);
    for (int64_t row = 1; row < length_; ++row, output += row_bytes) {
      std::memcpy(output + row_bytes, output, columns * bytes_);
      fold_.Merge(input + row * row_bytes, columns, output + row_bytes);
    }
  }

  Fold fold_;
  ScanLine scan_line_;
  int64_t bytes_;
  int64_t length_;
  int64_t inner_;
  int64_t strips_;
  int64_t tasks_;
};

}  // namespace

KernelPtr MakeKernel(const Scan& scan, const KernelSpec& spec, Context& context) {
  return std::make_unique<ScanKernel>(scan, spec.inputs[0], context);
}

}  // namespace berth::cpu
