#include <cstddef>
#include <cstring>

#include "core/device/cpu/kernels.h"
#include "core/device/cpu/simd/random_groups.h"

namespace berth::cpu {
namespace {

constexpr int64_t kDrawWork = 20;

class RandomKernel : public CpuKernel {
 public:
  RandomKernel(const Random& random, const Layout& output, Context& context)
      : CpuKernel(context),
        draw_(FindRandomGroups(random.distribution, output.dtype)),
        bytes_(output.elements() * SizeOf(output.dtype)),
        batch_bytes_(kRandomBatch * (IsHalf(output.dtype) ? sizeof(philox::Group<Float16>)
                                                          : sizeof(philox::Block))),
        batches_(CeilDiv(bytes_, batch_bytes_)),
        tasks_(context.TaskCount(batches_, output.elements() * kDrawWork)) {}

 private:
  absl::Status Run(const LaunchArguments& arguments) override {
    philox::Stream stream{};
    std::memcpy(&stream, arguments.operands[0], sizeof(stream));
    context().ForEachRange(batches_, tasks_, [&](int64_t first, int64_t last) {
      for (int64_t batch = first; batch < last; ++batch) {
        alignas(64) std::byte drawn[kRandomBatch * sizeof(philox::Block)];
        draw_(stream, batch * kRandomBatch, drawn);
        const int64_t offset = batch * batch_bytes_;
        std::memcpy(static_cast<std::byte*>(arguments.operands[1]) + offset, drawn,
                    std::min(batch_bytes_, bytes_ - offset));
      }
    });
    return absl::OkStatus();
  }

  RandomGroups draw_;
  int64_t bytes_;
  int64_t batch_bytes_;
  int64_t batches_;
  int64_t tasks_;
};

}  // namespace

KernelPtr MakeKernel(const Random& random, const KernelSpec& spec, Context& context) {
  return std::make_unique<RandomKernel>(random, spec.outputs[0], context);
}

}  // namespace berth::cpu
