#include "core/device/cpu/cpu_device.h"

#include <limits>
#include <tuple>

#include "core/device/conformance/conformance.h"
#include "core/device/conformance/operands.h"
#include "gtest/gtest.h"
#include "hwy/targets.h"

namespace berth {
namespace {

struct Configuration {
  int64_t instruction_set;
  int threads;
};

constexpr Configuration kConfigurations[] = {{HWY_AVX3, 2}, {HWY_AVX2, 3}, {HWY_SSE2, 1}};

class CpuConformanceTest
    : public testing::TestWithParam<std::tuple<Configuration, ConformanceCase>> {
 protected:
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

TEST_P(CpuConformanceTest, Passes) {
  const auto& [configuration, test] = GetParam();
  if ((hwy::SupportedTargets() & configuration.instruction_set) == 0) {
    GTEST_SKIP() << "this processor lacks the instruction set";
  }
  hwy::SetSupportedTargetsForTest(configuration.instruction_set);
  const auto device = CreateCpuDevice(configuration.threads);
  ASSERT_TRUE(device.ok());
  EXPECT_EQ(test.run(**device), absl::OkStatus());
}

INSTANTIATE_TEST_SUITE_P(, CpuConformanceTest,
                         testing::Combine(testing::ValuesIn(kConfigurations),
                                          testing::ValuesIn(ConformanceCases())),
                         [](const auto& info) {
                           return std::get<1>(info.param).name + "_" +
                                  hwy::TargetName(std::get<0>(info.param).instruction_set);
                         });

TEST(CpuDeviceTest, FlushesSubnormalsOnEveryThreadButOnlyInKernels) {
  constexpr DType kType = DType::kFloat32;
  conformance::ExpressionBuilder builder;
  const int32_t x = builder.Input(kType);
  builder.Output(builder.Apply(ScalarOp::kMul, x, builder.Constant(kType, 0.5)));
  std::vector<float> values(1 << 20, std::numeric_limits<float>::min());
  const Layout layout = Layout::Dense(kType, {std::ssize(values)});
  const auto device = CreateCpuDevice(2);
  const auto kernel = (*device)->Prepare({Map{builder.expression()}, {layout}, {layout}});
  void* const operands[] = {values.data(), values.data()};
  ASSERT_EQ((*kernel)->Launch({operands}), absl::OkStatus());
  EXPECT_EQ(values, std::vector<float>(values.size(), 0));

  const volatile float least = std::numeric_limits<float>::min();
  EXPECT_GT(least / 2, 0);
}

TEST(CpuDeviceTest, RefusesWhatIsBeyondItsLimits) {
  EXPECT_EQ(CreateCpuDevice(-1).status().code(), absl::StatusCode::kInvalidArgument);

  Expression expression = Expression::Identity(DType::kInt32);
  expression.terms.resize(kMaxMapTerms + 1, {ScalarOp::kNeg, DType::kInt32});
  const Layout layout = Layout::Dense(DType::kInt32, {2});
  EXPECT_FALSE((*CreateCpuDevice(1))->Prepare({Map{expression}, {layout}, {layout}}).ok());
}

}  // namespace
}  // namespace berth
