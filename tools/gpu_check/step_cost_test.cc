// What a steady training step asks of the GPU, counted on the simulator.

#include <gtest/gtest.h>

#include "core/device/cuda/cuda_device.h"
#include "core/device/cuda/simulator/simulator.h"
#include "tools/gpu_check/replay.h"

namespace berth {
namespace {

struct Budget {
  std::string model;
  int64_t launches;
  int64_t calls;  // That the host makes for them, given that a graph takes one.
};

using StepCost = testing::TestWithParam<Budget>;

TEST_P(StepCost, IsWithinItsBudget) {
  const Budget& budget = GetParam();
  const Recording recording = ReadRecording("tools/gpu_check/" + budget.model + ".steps").value();
  cuda::simulator::Reset();
  const Stage stage = Stage::Create(recording, cuda::OpenDevice({}).value()).value();
  cuda::simulator::Counters before;
  for (const int step : {0, 1, 1, 1, 1, 1}) {
    before = cuda::simulator::ReadCounters();
    ASSERT_EQ(stage.session->Run(recording.steps[step]).status(), absl::OkStatus());
  }
  const cuda::simulator::Counters after = cuda::simulator::ReadCounters();

  int64_t fed_bytes = 0;
  for (const HostTensor& feed : recording.steps[1].feeds) fed_bytes += feed.bytes();
  EXPECT_LE(after.launches - before.launches, budget.launches);
  const auto calls = [](const cuda::simulator::Counters& counters) {
    return counters.launches - counters.launches_in_graphs + counters.graph_launches;
  };
  EXPECT_LE(calls(after) - calls(before), budget.calls);
  EXPECT_EQ(after.synchronizations - before.synchronizations, 1);
  EXPECT_EQ(after.pages_mapped, before.pages_mapped);
  EXPECT_LE(after.bytes_to_device - before.bytes_to_device, fed_bytes + 64);
  EXPECT_LE(after.bytes_to_host - before.bytes_to_host, 64);
}

INSTANTIATE_TEST_SUITE_P(, StepCost,
                         testing::Values(Budget{"mlp", 45, 1}, Budget{"gru_unrolled", 275, 2},
                                         Budget{"lstm", 260, 16}, Budget{"convnet", 120, 24},
                                         Budget{"transformer", 215, 1}),
                         [](const auto& info) { return info.param.model; });

}  // namespace
}  // namespace berth
