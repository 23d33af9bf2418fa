#include "core/base/host_budget.h"

#include "gtest/gtest.h"

namespace berth {
namespace {

using enum HostGood;

TEST(HostBudgetTest, TheOneWhoExceedsAShareIsRefusedAndNobodyElse) {
  const auto all = std::make_shared<HostBudget>("all", nullptr);
  const auto ada = std::make_shared<HostBudget>("ada", all);
  const auto bob = std::make_shared<HostBudget>("bob", all);
  all->set_limit(kBytes, 100);
  ada->set_limit(kBytes, 50);
  const HostBudget::Scope as_ada(ada);
  HostCharge queue("the queue", "Shorten it.");
  ASSERT_TRUE(queue.Add(50).ok());
  EXPECT_EQ(queue.Add(1).message(),
            "the queue cannot take 1 B more: the limit on host memory is 50 B for ada, with 50 B "
            "in use. Shorten it.");
  {
    const HostBudget::Scope as_bob(bob);
    HostCharge table("the table", "");
    EXPECT_FALSE(table.Add(51).ok());
    EXPECT_EQ(bob->used(kBytes), 0);
    EXPECT_TRUE(table.Add(50).ok());
    EXPECT_EQ(all->used(kBytes), 100);
  }
  EXPECT_EQ(all->used(kBytes), 50);
  EXPECT_EQ(HostBudget::Current(), ada);
}

}  // namespace
}  // namespace berth
