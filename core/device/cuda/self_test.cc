#include "core/device/cuda/self_test.h"

#include <cublasLt.h>
#include <cudnn.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <fstream>

#include "core/device/conformance/device_block.h"
#include "core/device/conformance/trial.h"
#include "core/device/cuda/cuda_device.h"
#include "core/device/cuda/driver/card.h"
#include "core/device/cuda/driver/launch_queue.h"
#include "core/device/cuda/jit/compiler.h"
#include "core/device/cuda/jit/disk_cache.h"

namespace berth::cuda {
namespace {

using conformance::Dense;
using conformance::Integers;
using conformance::Reals;
using conformance::Trial;
using enum DType;

// Whole numbers keep these exact with any algorithm and at any precision.
void AddLibraryTrials(DType dtype, std::vector<Trial>& trials) {
  const auto add = [&](const Primitive& primitive, const Shape& a, const Shape& b, const Shape& c) {
    trials.push_back({{primitive, {Dense(dtype, a), Dense(dtype, b)}, {Dense(dtype, c)}},
                      {Integers(-1, 1), Integers(-1, 1)}});
  };
  add(MatMul{}, {2, 96, 64}, {2, 64, 128}, {2, 96, 128});
  const Shape x = {2, 12, 12, 16};
  const Shape w = {3, 3, 16, 32};
  const Shape y = {2, 12, 12, 32};
  const Window window = {{3, 3}, {1, 1}, {1, 1}, {1, 1}};
  add(Convolution{Convolution::Kind::kForward, window}, x, w, y);
  add(Convolution{Convolution::Kind::kInputGradient, window}, y, w, x);
  add(Convolution{Convolution::Kind::kFilterGradient, window}, x, y, w);
}

std::vector<Trial> OneOfEachPrimitive() {
  const Layout matrix = Dense(kFloat32, {40, 40});
  const Layout line = Dense(kFloat32, {1, 2000, 1});
  const Layout indices = Dense(kInt32, {2000});
  const conformance::Fill numbers = Integers(-9, 9);
  conformance::ExpressionBuilder squash;
  squash.Output(squash.Apply(ScalarOp::kTanh, squash.Input(kFloat32)));
  std::vector<Trial> trials = {
      {{Map{squash.expression()}, {matrix}, {matrix}}, {Reals(-3, 3)}, {.epsilons = 8}},
      {{Reduce{Expression::Identity(kFloat32)},
        {Dense(kFloat32, {2, 9000})},
        {Dense(kFloat32, {2})}},
       {numbers}},
      {{Scan{}, {line}, {line}}, {numbers}},
      {{MatMul{.epilogue = MatMul::Epilogue::kBias},
        {matrix, matrix, Dense(kFloat32, {40})},
        {matrix}},
       {numbers, numbers, conformance::Cycle({1, NAN, -2})}},
      {{Pool{.window = {{2}, {1}, {1}, {0}}}, {line}, {line}}, {numbers}},
      {{Gather{}, {line, indices}, {line}}, {numbers, Integers(0, 1999)}},
      {{Scatter{Combiner::kSum}, {indices, Dense(kFloat32, {2000, 40})}, {matrix}},
       {Integers(0, 39), numbers, numbers}},
      {{Sort{}, {Dense(kFloat32, {1, 2000})}, {Dense(kFloat32, {1, 100}), Dense(kInt64, {1, 100})}},
       {Reals(-1, 1)}},
      {{Compact{}, {Dense(kBool, {100})}, {Dense(kInt64, {50})}}, {conformance::Cycle({0, 1})}},
      {{Random{}, {Dense(kUint64, {3})}, {Dense(kFloat32, {100})}, /*host_inputs=*/1},
       {Integers(1, 99)}}};
  for (const DType dtype : {kFloat32, kFloat16, kBfloat16}) AddLibraryTrials(dtype, trials);
  return trials;
}

// Adds a new number from the host to a cell in each of several steps, so that the later ones are a
// graph. It ends with a range check, which the last step fails.
absl::Status CheckReplay(Device& device) {
  constexpr int kSteps = LaunchQueue::kRunsBeforeCapture + 4;
  constexpr int32_t kAdditions = LaunchQueue::kShortestGraph;
  constexpr int32_t kTotal = kAdditions * kSteps * (kSteps + 1) / 2;
  conformance::ExpressionBuilder sum;
  const int32_t old = sum.Input(kInt32);
  sum.Output(sum.Apply(ScalarOp::kAdd, old, sum.Input(kInt32)));
  const Layout cell = Dense(kInt32, {1});
  BERTH_ASSIGN_OR_RETURN(
      const auto add,
      device.Prepare({Map{sum.expression()}, {cell, cell}, {cell}, /*host_inputs=*/2}));
  BERTH_ASSIGN_OR_RETURN(const auto check, device.Prepare({CheckRange{0, kTotal}, {cell}, {}}));
  return conformance::WithDeviceBlock(device.memory(), 4, [&](std::byte* block) -> absl::Status {
    BERTH_RETURN_IF_ERROR(device.memory().Zero(block, 4));
    for (int32_t step = 1; step <= kSteps; ++step) {
      const std::array<void*, 3> operands = {block, &step, block};
      for (int i = 0; i < kAdditions; ++i) BERTH_RETURN_IF_ERROR(add->Launch({operands.data()}));
      BERTH_RETURN_IF_ERROR(check->Launch({operands.data()}));
      BERTH_ASSIGN_OR_RETURN(const std::optional<Fault> fault, device.Synchronize());
      if (fault.value_or(Fault()).value != (step == kSteps ? kTotal : 0)) {
        return Internal("a sum or its range check is wrong in step ", step, " of a CUDA graph");
      }
    }
    return absl::OkStatus();
  });
}

// On a device of its own, whose fallbacks say nothing about the users' work.
absl::Status RunSelfTest(int ordinal) {
  BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<Device> device, OpenDevice({.ordinal = ordinal}));
  const std::vector<Trial> trials = OneOfEachPrimitive();
  // So that the kernels compile side by side.
  for (const Trial& trial : trials) device->Prepare(trial.spec).IgnoreError();
  absl::Status status;
  for (const Trial& trial : trials) {
    if (status.ok()) status = conformance::Check(*device, trial);
  }
  if (status.ok()) status = CheckReplay(*device);
  if (status.ok() || absl::IsResourceExhausted(status)) return status;
  return MakeError(absl::StatusCode::kDataLoss,
                   "the GPU fails Berth's self-test: ", status.message(),
                   ". BERTH_CUDA_DISABLE=cudnn,cublaslt,graphs,vmm, or a part of that, does "
                   "without what may be at fault.");
}

absl::StatusOr<std::string> DescribeSetup(int ordinal) {
  BERTH_ASSIGN_OR_RETURN(const Card card, FindCard(ordinal));
  BERTH_ASSIGN_OR_RETURN(const Compiler compiler, Compiler::For(card.architecture));
  std::string driver;
  std::getline(std::ifstream("/proc/driver/nvidia/version"), driver);
  return absl::StrCat(card.name, " ", card.uuid, " ", driver, " ", compiler.identity(),
                      " cuBLASLt ", cublasLtGetVersion(), " cuDNN ", cudnnGetVersion(), " without ",
                      absl::NullSafeStringView(std::getenv("BERTH_CUDA_DISABLE")));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> OpenTestedDevice(const CudaOptions& options) {
  if (options.self_test == CudaOptions::SelfTest::kNever) return OpenDevice(options);
  BERTH_ASSIGN_OR_RETURN(const std::string setup, DescribeSetup(options.ordinal));
  const DiskCache passed(DiskCache::DefaultDirectory("self-tests"));
  if (options.self_test == CudaOptions::SelfTest::kAlways || !passed.Get(setup)) {
    if (options.log) options.log("testing the GPU, its driver and its libraries against the CPU");
    BERTH_RETURN_IF_ERROR(RunSelfTest(options.ordinal));
    passed.Put(setup, "");
  }
  return OpenDevice(options);
}

}  // namespace berth::cuda

void berth::BerthOpenCudaDevice(const CudaOptions& options,
                                absl::StatusOr<std::unique_ptr<Device>>& device) {
  device = cuda::OpenTestedDevice(options);
}
