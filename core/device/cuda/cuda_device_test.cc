// What the CUDA device promises beyond the conformance suite, over the simulator.

#include "core/device/cuda/cuda_device.h"

#include <gmock/gmock.h>

#include <thread>

#include "core/base/units.h"
#include "core/device/conformance/trial.h"
#include "core/device/cuda/jit/compiler.h"
#include "core/device/cuda/self_test.h"
#include "core/device/cuda/simulator/simulator.h"

namespace berth::cuda {
namespace {

using conformance::Dense;
using conformance::ExpressionBuilder;
using simulator::ReadCounters;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using enum DType;
using enum ScalarOp;

std::string OpenFailure(const simulator::Settings& settings, int ordinal = 0) {
  simulator::Reset(settings);
  return std::string(OpenDevice({.ordinal = ordinal}).status().message());
}

TEST(Open, NamesWhatIsMissing) {
  EXPECT_THAT(OpenFailure({.driver_version = 0}), HasSubstr("no NVIDIA driver"));
  EXPECT_THAT(OpenFailure({.driver_version = 11040}), HasSubstr("too old: it supports CUDA 11.4"));
  EXPECT_THAT(OpenFailure({.cards = 0}), HasSubstr("sees no GPU"));
  EXPECT_THAT(OpenFailure({.cards = 2}, 2), HasSubstr("no GPU 2: the NVIDIA driver sees 2"));
  EXPECT_THAT(OpenFailure({}, -1), HasSubstr("no GPU -1"));
  EXPECT_THAT(OpenFailure({.architecture = 35}),
              HasSubstr("too old: it has compute capability 3.5"));
}

// A device with two mapped pages.
class CudaDevice : public testing::Test {
 protected:
  static constexpr int64_t kBytes = 4 * kMiB;

  // The fault flag, the parameter block and the scratch memory have a page each here.
  static constexpr int64_t kOwnBytes = 6 * kMiB;

  void Open(const simulator::Settings& settings = {}, const CudaOptions& options = {}) {
    simulator::Reset(settings);
    device_ = OpenDevice(options).value();
    block_ = memory().Reserve(kBytes).value();
    ASSERT_EQ(memory().Map(block_, kBytes), absl::OkStatus());
  }

  void TearDown() override {
    kernels_.clear();
    device_.reset();
  }

  DeviceMemory& memory() { return device_->memory(); }

  // Operand i lies i * 64 KiB behind `first`, and the workspace in the second page.
  absl::Status Launch(const KernelSpec& spec, std::byte* first = nullptr) {
    BERTH_ASSIGN_OR_RETURN(kernels_.emplace_back(), device_->Prepare(spec));
    std::vector<void*> operands(spec.inputs.size() + spec.outputs.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      operands[i] = (first != nullptr ? first : block_) + i * 64 * kKiB;
    }
    return kernels_.back()->Launch({operands.data(), block_ + kBytes / 2});
  }

  std::unique_ptr<Device> device_;
  std::vector<std::unique_ptr<Kernel>> kernels_;
  std::byte* block_ = nullptr;
};

KernelSpec Scale(const Layout& input, double factor) {
  ExpressionBuilder scale;
  scale.Output(scale.Apply(kMul, scale.Input(kFloat32), scale.Constant(kFloat32, factor)));
  return {Map{scale.expression()}, {input}, {Dense(kFloat32, input.shape)}};
}

KernelSpec Sum(const Layout& input) {
  return {Reduce{Expression::Identity(kFloat32)}, {input}, {Dense(kFloat32, {input.shape[0]})}};
}

KernelSpec Product(bool accumulate) {
  const Layout matrix = Dense(kFloat32, {32, 32});
  return {MatMul{accumulate}, {matrix, matrix}, {matrix}};
}

TEST_F(CudaDevice, KeepsHeadroom) {
  Open({.memory_bytes = 256 * kMiB});
  EXPECT_EQ(memory().Capacity()->free_bytes, 0);
  constexpr int64_t kSpare = (256 - 384 / 2 - 4) * kMiB - kOwnBytes;
  std::byte* range = memory().Reserve(64 * kMiB).value();
  EXPECT_EQ(memory().Map(range, kSpare + 2 * kMiB).code(), absl::StatusCode::kResourceExhausted);
  ASSERT_EQ(memory().Map(range, kSpare), absl::OkStatus());
  EXPECT_EQ(memory().Unmap(range + 2 * kMiB, 4 * kMiB), absl::OkStatus());
  EXPECT_EQ(memory().Map(range + 2 * kMiB, 4 * kMiB), absl::OkStatus());

  TearDown();
  Open({.memory_bytes = 80 * kGiB});
  EXPECT_EQ(memory().Capacity()->free_bytes, 78 * kGiB - kBytes - kOwnBytes);
}

TEST_F(CudaDevice, NewShapesAndConstantsCompileNothing) {
  Open();
  for (const Layout& input :
       {Dense(kFloat32, {1, 1}), Dense(kFloat32, {64, 128}), Layout{kFloat32, {33, 7}, {1, 40}},
        Layout{kFloat32, {5, 9}, {0, 0}}}) {
    ASSERT_EQ(Launch(Scale(input, 1.0 / input.elements())), absl::OkStatus());
    ASSERT_EQ(Launch(Sum(input)), absl::OkStatus());
  }
  EXPECT_EQ(simulator::LoadedSources().size(), 2);
}

TEST_F(CudaDevice, AStepWaitsOnlyForItsResult) {
  Open();
  ASSERT_TRUE(device_->Synchronize().ok());
  const simulator::Counters before = ReadCounters();
  std::vector<float> values(1024, 1);
  for (int i = 0; i < 100; ++i) {
    ASSERT_EQ(memory().CopyToDevice(block_, values.data(), 4096), absl::OkStatus());
    ASSERT_EQ(Launch(Scale(Dense(kFloat32, {32, 32}), 2)), absl::OkStatus());
    ASSERT_EQ(Launch(Product(true)), absl::OkStatus());
  }
  ASSERT_EQ(memory().CopyToHost(values.data(), block_ + 64 * kKiB, 4), absl::OkStatus());
  ASSERT_TRUE(device_->Synchronize().ok());
  EXPECT_EQ(values[0], 2);
  const simulator::Counters after = ReadCounters();
  EXPECT_EQ(after.launches - before.launches, 200);
  EXPECT_EQ(after.synchronizations - before.synchronizations, 1);
  EXPECT_EQ(after.bytes_to_device, 409600);
  EXPECT_EQ(after.bytes_to_host, 4);
}

TEST_F(CudaDevice, AnyThreadMayTakeItsTurn) {
  Open();
  for (const KernelSpec& spec : {Scale(Dense(kFloat32, {8}), 2), Product(false)}) {
    std::thread([&] { EXPECT_EQ(Launch(spec), absl::OkStatus()); }).join();
  }
  std::thread([&] { EXPECT_EQ(memory().Zero(block_, 8), absl::OkStatus()); }).join();
  std::thread([&] { EXPECT_TRUE(device_->Synchronize().ok()); }).join();
}

TEST_F(CudaDevice, AnIllegalAddressLosesTheDevice) {
  Open();
  const KernelSpec scale = Scale(Dense(kFloat32, {8}), 2);
  ASSERT_EQ(Launch(scale, memory().Reserve(kBytes).value()), absl::OkStatus());
  float value = 0;
  for (const absl::Status& status :
       {device_->Synchronize().status(), Launch(scale), Launch(Product(false)),
        memory().CopyToHost(&value, block_, 4), memory().Capacity().status()}) {
    EXPECT_EQ(status.code(), absl::StatusCode::kUnavailable);
    EXPECT_THAT(status.message(), HasSubstr("restarts"));
  }
}

TEST_F(CudaDevice, Tf32IsAnOptIn) {
  const Layout image = Dense(kFloat32, {1, 4, 4, 32});
  const KernelSpec convolution = {Convolution{.window = {{1, 1}, {1, 1}, {1, 1}, {0, 0}}},
                                  {image, Dense(kFloat32, {1, 1, 32, 32})},
                                  {image}};
  for (const bool allow_tf32 : {false, true}) {
    TearDown();
    Open({}, {.allow_tf32 = allow_tf32});
    for (const KernelSpec& spec : {Product(false), convolution}) {
      const auto reals = conformance::Reals(1, 2);
      EXPECT_EQ(conformance::Check(*device_, {spec, {reals, reals}, {16}}).ok(), !allow_tf32);
      EXPECT_EQ(conformance::Check(*device_, {spec, {reals, reals}, {20000}}), absl::OkStatus());
    }
  }
}

TEST_F(CudaDevice, FallbacksAreCountedAndLoggedOnce) {
  std::vector<std::string> log;
  Open({.libraries_have_plans = false},
       {.log = [&](std::string_view line) { log.emplace_back(line); }});
  EXPECT_THAT(device_->fallbacks(), testing::IsEmpty());
  for (const bool accumulate : {false, true})
    ASSERT_EQ(Launch(Product(accumulate)), absl::OkStatus());
  EXPECT_THAT(device_->fallbacks(), testing::ElementsAre(testing::FieldsAre(
                                        "cublaslt", "no_plan", HasSubstr("[32,32]"), 2)));
  EXPECT_THAT(log, testing::ElementsAre(HasSubstr("without cublaslt (no_plan), first for matmul")));
}

TEST_F(CudaDevice, ARefusedAlgorithmIsAFallback) {
  Open({.products_refuse_their_algorithm = true});
  ASSERT_EQ(Launch(Product(false)), absl::OkStatus());
  EXPECT_EQ(device_->fallbacks().at(0).reason, "refused");
}

TEST_F(CudaDevice, ACardWithoutVirtualMemoryStillWorks) {
  Open({.has_virtual_memory = false});
  EXPECT_EQ(device_->fallbacks().at(0).facility, "vmm");
  const conformance::Trial trial = {Scale(Dense(kFloat32, {9}), 3), {conformance::Reals(0, 1)}};
  EXPECT_EQ(conformance::Check(*device_, trial), absl::OkStatus());
}

TEST_F(CudaDevice, HeadsAndLongBatchesTakeFewCalls) {
  Open();
  const auto launches_of = [&](const Layout& a, const Layout& b, const Layout& c) {
    const int64_t before = ReadCounters().launches;
    EXPECT_EQ(conformance::Check(*device_,
                                 {{MatMul{}, {a, b}, {c}},
                                  {conformance::Integers(-3, 3), conformance::Integers(-3, 3)}}),
              absl::OkStatus());
    return (ReadCounters().launches - before) / 2;  // A trial runs twice.
  };
  const Layout heads = conformance::Permuted(kFloat32, {8, 12, 4, 4}, {0, 2, 1, 3});
  EXPECT_EQ(launches_of(heads, heads, Dense(kFloat32, heads.shape)), 3);
  const Layout many = Dense(kFloat32, {140000, 1, 1});
  EXPECT_EQ(launches_of(many, many, many), 3);
  EXPECT_THAT(device_->fallbacks(), testing::IsEmpty());
}

TEST_F(CudaDevice, HalvesUseTheHardwaresConversions) {
  Open();
  ExpressionBuilder e;
  e.Output(e.Cast(e.Cast(e.Input(kFloat16), kFloat32), kBfloat16));
  e.Output(e.Cast(e.Input(kFloat32), kFloat16));
  const Layout half = Dense(kFloat16, {8});
  ASSERT_EQ(
      Launch({Map{e.expression()}, {half, Dense(kFloat32, {8})}, {Dense(kBfloat16, {8}), half}}),
      absl::OkStatus());
  const std::string source = simulator::LoadedSources().back();
  const std::string ptx = Compiler::For(990)->Compile(source).value().image;
  for (const char* conversion : {"cvt.f32.f16", "cvt.rn.f16.f32", "cvt.rn.bf16.f32"}) {
    EXPECT_THAT(ptx, HasSubstr(conversion));
  }
  EXPECT_EQ(Compiler::For(75)->Compile(source).status(), absl::OkStatus());
}

TEST(SelfTest, NamesThePrimitiveThatIsWrong) {
  const CudaOptions options = {.self_test = CudaOptions::SelfTest::kAlways};
  simulator::Reset({.fault = simulator::PlantedFault::kSwappedGemmOperands});
  const absl::Status status = OpenTestedDevice(options).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kDataLoss);
  EXPECT_THAT(status.message(), HasSubstr(", in matmul bias from float32[40,40]"));

  simulator::Reset();
  EXPECT_EQ(OpenTestedDevice(options).status(), absl::OkStatus());
  simulator::Reset();
  EXPECT_EQ(OpenTestedDevice({}).status(), absl::OkStatus());
  EXPECT_EQ(ReadCounters().launches, 0) << "a setup that has passed is not tested again";
}

TEST_F(CudaDevice, ACardNewerThanNvrtcGetsPtx) {
  Open({.architecture = 990});
  const conformance::Trial trial = {Scale(Dense(kFloat32, {9}), 3), {conformance::Reals(0, 1)}};
  EXPECT_EQ(conformance::Check(*device_, trial), absl::OkStatus());
}

// An update of four tensors and four scalars, with three results.
KernelSpec AdamLike() {
  ExpressionBuilder e;
  std::vector<int32_t> x(8);
  for (int32_t& input : x) input = e.Input(kFloat32);
  const int32_t m = e.Apply(kAdd, x[1], e.Apply(kMul, e.Apply(kSub, x[3], x[1]), x[4]));
  const int32_t v = e.Apply(kAdd, x[2], e.Apply(kMul, e.Apply(kMul, x[3], x[3]), x[5]));
  const int32_t step =
      e.Apply(kDiv, e.Apply(kMul, m, x[6]), e.Apply(kAdd, e.Apply(kSqrt, v), x[7]));
  for (const int32_t result : {e.Apply(kSub, x[0], step), m, v}) e.Output(result);
  const Layout all = Dense(kFloat32, {100});
  const Layout one = {kFloat32, {100}, {0}};
  return {Map{e.expression()}, {all, all, all, all, one, one, one, one}, {all, all, all}};
}

KernelSpec LstmLike() {
  ExpressionBuilder e;
  const auto gate = [&](ScalarOp op) { return e.Apply(op, e.Input(kFloat32)); };
  const int32_t kept = e.Apply(kMul, gate(kNeg), gate(kSigmoid));
  const int32_t cell = e.Apply(kAdd, kept, e.Apply(kMul, gate(kSigmoid), gate(kTanh)));
  e.Output(cell);
  e.Output(e.Apply(kMul, e.Apply(kTanh, cell), gate(kSigmoid)));
  const Layout all = Dense(kFloat32, {100});
  return {Map{e.expression()}, {all, all, all, all, all}, {all, all}};
}

// What predicts speed: vector accesses, no float64, no local memory, and registers for half a card.
TEST_F(CudaDevice, CommonKernelsAreLean) {
  Open();
  const Layout rows = Dense(kFloat32, {1, 8, 16});
  for (const KernelSpec& spec :
       {AdamLike(), LstmLike(), Sum(Dense(kFloat32, {8, 100})),
        KernelSpec{Gather{}, {rows, Dense(kInt32, {8})}, {rows}},
        KernelSpec{Pool{.window = {{1}, {1}, {1}, {0}}}, {rows}, {rows}}}) {
    ASSERT_EQ(Launch(spec), absl::OkStatus());
    const std::string source = simulator::LoadedSources().back();
    SCOPED_TRACE(PrimitiveString(spec.primitive));
    const std::string ptx = Compiler::For(990)->Compile(source).value().image;
    EXPECT_THAT(ptx, ContainsRegex("ld.global(.nc)?.v[24]"));
    EXPECT_EQ(ptx.find("st.global.wb.v4") != std::string::npos,
              !std::holds_alternative<Reduce>(spec.primitive));
    EXPECT_EQ(ptx.find(".f64"), std::string::npos);
    for (const int architecture : {75, 90, 120}) {
      const std::string log = Compiler::For(architecture)->Compile(source).value().log;
      EXPECT_THAT(log, HasSubstr(" registers"));
      EXPECT_THAT(log, Not(ContainsRegex("[1-9][0-9]* bytes (stack|spill)")));
      EXPECT_THAT(log, Not(ContainsRegex("Used (6[5-9]|[7-9][0-9]|[0-9]{3}) registers")));
    }
  }
}

}  // namespace
}  // namespace berth::cuda
