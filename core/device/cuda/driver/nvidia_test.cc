// What NVIDIA's real libraries can check without a GPU.

#include <gmock/gmock.h>

#include <cstdlib>

#include "core/device/cuda/driver/blas.h"
#include "core/device/cuda/driver/dnn.h"
#include "core/device/plugin.h"

namespace berth::cuda {
namespace {

using enum Convolution::Kind;
using enum DType;
using testing::HasSubstr;

ConvolutionProblem Grouped(Convolution::Kind kind, DType dtype) {
  return {kind, dtype, {2, 9, 11, 6}, {8, 3, 2, 3}, {2, 5, 9, 8}, {2, 1}, {1, 2}, {1, 0}};
}

TEST(Cudnn, AcceptsOurDescriptions) {
  for (const auto kind : {kForward, kInputGradient, kFilterGradient}) {
    for (const DType dtype : {kFloat32, kFloat64}) {
      const ConvolutionProblem volume = {
          kind,      dtype,     {1, 4, 5, 6, 1}, {2, 1, 2, 3, 1}, {1, 4, 4, 6, 2},
          {1, 1, 1}, {1, 1, 1}, {0, 0, 1}};
      for (const ConvolutionProblem& problem : {Grouped(kind, dtype), volume}) {
        EXPECT_EQ(ConvolutionDescription(problem, SizeOf(dtype)).operation.result(),
                  CUDNN_STATUS_SUCCESS);
      }
    }
  }
}

TEST(Cudnn, RefusesAWrongShape) {
  ConvolutionProblem problem = Grouped(kForward, kFloat32);
  ++problem.y[1];
  EXPECT_FALSE(ConvolutionDescription(problem, 4).operation.ok());
}

TEST(Cublas, AcceptsOurDescriptions) {
  for (const DType dtype : {kFloat16, kBfloat16, kFloat32, kFloat64}) {
    const GemmProblem problem = {dtype, 3, 4, 5, 2, {true, 3, 15}, {false, 4, 0}, {false, 4, 12}};
    EXPECT_EQ(GemmPlan::Describe(problem).status(), absl::OkStatus());
  }
}

std::string LoadFailure(const char* path, int ordinal = 0) {
  setenv("BERTH_CUDA_PLUGIN", path, 1);
  return std::string(LoadCudaDevice({.ordinal = ordinal}).status().message());
}

TEST(Plugin, SaysWhyItCannotStart) {
  EXPECT_THAT(LoadFailure("/absent.so"), HasSubstr("there is no CUDA plug-in at /absent.so"));
  EXPECT_THAT(LoadFailure("bazel/tsan.supp"), HasSubstr("cannot load the CUDA plug-in"));
  // Whether or not this machine has a driver, it lacks that card.
  EXPECT_THAT(LoadFailure("core/device/cuda/libberth_cuda.so", 999), HasSubstr("NVIDIA driver"));
}

}  // namespace
}  // namespace berth::cuda
