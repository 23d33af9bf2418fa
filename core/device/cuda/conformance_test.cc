// The conformance suite on the CUDA device over the simulator. Real NVRTC compiles every kernel.

#include <gtest/gtest.h>

#include "core/device/cuda/cuda_device.h"
#include "core/device/cuda/path_cases.h"
#include "core/device/cuda/simulator/simulator.h"

namespace berth::cuda {
namespace {

absl::Status RunCase(const ConformanceCase& test, const simulator::Settings& settings) {
  simulator::Reset(settings);
  const absl::StatusOr<std::unique_ptr<Device>> device = OpenDevice({});
  return device.ok() ? test.run(**device) : device.status();
}

std::vector<ConformanceCase> CasesOf(std::initializer_list<std::string_view> prefixes) {
  std::vector<ConformanceCase> cases = AllCases();
  std::erase_if(cases, [&](const ConformanceCase& test) {
    return std::ranges::none_of(prefixes,
                                [&](auto prefix) { return test.name.starts_with(prefix); });
  });
  return cases;
}

std::string CaseName(const testing::TestParamInfo<ConformanceCase>& info) {
  return info.param.name;
}

using LargeCard = testing::TestWithParam<ConformanceCase>;
TEST_P(LargeCard, Conforms) { EXPECT_EQ(RunCase(GetParam(), {}), absl::OkStatus()); }
INSTANTIATE_TEST_SUITE_P(, LargeCard, testing::ValuesIn(AllCases()), CaseName);

// Small operands fill this card, so they take the paths that large ones take on a real card.
using SmallCard = testing::TestWithParam<ConformanceCase>;
TEST_P(SmallCard, Conforms) {
  EXPECT_EQ(RunCase(GetParam(), {.multiprocessors = 1}), absl::OkStatus());
}
INSTANTIATE_TEST_SUITE_P(, SmallCard, testing::ValuesIn(CasesOf({"Reduce", "Scan"})), CaseName);

using WithoutLibraryPlans = testing::TestWithParam<ConformanceCase>;
TEST_P(WithoutLibraryPlans, Conforms) {
  EXPECT_EQ(RunCase(GetParam(), {.libraries_have_plans = false}), absl::OkStatus());
}
INSTANTIATE_TEST_SUITE_P(, WithoutLibraryPlans,
                         testing::ValuesIn(CasesOf({"MatMulTypes", "MatMulBatches", "Convolution",
                                                    "Fault", "Uneven"})),
                         CaseName);

using WithRefusedAlgorithms = testing::TestWithParam<ConformanceCase>;
TEST_P(WithRefusedAlgorithms, Conforms) {
  EXPECT_EQ(RunCase(GetParam(), {.products_refuse_their_algorithm = true}), absl::OkStatus());
}
INSTANTIATE_TEST_SUITE_P(, WithRefusedAlgorithms,
                         testing::ValuesIn(CasesOf({"MatMulEpilogues", "MatMulBatches"})),
                         CaseName);

int Failures(std::string_view prefix, simulator::PlantedFault fault) {
  return std::ranges::count_if(CasesOf({prefix}), [&](const ConformanceCase& test) {
    return !RunCase(test, {.fault = fault}).ok();
  });
}

TEST(PlantedFault, SwappedGemmOperandsFail) {
  EXPECT_GT(Failures("MatMul", simulator::PlantedFault::kSwappedGemmOperands), 0);
}

TEST(PlantedFault, MissingStreamSynchronizationFails) {
  EXPECT_GT(Failures("Gather", simulator::PlantedFault::kMissingStreamSynchronization), 0);
}

TEST(PlantedFault, MissingEventSynchronizationFails) {
  EXPECT_GT(Failures("LongTransfers", simulator::PlantedFault::kMissingEventSynchronization), 0);
}

}  // namespace
}  // namespace berth::cuda
