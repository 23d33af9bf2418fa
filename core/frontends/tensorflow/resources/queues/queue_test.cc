#include "core/frontends/tensorflow/resources/queues/queue.h"

#include <future>

#include "core/ir/fake_step.h"
#include "gtest/gtest.h"

namespace berth {
namespace {

QueueSpec IntegerQueue(int64_t capacity) {
  return {.types = {DType::kInt64}, .shapes = {PartialShape{Shape{}}}, .capacity = capacity};
}

Queue::Tuple Integers(const Dims& values) {
  return {HostTensor::Of<int64_t>({std::ssize(values)}, values)};
}

// Starts `work` on a thread, and returns once it waits.
template <typename Work>
auto StartWaiting(FakeStep& step, Work work) {
  auto future = std::async(std::launch::async, work);
  step.suspended.wait(false);
  return future;
}

TEST(QueueTest, BatchMayExceedCapacity) {
  Queue queue("q", IntegerQueue(2));
  FakeStep consumer;
  FakeStep producer;
  auto batch = StartWaiting(consumer, [&] { return queue.DequeueMany(consumer, 5, false); });
  ASSERT_TRUE(queue.Enqueue(producer, Integers({1, 2, 3, 4, 5, 6, 7}), true).ok());
  EXPECT_EQ(*batch.get(), Integers({1, 2, 3, 4, 5}));
  EXPECT_EQ(queue.size(), 2);
}

TEST(QueueTest, AnOfferGoesInAsOthersMakeRoomUntilItIsWithdrawn) {
  Queue queue("q", IntegerQueue(2));
  FakeStep step;
  auto offer = *queue.StartEnqueue(Integers({1, 2, 3, 4, 5, 6, 7}), true);
  EXPECT_EQ(*queue.DequeueMany(step, 3, false), Integers({1, 2, 3}));
  offer.reset();
  ASSERT_TRUE(queue.Close(false).ok());
  EXPECT_EQ(*queue.DequeueMany(step, 9, true), Integers({4, 5}));
  EXPECT_FALSE(step.suspended);
}

TEST(QueueTest, CancelledDequeueLosesNothing) {
  Queue queue("q", IntegerQueue(4));
  FakeStep cancelled;
  FakeStep other;
  ASSERT_TRUE(queue.Enqueue(other, Integers({1, 2}), true).ok());
  auto batch = StartWaiting(cancelled, [&] { return queue.DequeueMany(cancelled, 3, false); });
  cancelled.cancelled = true;
  ASSERT_TRUE(queue.Enqueue(other, Integers({3}), true).ok());
  EXPECT_TRUE(absl::IsCancelled(batch.get().status()));
  EXPECT_EQ(*queue.DequeueMany(other, 3, false), Integers({1, 2, 3}));
}

TEST(QueueTest, WaitingEnqueueOutlivesClose) {
  Queue queue("q", IntegerQueue(1));
  FakeStep producer;
  FakeStep consumer;
  auto enqueue =
      StartWaiting(producer, [&] { return queue.Enqueue(producer, Integers({1, 2, 3}), true); });
  ASSERT_TRUE(queue.Close(false).ok());
  EXPECT_EQ(*queue.DequeueMany(consumer, 9, true), Integers({1, 2, 3}));
  EXPECT_TRUE(enqueue.get().ok());
  EXPECT_TRUE(absl::IsOutOfRange(queue.Dequeue(consumer).status()));
}

TEST(QueueTest, CloseCanCancelWaitingEnqueue) {
  Queue queue("q", IntegerQueue(1));
  FakeStep step;
  auto enqueue = StartWaiting(step, [&] { return queue.Enqueue(step, Integers({1, 2}), true); });
  ASSERT_TRUE(queue.Close(true).ok());
  EXPECT_TRUE(absl::IsCancelled(enqueue.get()));
  EXPECT_EQ(queue.size(), 1);
}

TEST(QueueTest, HostMemoryIsLimitedAndGivenBack) {
  const Queue::Tuple tuple = {HostTensor::Scalar<int64_t>(0)};
  const auto budget = std::make_shared<HostBudget>("the test", nullptr);
  budget->set_limit(HostGood::kBytes, 2 * KeptBytes(tuple));
  const HostBudget::Scope on_budget(budget);
  FakeStep step;
  Queue first("first", IntegerQueue(-1));
  Queue third("third", IntegerQueue(-1));
  ASSERT_TRUE(first.Enqueue(step, tuple).ok());
  {
    Queue second("second", IntegerQueue(-1));
    ASSERT_TRUE(second.Enqueue(step, tuple).ok());
    const absl::Status refusal = third.Enqueue(step, tuple);
    EXPECT_TRUE(absl::IsResourceExhausted(refusal));
    EXPECT_TRUE(refusal.message().starts_with("FIFOQueue 'third'"));
  }
  EXPECT_TRUE(third.Enqueue(step, tuple).ok());
  ASSERT_TRUE(first.Dequeue(step).ok());
  EXPECT_TRUE(first.Enqueue(step, tuple).ok());
}

}  // namespace
}  // namespace berth
