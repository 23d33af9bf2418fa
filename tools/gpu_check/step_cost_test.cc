// What a steady training step asks of the GPU, counted on the simulator.

#include <gtest/gtest.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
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

// A chain of operations on weights that do not fit on the card together.
TEST(Spilling, FetchesWeightsBesideKernelsAndChangesNoResult) {
  constexpr int kLayers = 12;
  constexpr int64_t kElements = 32 << 10;
  Recording recording;
  const auto add = [&](const std::string& name, const std::string& op) -> tensorflow::NodeDef& {
    tensorflow::NodeDef& node = *recording.graph.add_node();
    node.set_name(name);
    node.set_op(op);
    return node;
  };
  for (int i = 0; i <= kLayers; ++i) {
    auto& attributes = *add(absl::StrCat("w", i), "VariableV2").mutable_attr();
    attributes["dtype"].set_type(tensorflow::DT_FLOAT);
    attributes["shape"].mutable_shape()->set_unknown_rank(true);
    if (i == 0) continue;
    tensorflow::NodeDef& product = add(absl::StrCat("x", i), "MatMul");
    product.add_input(i == 1 ? "w0" : absl::StrCat("x", i - 1));
    product.add_input(absl::StrCat("w", i));
    (*product.mutable_attr())["transpose_b"].set_b(i % 2 == 0);
  }
  const auto run = [&](int64_t limit_bytes) {
    cuda::simulator::Reset();
    const Stage stage =
        Stage::Create(recording, cuda::OpenDevice({}).value(), {.memory_limit_bytes = limit_bytes})
            .value();
    for (int i = 0; i <= kLayers; ++i) {
      const HostTensor weights(DType::kFloat32, {i == 0 ? 2 : 256, i == 0 ? 256 : kElements / 256});
      std::ranges::fill(weights.values<float>(), 0.001F * (i + 1));
      EXPECT_EQ(stage.session->WriteVariable(absl::StrCat("w", i), weights), absl::OkStatus());
    }
    const StepRequest step = {.signature = {.fetches = {absl::StrCat("x", kLayers)}}, .feeds = {}};
    return stage.session->Run(step).value().fetches[0].DoubleAt(0);
  };
  const double expected = run(16 << 20);
  constexpr int64_t kWeightBytes = kElements * sizeof(float);
  EXPECT_EQ(run(9 * kWeightBytes / 2), expected);
  EXPECT_GE(cuda::simulator::ReadCounters().bytes_beside_kernels, kLayers * kWeightBytes);
}

INSTANTIATE_TEST_SUITE_P(, StepCost,
                         testing::Values(Budget{"mlp", 45, 1}, Budget{"gru_unrolled", 275, 2},
                                         Budget{"lstm", 260, 16}, Budget{"convnet", 120, 24},
                                         Budget{"transformer", 215, 1}),
                         [](const auto& info) { return info.param.model; });

}  // namespace
}  // namespace berth
