#include "core/base/host_blocks.h"

#include "gtest/gtest.h"

namespace berth {
namespace {

constexpr int64_t kLarge = 8 << 20;

TEST(HostBlocksTest, AFreedBlockServesOneRequestOfItsSize) {
  const void* const freed = AllocateHostBlock(kLarge).get();
  const std::shared_ptr<void> first = AllocateHostBlock(kLarge - 100);
  const std::shared_ptr<void> second = AllocateHostBlock(kLarge);
  EXPECT_EQ(first.get(), freed);
  EXPECT_NE(second.get(), freed);
}

TEST(HostBlocksTest, EvenNothingHasAnAddress) { EXPECT_NE(AllocateHostBlock(0), nullptr); }

}  // namespace
}  // namespace berth
