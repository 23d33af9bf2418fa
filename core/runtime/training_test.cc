// A model that is trained from text, with no front end linked.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/ir/text/text.h"
#include "core/runtime/module_runner.h"

namespace berth {
namespace {

constexpr std::string_view kInitialize = R"(
  @w = variable "w" unbound : float32[2,1]
  %zeros = constant float32[2,1] {0, 0} : box
  bind @w %zeros
)";

// Linear regression, by gradient descent on the sum of squared errors.
constexpr std::string_view kStep = R"(
  @w = variable "w" : float32[2,1]
  %rate = constant {0.05} : float32[]
  %fed_x = parameter
  %fed_y = parameter
  %x = unbox %fed_x : float32[4,2]
  %y = unbox %fed_y : float32[4,1]
  %w = read @w : float32[2,1]
  %guess = matmul %x, %w : float32[4,1]
  %error = map {Sub(in0, in1)} %guess, %y : float32[4,1]
  %loss = reduce<axes=2> {Mul(in0, in0)} %error : float32[]
  %slope = matmul %x[2,4]{1,2}, %error : float32[2,1]
  %new = map {Sub(in0, Mul(in1, in2))} %w, %slope, %rate[2,1]{0,0} : float32[2,1]
  write @w %new
  %fetched_loss = box<to_host=true> %loss : box
  %fetched_w = box<to_host=true> %new : box
  return %fetched_loss, %fetched_w
)";

TEST(Training, ALineIsFitted) {
  ModuleRunner runner;
  const TextBindings bindings{
      {{"w", std::make_shared<Variable>("w", DType::kFloat32, PartialShape())}}};
  const Module step = ParseModule(kStep, bindings).value();
  const std::vector<Datum> batch = {HostTensor::Of<float>({4, 2}, {0, 1, 1, 1, 2, 1, 3, 1}),
                                    HostTensor::Of<float>({4, 1}, {-1, 2, 5, 8})};
  EXPECT_TRUE(absl::IsFailedPrecondition(runner.Run(step, batch).status()));
  ASSERT_EQ(runner.Run(ParseModule(kInitialize, bindings).value()).status(), absl::OkStatus());

  std::vector<Datum> fetched = runner.Run(step, batch).value();
  EXPECT_EQ(std::get<HostTensor>(fetched[0]).DoubleAt(0), 94);
  for (int i = 0; i < 200; ++i) fetched = runner.Run(step, batch).value();
  EXPECT_THAT(std::get<HostTensor>(fetched[1]).values<float>(),
              testing::Pointwise(testing::FloatNear(1e-3), {3.0F, -1.0F}));
}

}  // namespace
}  // namespace berth
