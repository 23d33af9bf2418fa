#include "core/device/cpu/context.h"

#include <xmmintrin.h>

namespace berth::cpu {
namespace {

// While it lives, this thread reads and writes subnormal floats as zero. They would otherwise take
// a hundred times as long on many processors, and decaying gradients are full of them.
class FlushSubnormals {
 public:
  FlushSubnormals() : saved_(_mm_getcsr()) { _mm_setcsr(saved_ | kFlushResults | kFlushOperands); }
  ~FlushSubnormals() { _mm_setcsr(saved_); }

  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
  static constexpr unsigned kFlushResults = 0x8000;
  static constexpr unsigned kFlushOperands = 0x40;

  unsigned saved_;
};

}  // namespace

Context::Context(int threads) : scratch_(std::make_unique_for_overwrite<Scratch[]>(threads)) {
  const FlushSubnormals inherited_by_workers;
  pool_ = std::make_unique<ThreadPool>(threads);
}

absl::Status CpuKernel::Launch(const LaunchArguments& arguments) {
  if (on_fault_ == OnFault::kSkip && context_.fault()) return absl::OkStatus();
  const FlushSubnormals flush;
  return Run(arguments);
}

}  // namespace berth::cpu
