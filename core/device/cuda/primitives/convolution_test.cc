// The real cuDNN plans every convolution of ResNet-50 and MobileNetV2 for cards that are described
// to it, which needs no GPU.

#include "core/device/cuda/primitives/convolution.h"

#include <gtest/gtest.h>

#include <cstdio>
#include <set>
#include <tuple>

#include "absl/strings/str_format.h"
#include "core/base/units.h"

namespace berth::cuda {
namespace {

using enum Convolution::Kind;

struct Layer {
  int64_t side, inputs, outputs, size, stride, groups;
  auto operator<=>(const Layer&) const = default;
};

// Those of bench/models.py, but for the 1 x 1 layers, which are matrix products.
std::multiset<Layer> ResNet50() {
  std::multiset<Layer> layers = {{224, 3, 64, 7, 2, 1}};
  int64_t side = 56;
  for (const auto& [width, blocks] : {std::pair{64, 3}, {128, 4}, {256, 6}, {512, 3}}) {
    const int64_t stride = width == 64 ? 1 : 2;
    layers.insert({side, width, width, 3, stride, 1});
    side /= stride;
    for (int block = 1; block < blocks; ++block) layers.insert({side, width, width, 3, 1, 1});
  }
  return layers;
}

std::multiset<Layer> MobileNetV2() {
  std::multiset<Layer> layers = {{224, 3, 32, 3, 2, 1}};
  constexpr int64_t kDepthwise[][3] = {{112, 32, 1}, {112, 96, 2}, {56, 144, 1}, {56, 144, 2},
                                       {28, 192, 1}, {28, 192, 2}, {14, 384, 1}, {14, 576, 1},
                                       {14, 576, 2}, {7, 960, 1}};
  for (const auto& [side, channels, stride] : kDepthwise) {
    layers.insert({side, channels, channels, 3, stride, channels});
  }
  return layers;
}

// With SAME padding.
KernelSpec SpecOf(const Layer& layer, int64_t batch, Convolution::Kind kind, DType dtype) {
  const auto [side, inputs, outputs, size, stride, groups] = layer;
  const int64_t cells = (side + stride - 1) / stride;
  const int64_t before = std::max<int64_t>((cells - 1) * stride + size - side, 0) / 2;
  const Convolution convolution = {
      kind, {{size, size}, {stride, stride}, {1, 1}, {before, before}}, groups};
  const Layout x = Layout::Dense(dtype, {batch, side, side, inputs});
  const Layout w = Layout::Dense(dtype, {size, size, inputs / groups, outputs});
  const Layout y = Layout::Dense(dtype, {batch, cells, cells, outputs});
  if (kind == kForward) return {convolution, {x, w}, {y}};
  return kind == kInputGradient ? KernelSpec{convolution, {y, w}, {x}}
                                : KernelSpec{convolution, {x, y}, {w}};
}

struct DescribedCard {
  const char* name;
  int version, multiprocessors, shared_bytes, blocks, threads, cache_bytes;
};
constexpr DescribedCard kH100 = {"NVIDIA H100 80GB HBM3", 900, 132, 232448, 32, 2048, 50 << 20};
constexpr DescribedCard kRtx3060 = {"NVIDIA GeForce RTX 3060", 860, 28, 101376, 16, 1536, 3 << 20};

Descriptor Describe(const DescribedCard& card) {
  const std::string json = absl::StrFormat(
      R"({"deviceName":"%s","deviceVer":%d,"multiProcessorCount":%d,"maxSharedMemoryPerBlockOptin":%d,)"
      R"("maxCtasPerSM":%d,"maxThreadsPerSM":%d,"l2CacheSize":%d,"warpSize":32,)"
      R"("maxSharedMemoryPerBlock":49152,"reservedSharedMemoryPerBlock":1024,"regsPerBlock":65536,)"
      R"("maxRegistersPerSM":65536,"maxThreadsPerBlock":1024,"totalGlobalMem":12000000000,)"
      R"("smClockRateKHz":1800000,"memClockRateKHz":2619000,"maxBlockSize":[1024,1024,64],)"
      R"("maxGridSize":[2147483647,65535,65535],"supportCoopLaunch":1,"pciDeviceId":0,)"
      R"("isTccDriver":0,"cudaDeviceId":0,"driverVer":13000})",
      card.name, card.version, card.multiprocessors, card.shared_bytes, card.blocks, card.threads,
      card.cache_bytes);
  Descriptor properties(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR);
  properties
      .SetArray(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, std::ssize(json) + 1,
                json.c_str())
      .Finalize();
  return properties;
}

// The workspace of all calls of a training step together. Expects a plan for each.
int64_t PlanAll(const DescribedCard& card, const std::multiset<Layer>& layers, int64_t batch,
                DType dtype, bool allow_tf32) {
  const Descriptor properties = Describe(card);
  EXPECT_TRUE(properties.ok());
  int64_t total = 0;
  for (const Layer& layer : std::set(layers.begin(), layers.end())) {
    for (const auto kind : {kForward, kInputGradient, kFilterGradient}) {
      if (kind == kInputGradient && layer.inputs == 3) continue;
      KernelSpec spec = SpecOf(layer, batch, kind, dtype);
      spec.allow_tf32 = allow_tf32;
      const ConvolutionProblem problem =
          ProblemOf(std::get<Convolution>(spec.primitive), spec).value();
      const int alignment = IsHalf(dtype) || allow_tf32 ? 16 : SizeOf(dtype);
      const auto plan = PlanConvolution(&properties, problem, alignment);
      EXPECT_NE(plan, nullptr) << card.name << ": " << SpecString(spec);
      if (plan != nullptr) total += plan->workspace_bytes * layers.count(layer);
    }
  }
  std::printf("%s, batch %ld, %s%s: %s of workspace\n", card.name, batch,
              std::string(DTypeName(dtype)).c_str(), allow_tf32 ? " with TF32" : "",
              FormatBytes(total).c_str());
  return total;
}

TEST(RealCudnn, PlansTheModelsAtEachPrecision) {
  for (const auto& layers : {ResNet50(), MobileNetV2()}) {
    PlanAll(kH100, layers, 8, DType::kFloat32, true);
    for (const DType dtype : {DType::kFloat32, DType::kFloat16, DType::kBfloat16}) {
      PlanAll(kH100, layers, 8, dtype, false);
    }
    PlanAll(kRtx3060, layers, 8, DType::kFloat32, false);
  }
}

// For strided 3 x 3 layers, all of cuDNN's float32 engines copy the operands.
TEST(RealCudnn, Float32TakesLittleWorkspace) {
  EXPECT_LT(PlanAll(kH100, ResNet50(), 32, DType::kFloat32, false), 200 * kMiB);
}

}  // namespace
}  // namespace berth::cuda
