#include "core/device/cpu/context.h"

#include "core/base/subnormals.h"

namespace berth::cpu {

Context::Context(int threads) : scratch_(std::make_unique_for_overwrite<Scratch[]>(threads)) {
  const FlushSubnormals inherited_by_workers;
  pool_ = std::make_unique<ThreadPool>(threads);
  if (threads > 1) serial_ = std::make_unique<Context>(1);
}

absl::Status CpuKernel::Launch(const LaunchArguments& arguments) {
  if (on_fault_ == OnFault::kSkip && context_.fault()) return absl::OkStatus();
  const FlushSubnormals flush;
  return Run(arguments);
}

}  // namespace berth::cpu
