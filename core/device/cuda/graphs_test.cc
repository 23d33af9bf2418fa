// Batches of launches that are replayed as CUDA graphs, on the simulator.

#include <gmock/gmock.h>

#include <array>

#include "core/base/units.h"
#include "core/device/cuda/cuda_device.h"
#include "core/device/cuda/driver/launch_queue.h"
#include "core/device/cuda/simulator/simulator.h"

namespace berth::cuda {
namespace {

using simulator::ReadCounters;

constexpr int kLaunches = 10;
constexpr int kStepsToSettle = LaunchQueue::kRunsBeforeCapture + 2;

// A step adds a number from the host to a cell of the device, kLaunches times.
class Graphs : public testing::Test {
 protected:
  void Open(const simulator::Settings& settings = {}) {
    simulator::Reset(settings);
    device_ = OpenDevice({}).value();
    block_ = device_->memory().Reserve(2 * kMiB).value();
    ASSERT_EQ(device_->memory().Map(block_, 2 * kMiB), absl::OkStatus());
    ASSERT_EQ(device_->memory().Zero(block_, 2 * kMiB), absl::OkStatus());
    constexpr DType kType = DType::kInt32;
    const Layout cell = Layout::Dense(kType, {1});
    const Map sum{{{{ScalarOp::kInput, kType, {}, 0},
                    {ScalarOp::kInput, kType, {}, 1},
                    {ScalarOp::kAdd, kType, {0, 1}}},
                   {2}}};
    add_ = device_->Prepare({sum, {cell, cell}, {cell}, /*host_inputs=*/2}).value();
    check_ = device_->Prepare({CheckRange{0, 1000}, {cell}, {}}).value();
  }

  // Gives the cell's new value.
  int32_t Step(int32_t addend, int cell = 0) {
    std::byte* const address = block_ + cell * kKiB;
    const std::array<void*, 3> operands = {address, &addend, address};
    for (int i = 0; i < kLaunches; ++i)
      EXPECT_EQ(add_->Launch({operands.data()}), absl::OkStatus());
    addend = -1;
    int32_t value = 0;
    EXPECT_EQ(device_->memory().CopyToHost(&value, address, sizeof(value)), absl::OkStatus());
    return value;
  }

  void Settle(int32_t addend) {
    for (int step = 1; step <= kStepsToSettle; ++step) {
      EXPECT_EQ(Step(addend), step * addend * kLaunches);
    }
  }

  std::unique_ptr<Device> device_;
  std::unique_ptr<Kernel> add_;
  std::unique_ptr<Kernel> check_;
  std::byte* block_ = nullptr;
};

TEST_F(Graphs, ARepeatedBatchTakesOneCall) {
  Open();
  Settle(1);
  const simulator::Counters before = ReadCounters();
  EXPECT_EQ(Step(1), (kStepsToSettle + 1) * kLaunches);
  EXPECT_EQ(ReadCounters().graph_launches, before.graph_launches + 1);
  EXPECT_EQ(ReadCounters().launches_in_graphs, before.launches_in_graphs + kLaunches);
  EXPECT_EQ(ReadCounters().launches, before.launches + kLaunches);
}

TEST_F(Graphs, AnotherValueIsTheSameBatch) {
  Open();
  Settle(1);
  const int64_t graphs = ReadCounters().graph_launches;
  EXPECT_EQ(Step(5), (kStepsToSettle + 5) * kLaunches);
  EXPECT_EQ(ReadCounters().graph_launches, graphs + 1);
}

TEST_F(Graphs, AnotherAddressIsAnotherBatch) {
  Open();
  Settle(1);
  const int64_t graphs = ReadCounters().graph_launches;
  for (int step = 1; step <= kStepsToSettle; ++step)
    EXPECT_EQ(Step(1, /*cell=*/1), step * kLaunches);
  EXPECT_GT(ReadCounters().graph_launches, graphs);
}

TEST_F(Graphs, AFaultStopsTheWritesOfAGraph) {
  Open();
  Settle(1);
  const std::array<void*, 1> checked = {block_};
  int32_t value = 0;
  while (value < 1000) {
    ASSERT_EQ(check_->Launch({checked.data()}), absl::OkStatus());
    value = Step(10);
    ASSERT_FALSE(device_->Synchronize().value().has_value());
  }
  const int64_t graphs = ReadCounters().graph_launches;
  ASSERT_EQ(check_->Launch({checked.data()}), absl::OkStatus());
  EXPECT_EQ(Step(10), value);
  EXPECT_EQ(ReadCounters().graph_launches, graphs + 1);
  EXPECT_TRUE(device_->Synchronize().value().has_value());
}

TEST_F(Graphs, WithoutRoomForAGraphItsLaunchesStillRunOnce) {
  Open({.has_room_for_graphs = false});
  Settle(3);
  EXPECT_EQ(ReadCounters().graph_launches, 0);
  ASSERT_EQ(device_->fallbacks().size(), 1);
  EXPECT_THAT(device_->fallbacks()[0].ToString(), testing::HasSubstr("without graphs (refused)"));
}

TEST_F(Graphs, ALongStepStaysCloseToTheCard) {
  Open();
  int32_t one = 1;
  const std::array<void*, 3> operands = {block_, &one, block_};
  for (size_t i = 0; i < 6 * LaunchQueue::kLongestBatch; ++i) {
    ASSERT_EQ(add_->Launch({operands.data()}), absl::OkStatus());
  }
  EXPECT_GT(ReadCounters().synchronizations, 0);
  EXPECT_EQ(Step(0), 6 * LaunchQueue::kLongestBatch);
}

}  // namespace
}  // namespace berth::cuda
