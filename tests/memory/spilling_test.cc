// The runtime over the CUDA device, on the simulator.

#include <gtest/gtest.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/device/cuda/cuda_device.h"
#include "core/device/cuda/simulator/simulator.h"
#include "core/frontends/tensorflow/ops/standard_ops.h"
#include "core/frontends/tensorflow/session/graph_session.h"
#include "core/runtime/engine.h"
#include "proto/tensorflow/graph.pb.h"

namespace berth::cuda {
namespace {

// A chain of operations on weights that do not fit on the card together.
TEST(Spilling, FetchesWeightsBesideKernelsAndChangesNoResult) {
  constexpr int kLayers = 12;
  constexpr int64_t kElements = 32 << 10;
  tensorflow::GraphDef graph;
  const auto add = [&](const std::string& name, const std::string& op) -> tensorflow::NodeDef& {
    tensorflow::NodeDef& node = *graph.add_node();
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
  simulator::Counters before;
  const auto run = [&](int64_t limit_bytes) {
    simulator::Reset();
    const auto engine =
        Engine::Create(OpenDevice({}).value(), {.memory_limit_bytes = limit_bytes}).value();
    const auto session = GraphSession::Open(*engine, StandardOps(), {}).value();
    EXPECT_EQ(session->Extend(graph, std::nullopt).status(), absl::OkStatus());
    for (int i = 0; i <= kLayers; ++i) {
      const HostTensor weights(DType::kFloat32, {i == 0 ? 2 : 256, i == 0 ? 256 : kElements / 256});
      std::ranges::fill(weights.values<float>(), 0.001F * (i + 1));
      EXPECT_EQ(session->WriteVariable(absl::StrCat("w", i), weights), absl::OkStatus());
    }
    const StepRequest step = {.signature = {.fetches = {absl::StrCat("x", kLayers)}}, .feeds = {}};
    before = simulator::ReadCounters();
    return session->Run(step).value().fetches[0].DoubleAt(0);
  };
  const double expected = run(16 << 20);
  constexpr int64_t kWeightBytes = kElements * sizeof(float);
  EXPECT_EQ(run(9 * kWeightBytes / 2), expected);
  const simulator::Counters after = simulator::ReadCounters();
  const auto weights = [&](int64_t simulator::Counters::* bytes) {
    return (after.*bytes - before.*bytes) / kWeightBytes;
  };
  const int64_t in = weights(&simulator::Counters::bytes_to_device);
  const int64_t out = weights(&simulator::Counters::bytes_to_host);
  EXPECT_GE(in, kLayers - 4);
  EXPECT_LE(out, 4) << "Only the weights that began on the card have no copy on the host.";
  EXPECT_GE(weights(&simulator::Counters::bytes_beside_kernels), 2 * (in + out) / 3);
}

}  // namespace
}  // namespace berth::cuda
