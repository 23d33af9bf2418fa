#include "core/ir/builder/builder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"
#include "core/ir/builder/padding.h"
#include "core/ir/text/text.h"
#include "core/ir/verify.h"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class BuilderTest : public testing::Test {
 protected:
  Value Integers(absl::Span<const int64_t> values) {
    return builder_.Integers(DType::kInt32, values);
  }

  Value Fed(const HostTensor& example) { return builder_.Parameter(Type::Of(example), example); }

  // A tensor that the builder can know nothing of.
  Value Unknown(DType dtype, const Shape& shape) {
    return builder_.Parameter(Type::Tensor(dtype, shape), {});
  }

  Dims Folded(const Value& value) { return builder_.ConstantOf(value).value().ToIntegers(); }

  std::string Finish(const Value& result) {
    builder_.AddResult(builder_.Boxed(result));
    const Module module = std::move(builder_).Finish();
    EXPECT_EQ(Verify(module), absl::OkStatus());
    return PrintModule(module);
  }

  Builder builder_;
};

TEST_F(BuilderTest, SmallConstantsFold) {
  const Value x = Reshape(Concat({Integers({1, 2, 3}), Integers({4, 5, 6})}, 0), {2, 3});
  EXPECT_THAT(Folded(Sum(x * x, {0})), ElementsAre(17, 29, 45));
  EXPECT_THAT(Folded(Flatten(Transpose(x, {1, 0}))), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(Folded(Pad(Integers({7}), {1}, {2}, Pick(Integers({9}), 0, 0))),
              ElementsAre(9, 7, 9, 9));
  EXPECT_THAT(Folded(Bitcast(Integers({258}), DType::kUint8)), ElementsAre(2, 1, 0, 0));
  EXPECT_TRUE(builder_.module().operations.empty());
}

TEST_F(BuilderTest, ViewsEmitNothing) {
  const Value x = Unknown(DType::kFloat32, {4, 6});
  EXPECT_THAT(Finish(-Reverse(Transpose(Narrow(x, 1, 2, 3), {1, 0}), 0)),
              HasSubstr("%2 = map {Neg(in0)} %1[3,4]{-1,6}+4 : float32[3,4]"));
}

TEST_F(BuilderTest, TheFirstErrorIsKept) {
  const Value sum = Unknown(DType::kInt32, {2}) + Integers({1, 2, 3});
  EXPECT_FALSE(Reshape(sum, {7}).valid());
  EXPECT_THAT(builder_.status().message(), HasSubstr("Incompatible shapes: [2] vs. [3]"));
}

TEST_F(BuilderTest, WhatIsKnownFromAFeedIsProbed) {
  const auto lengths = [](int32_t a, int32_t b) { return HostTensor::Of<int32_t>({2}, {a, b}); };
  const Value longest = ReduceOver(Combiner::kMax, Fed(lengths(3, 8)), {0});
  EXPECT_EQ(builder_.Known(longest).value().IntegerAt(0), 8);
  const Probe probe = builder_.TakeProbes().at(0);
  EXPECT_TRUE(probe.Holds({lengths(8, 1)}));
  EXPECT_FALSE(probe.Holds({lengths(3, 9)}));
}

TEST_F(BuilderTest, WhatIsNotKnownInterrupts) {
  EXPECT_FALSE(builder_.Known(Unknown(DType::kInt32, {})).ok());
  EXPECT_TRUE(builder_.TakeInterruption());
  EXPECT_EQ(builder_.status(), absl::OkStatus());
}

TEST_F(BuilderTest, AValueIsExportedFromEachRegionAroundIt) {
  const Value x = Unknown(DType::kBool, {});
  builder_.OpenIf(x, true);
  builder_.OpenIf(x, true);
  const Value inner = Not(x);
  builder_.CloseIf();
  builder_.CloseIf();
  EXPECT_THAT(Finish(inner), HasSubstr("  %3 = end_if %2 : bool[]\n%4 = end_if %3 : bool[]\n"));
}

TEST_F(BuilderTest, ACountOfRowsKeepsItsBoundThroughAShape) {
  const Value positions = PaddedTruePositions(Unknown(DType::kBool, {5}));
  const Value shape = Concat({Flatten(CountRows(positions, DType::kInt32)), Integers({4})}, 0);
  EXPECT_EQ(BoundOf(Pick(shape, 0, 0)).value().bound, 5);
  EXPECT_FALSE(BoundOf(Pick(shape, 0, 1)));
  EXPECT_FALSE(BoundOf(Min(*positions.rows(), 5)));
}

}  // namespace
}  // namespace berth
