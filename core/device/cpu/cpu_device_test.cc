#include "core/device/cpu/cpu_device.h"

#include <limits>
#include <tuple>

#include "core/device/conformance/conformance.h"
#include "core/device/conformance/operands.h"
#include "core/device/conformance/trial.h"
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

// Too large for the simulator: each takes another path through Winograd's kernel, or through that
// of a filter's gradient. Whole numbers keep them exact.
TEST(CpuDeviceTest, ConvolvesManyChannels) {
  struct Case {
    Shape x;
    Shape y;
    Window window;
    int64_t groups = 1;
  };
  const Case cases[] = {{{1, 13, 11, 35}, {1, 13, 11, 33}, {{3, 3}, {1, 1}, {1, 1}, {1, 1}}},
                        {{2, 10, 9, 32}, {2, 8, 11, 32}, {{3, 3}, {1, 1}, {1, 1}, {0, 3}}},
                        {{2, 35, 33, 32}, {2, 35, 33, 32}, {{3, 3}, {1, 1}, {1, 1}, {1, 1}}},
                        {{1, 12, 12, 130}, {1, 12, 12, 128}, {{3, 3}, {1, 1}, {1, 1}, {1, 1}}},
                        {{2, 40, 19, 70}, {2, 20, 15, 16}, {{3, 3}, {2, 1}, {1, 2}, {1, 0}}, 2},
                        {{2, 24, 26, 40}, {2, 12, 13, 9}, {{3, 4}, {2, 2}, {1, 1}, {0, 1}}}};
  const auto device = CreateCpuDevice(2);
  for (const auto& [x_shape, y_shape, window, groups] : cases) {
    using enum Convolution::Kind;
    const Layout x = Layout::Dense(DType::kFloat32, x_shape);
    const Layout y = Layout::Dense(DType::kFloat32, y_shape);
    const Layout w = Layout::Dense(
        DType::kFloat32, {window.size[0], window.size[1], x_shape[3] / groups, y_shape[3]});
    for (const KernelSpec& spec :
         {KernelSpec{Convolution{kForward, window, groups}, {x, w}, {y}},
          KernelSpec{Convolution{kInputGradient, window, groups}, {y, w}, {x}},
          KernelSpec{Convolution{kFilterGradient, window, groups}, {x, y}, {w}}}) {
      const conformance::Fill fill = conformance::Integers(-3, 3);
      EXPECT_EQ(conformance::Check(**device, {spec, {fill, fill}}), absl::OkStatus());
    }
  }
}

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
