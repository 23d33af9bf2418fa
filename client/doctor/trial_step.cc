#include <algorithm>
#include <cmath>

#include "client/doctor/findings.h"
#include "core/base/status.h"
#include "core/base/units.h"
#include "core/frontends/tensorflow/ops/standard_ops.h"
#include "core/frontends/tensorflow/session/graph_session.h"
#include "core/memory/heap.h"
#include "core/runtime/engine.h"
#include "google/protobuf/text_format.h"
#include "proto/tensorflow/graph.pb.h"

namespace berth {
namespace {

// On a GPU: cuBLAS, cuDNN, and a kernel that NVRTC compiles.
constexpr char kGraph[] = R"pb(
  node {
    name: "x"
    op: "Placeholder"
    attr {
      key: "dtype"
      value { type: DT_FLOAT }
    }
  }
  node {
    name: "product"
    op: "BatchMatMulV2"
    input: [ "x", "x" ]
  }
  node {
    name: "convolution"
    op: "Conv2D"
    input: [ "product", "x" ]
    attr {
      key: "strides"
      value { list { i: [ 1, 1, 1, 1 ] } }
    }
    attr {
      key: "padding"
      value { s: "VALID" }
    }
  }
  node { name: "root" op: "Sqrt" input: "convolution" }
)pb";

// With halves in x, each product is 8 × ¼ = 2 and each convolution 64 × 2 × ½ = 64.
constexpr float kExpected = 8;

// Enough for the step to become a CUDA graph.
constexpr int kSteps = 5;

absl::Status RunAndCompare(Engine& engine) {
  tensorflow::GraphDef graph;
  if (!google::protobuf::TextFormat::ParseFromString(kGraph, &graph)) return Internal("bad graph");
  const HostTensor x(DType::kFloat32, {1, 8, 8, 8});
  std::ranges::fill(x.values<float>(), 0.5F);

  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<GraphSession> session,
                         GraphSession::Open(engine, StandardOps(), {}));
  BERTH_RETURN_IF_ERROR(session->Extend(graph, std::nullopt).status());
  const StepRequest step = {.signature = {.feeds = {"x"}, .fetches = {"root"}}, .feeds = {x}};
  StepResult result;
  for (int i = 0; i < kSteps; ++i) {
    BERTH_ASSIGN_OR_RETURN(result, session->Run(step));
  }
  for (const float value : result.fetches[0].values<float>()) {
    if (!(std::abs(value - kExpected) < 1e-3)) {
      return Internal("the step gave ", value, " instead of ", kExpected);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Findings> Try(absl::StatusOr<std::unique_ptr<Device>> device) {
  BERTH_RETURN_IF_ERROR(device.status());
  BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine,
                         Engine::Create(*std::move(device), {.log = [](std::string_view) {}}));
  BERTH_RETURN_IF_ERROR(RunAndCompare(*engine));
  Findings findings = {
      {Finding::Level::kOk, "trial step",
       absl::StrCat("ran on ", engine->device().name, ", where a server would take up to ",
                    FormatBytes(engine->heap().stats().limit_bytes))}};
  for (const Fallback& fallback : engine->fallbacks()) {
    findings.push_back({Finding::Level::kWarning, "fallback", fallback.ToString(),
                        fallback.reason == "disabled"
                            ? "Unset BERTH_CUDA_DISABLE."
                            : "Results are right, but slow. Report this with the output of "
                              "tools/gpu-check."});
  }
  return findings;
}

}  // namespace

Findings TrialStep(absl::StatusOr<std::unique_ptr<Device>> device) {
  const absl::StatusOr<Findings> outcome = Try(std::move(device));
  if (outcome.ok()) return *outcome;
  return {{Finding::Level::kError, "trial step", std::string(outcome.status().message()),
           absl::IsResourceExhausted(outcome.status())
               ? "Lift any limit above, and end the programs that hold the device's memory."
               : "See with `nvidia-smi` whether the card works and admits another process. If so, "
                 "report this with the output of tools/gpu-check."}};
}

}  // namespace berth
