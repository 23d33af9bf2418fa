#include "core/device/conformance/trial.h"

#include <functional>

#include "core/ir/reference/reference.h"
#include "core/memory/host_memory.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace berth::conformance {
namespace {

using ::testing::HasSubstr;
using Defect = std::function<void(float* input, float* output)>;

// Runs the reference and then does some damage.
class DefectiveDevice : public Device {
 public:
  explicit DefectiveDevice(Defect defect) : defect_(std::move(defect)) {}

  DeviceDescription description() const override { return {}; }
  DeviceMemory& memory() override { return memory_; }
  absl::StatusOr<std::optional<Fault>> Synchronize() override { return std::nullopt; }
  absl::StatusOr<std::unique_ptr<Kernel>> Prepare(const KernelSpec& spec) override {
    return std::make_unique<DefectiveKernel>(spec, defect_);
  }

 private:
  struct DefectiveKernel : Kernel {
    DefectiveKernel(KernelSpec spec, Defect defect)
        : spec(std::move(spec)), defect(std::move(defect)) {}

    absl::Status Launch(const LaunchArguments& arguments) override {
      RunReference(spec, arguments.operands);
      defect(static_cast<float*>(arguments.operands[0]),
             static_cast<float*>(arguments.operands[1]));
      return absl::OkStatus();
    }

    KernelSpec spec;
    Defect defect;
  };

  Defect defect_;
  HostMemory memory_;
};

// The verdict on a copy of 1, 2, 3 into every second element.
std::string Verdict(Defect defect) {
  constexpr DType kType = DType::kFloat32;
  DefectiveDevice device(std::move(defect));
  const KernelSpec spec{Map{Expression::Identity(kType)}, {Dense(kType, {3})}, {{kType, {3}, {2}}}};
  return Check(device, {spec, {Cycle({1, 2, 3})}, {.epsilons = 8}}).ToString();
}

TEST(TrialTest, AcceptsErrorsWithinTheTolerance) {
  EXPECT_EQ(Verdict([](float*, float* output) { output[0] += 5e-7F; }), "OK");
}

TEST(TrialTest, NamesAWrongElement) {
  EXPECT_THAT(Verdict([](float*, float* output) { output[2] += 1e-5F; }),
              HasSubstr("element 1 of output 0 is 2.00001"));
}

TEST(TrialTest, FindsStrayWrites) {
  for (const int position : {-1, 1, 5}) {
    EXPECT_THAT(Verdict([=](float*, float* output) { output[position] = 0; }),
                HasSubstr("outside the outputs"));
  }
  EXPECT_THAT(Verdict([](float* input, float*) { input[0] = 0; }),
              HasSubstr("outside the outputs"));
}

TEST(TrialTest, FindsResultsThatDependOnAddresses) {
  EXPECT_THAT(Verdict([](float*, float* output) {
                if (reinterpret_cast<uintptr_t>(output) % 16 != 0) output[0] += 5e-7F;
              }),
              HasSubstr("different bits"));
}

}  // namespace
}  // namespace berth::conformance
