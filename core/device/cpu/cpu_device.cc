#include "core/device/cpu/cpu_device.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <variant>

#include "core/base/host_limits.h"
#include "core/base/status.h"
#include "core/device/cpu/kernels.h"
#include "core/device/widened.h"
#include "core/memory/host_memory.h"

namespace berth {
namespace {

constexpr int kMaxThreads = 1024;

// Kernels keep the operands and terms of an expression on the stack.
absl::Status CheckLimits(const KernelSpec& spec) {
  const Expression* expression = FormulaOf(spec.primitive);
  const size_t operands = spec.inputs.size() + spec.outputs.size();
  if (expression != nullptr &&
      (expression->terms.size() > kMaxMapTerms || operands > kMaxMapOperands)) {
    return Internal("a kernel has ", expression->terms.size(), " terms and ", operands,
                    " operands; the limits are ", kMaxMapTerms, " and ", kMaxMapOperands);
  }
  return absl::OkStatus();
}

// Shares out large copies, whose time mostly goes to faults on fresh pages.
class ParallelMemory : public HostMemory {
 public:
  explicit ParallelMemory(ThreadPool& pool) : pool_(pool) {}

  // HostMemory's other copies call this one.
  absl::Status CopyOnDevice(void* destination, const void* source, int64_t bytes) override {
    constexpr int64_t kPartBytes = 2 << 20;
    pool_.Run(cpu::CeilDiv(bytes, kPartBytes), [&](int64_t part, int /*thread*/) {
      const int64_t offset = part * kPartBytes;
      std::memcpy(static_cast<char*>(destination) + offset,
                  static_cast<const char*>(source) + offset, std::min(kPartBytes, bytes - offset));
    });
    return absl::OkStatus();
  }

 private:
  ThreadPool& pool_;
};

class CpuDevice : public Device {
 public:
  explicit CpuDevice(int threads)
      : context_(threads),
        name_(absl::StrCat("CPU, ", threads, threads == 1 ? " thread" : " threads")) {}

  DeviceDescription description() const override { return {"CPU", name_}; }

  DeviceMemory& memory() override { return memory_; }

  absl::StatusOr<std::unique_ptr<Kernel>> Prepare(const KernelSpec& spec) override {
    BERTH_RETURN_IF_ERROR(CheckLimits(spec));
    if (std::holds_alternative<Convolution>(spec.primitive) && IsHalf(spec.outputs[0].dtype)) {
      return PrepareWidened(spec, [this](const KernelSpec& part) { return Prepare(part); });
    }
    return std::visit(
        [&](const auto& primitive) { return cpu::MakeKernel(primitive, spec, context_); },
        spec.primitive);
  }

  absl::StatusOr<std::optional<Fault>> Synchronize() override {
    return std::exchange(context_.fault(), std::nullopt);
  }

 private:
  cpu::Context context_;
  ParallelMemory memory_{context_.pool()};
  std::string name_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> CreateCpuDevice(int threads) {
  if (threads < 0 || threads > kMaxThreads) {
    return InvalidArgument("the CPU device takes 1 to ", kMaxThreads,
                           " threads, or 0 for one on each core, not ", threads);
  }
  return std::make_unique<CpuDevice>(threads == 0 ? AvailableCores() : threads);
}

}  // namespace berth
