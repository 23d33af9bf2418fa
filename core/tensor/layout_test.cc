#include "core/tensor/layout.h"

#include <cmath>
#include <limits>

#include "core/tensor/half.h"
#include "gtest/gtest.h"

namespace berth {
namespace {

constexpr DType kFloat = DType::kFloat32;

TEST(LayoutTest, ReshapesWhatStridesCanExpress) {
  const Layout columns{kFloat, {4, 6}, {12, 1}};  // The left half of a [4, 12].
  EXPECT_EQ(columns.Reshaped({2, 2, 1, 3, 2}),
            (Layout{kFloat, {2, 2, 1, 3, 2}, {24, 12, 0, 2, 1}}));
  EXPECT_EQ(columns.Reshaped({24}), std::nullopt);
  EXPECT_EQ((Layout{kFloat, {4, 6}, {0, 0}}).Reshaped({3, 8}), (Layout{kFloat, {3, 8}, {0, 0}}));
}

TEST(LayoutTest, CoalescesOnlyWhereAllAgreeAndNotAcrossTheBoundary) {
  Layout layouts[] = {Layout::Dense(kFloat, {2, 3, 1, 4, 5}),
                      {kFloat, {2, 3, 1, 4, 5}, {0, 0, 0, 5, 1}}};
  EXPECT_EQ(CoalesceAxes(layouts, 1), 1);
  EXPECT_EQ(layouts[0], Layout::Dense(kFloat, {2, 3, 20}));
  EXPECT_EQ(layouts[1], (Layout{kFloat, {2, 3, 20}, {0, 0, 1}}));
}

TEST(ShapeTest, RefusesNegativeAndOverflowingSizes) {
  EXPECT_TRUE(ValidateShape({0, 3}).ok());
  EXPECT_FALSE(ValidateShape({-1, -2}).ok());
  EXPECT_FALSE(ValidateShape({int64_t{1} << 32, 0, int64_t{1} << 32}).ok());
}

TEST(HalfTest, EveryFloat16SurvivesARoundTrip) {
  for (unsigned bits = 0; bits < 0x10000; ++bits) {
    const auto value = static_cast<float>(BitCast<Float16>(static_cast<uint16_t>(bits)));
    if (!std::isnan(value)) {
      ASSERT_EQ(Float16(value).bits, bits);
    }
  }
}

TEST(HalfTest, RoundsTiesToEven) {
  EXPECT_EQ(static_cast<float>(Float16(2049.0F)), 2048.0F);
  EXPECT_EQ(static_cast<float>(Float16(2051.0F)), 2052.0F);
  EXPECT_EQ(static_cast<float>(Float16(65520.0F)), std::numeric_limits<float>::infinity());
  EXPECT_EQ(static_cast<float>(Bfloat16(257.0F)), 256.0F);
  EXPECT_EQ(static_cast<float>(Bfloat16(259.0F)), 260.0F);
}

}  // namespace
}  // namespace berth
