// Large copies run beside kernels, and still take effect in order.

#include <gmock/gmock.h>

#include <array>
#include <random>
#include <vector>

#include "core/base/units.h"
#include "core/device/conformance/trial.h"
#include "core/device/cuda/cuda_device.h"
#include "core/device/cuda/simulator/simulator.h"

namespace berth::cuda {
namespace {

using simulator::PlantedFault;
using enum DType;

// Eight buffers on a device, and the one value that each should hold all over.
class Buffers {
 public:
  static constexpr int kCount = 8;
  static constexpr int64_t kElements = 16 * kKiB;
  static constexpr int64_t kBytes = kElements * sizeof(int32_t);

  explicit Buffers(const simulator::Settings& settings) {
    simulator::Reset(settings);
    device_ = OpenDevice({}).value();
    block_ = memory().Reserve(2 * kMiB).value();
    EXPECT_EQ(memory().Map(block_, 2 * kMiB), absl::OkStatus());
    EXPECT_EQ(memory().Zero(block_, 2 * kMiB), absl::OkStatus());
    conformance::ExpressionBuilder next;
    next.Output(next.Apply(ScalarOp::kAdd, next.Input(kInt32), next.Constant(kInt32, 1)));
    const Layout backwards = {kInt32, {kElements}, {-1}};
    kernel_ =
        device_
            ->Prepare({Map{next.expression()}, {backwards}, {Layout::Dense(kInt32, {kElements})}})
            .value();
    EXPECT_TRUE(device_->Synchronize().ok());
  }

  void Increment(int from, int to) {
    const std::array<void*, 2> operands = {At(from) + kBytes - sizeof(int32_t), At(to)};
    EXPECT_EQ(kernel_->Launch({operands.data()}), absl::OkStatus());
    expected_[to] = expected_[from] + 1;
  }

  void Copy(int from, int to) {
    EXPECT_EQ(memory().CopyOnDevice(At(to), At(from), kBytes), absl::OkStatus());
    expected_[to] = expected_[from];
  }

  void Upload(int to, int32_t value) {
    const std::vector<int32_t> values(kElements, expected_[to] = value);
    EXPECT_EQ(memory().CopyToDevice(At(to), values.data(), kBytes), absl::OkStatus());
  }

  bool DownloadsAsExpected(int from) {
    std::vector<int32_t> values(kElements);
    EXPECT_EQ(memory().CopyToHost(values.data(), At(from), kBytes), absl::OkStatus());
    return values == std::vector<int32_t>(kElements, expected_[from]);
  }

 private:
  DeviceMemory& memory() { return device_->memory(); }
  std::byte* At(int buffer) const { return block_ + buffer * kBytes; }

  std::unique_ptr<Device> device_;
  std::unique_ptr<Kernel> kernel_;
  std::byte* block_ = nullptr;
  std::array<int32_t, kCount> expected_ = {};
};

int WrongDownloadsOfRandomWork(const simulator::Settings& settings) {
  Buffers buffers(settings);
  std::mt19937 random(1);
  int wrong = 0;
  for (int step = 0; step < 600; ++step) {
    // Some buffers rest for longer than the device remembers.
    const int busy = step % 200 < 50 ? Buffers::kCount : 3;
    const int a = static_cast<int>(random() % busy);
    const int b = static_cast<int>((a + 1 + random() % (busy - 1)) % busy);
    const auto kind = random() % 8;
    if (kind < 3) buffers.Increment(a, b);
    if (kind == 3) buffers.Copy(a, b);
    if (kind > 3 && kind < 7) buffers.Upload(a, 1000 * step);
    if (kind == 7)
      wrong += !buffers.DownloadsAsExpected(static_cast<int>(random() % Buffers::kCount));
  }
  return wrong;
}

TEST(Transfers, KeepTheirOrderWhetherTheyRunEarlyOrLate) {
  for (const bool early : {false, true}) {
    EXPECT_EQ(WrongDownloadsOfRandomWork({.copy_streams_run_early = early}), 0);
    EXPECT_GT(WrongDownloadsOfRandomWork(
                  {.copy_streams_run_early = early, .fault = PlantedFault::kMissingStreamWait}),
              0);
  }
}

TEST(Transfers, WaitOnlyForTheKernelsInTheirWay) {
  Buffers buffers({});
  buffers.Increment(0, 1);
  buffers.Upload(2, 7);
  EXPECT_TRUE(buffers.DownloadsAsExpected(3));
  EXPECT_EQ(simulator::ReadCounters().bytes_beside_kernels, 2 * Buffers::kBytes);
  buffers.Upload(0, 9);
  EXPECT_TRUE(buffers.DownloadsAsExpected(1));
  EXPECT_EQ(simulator::ReadCounters().bytes_beside_kernels, 2 * Buffers::kBytes);
}

}  // namespace
}  // namespace berth::cuda
