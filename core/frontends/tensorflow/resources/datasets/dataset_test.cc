#include "core/frontends/tensorflow/resources/datasets/dataset.h"

#include <thread>

#include "core/frontends/tensorflow/resources/datasets/grouping.h"
#include "core/frontends/tensorflow/resources/datasets/iterator.h"
#include "core/frontends/tensorflow/resources/datasets/iterator_closer.h"
#include "core/frontends/tensorflow/resources/datasets/mapping.h"
#include "core/frontends/tensorflow/resources/datasets/prefetching.h"
#include "core/frontends/tensorflow/resources/datasets/sequencing.h"
#include "core/frontends/tensorflow/resources/datasets/sources.h"
#include "core/io/scratch_storage.h"
#include "core/ir/fake_step.h"

namespace berth {
namespace {

DatasetPtr Made(absl::StatusOr<Recipe> recipe) { return Dataset::Make(recipe.value()).value(); }
DatasetPtr Counting(int64_t stop) { return Made(FromRange(0, stop, 1, DType::kInt64)); }
HostTensor First(const Pulled& pulled) { return std::get<HostTensor>(pulled.value().value()[0]); }

TEST(DatasetTest, DepthIsLimited) {
  absl::StatusOr<DatasetPtr> chain = Counting(3);
  for (int depth = 1; depth < kMaxDatasetDepth; ++depth) {
    chain = Dataset::Make(Taken(*chain, 2), {*chain});
  }
  FakeStep step;
  Pull pull(step);
  EXPECT_EQ(First(chain.value()->Open().Next(pull)).IntegerAt(0), 0);
  EXPECT_TRUE(absl::IsResourceExhausted(Dataset::Make(Taken(*chain, 2), {*chain}).status()));
}

// Numbers that take long enough for a prefetch to work on them between steps.
class PrefetchTest : public testing::Test {
 protected:
  void Start(int64_t size, int64_t count = 1) {
    const auto element_at = [this, count](int64_t i) -> Element {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      ++reads_;
      HostTensor tensor(DType::kInt64, {count});
      tensor.values<int64_t>()[0] = i;
      return {tensor};
    };
    const DatasetPtr input = Made(Indexed(6, element_at));
    ASSERT_EQ(iterator_->Initialize(step_, Made(Prefetched(input, size, true))), absl::OkStatus());
  }

  int64_t Step() {
    const Pulled next = iterator_->Next(step_);
    if (const auto work = std::exchange(step_.after_step, nullptr))
      work(step_, [] { return false; });
    return next.value() ? First(next).IntegerAt(0) : -1;
  }

  FakeStep step_;
  const std::shared_ptr<Iterator> iterator_ = std::make_shared<Iterator>("numbers");
  int reads_ = 0;
};

TEST_F(PrefetchTest, KeepsItsSizeReadyAndTheOrder) {
  Start(3);
  for (int i = 0; i < 6; ++i) {
    EXPECT_EQ(Step(), i);
    EXPECT_EQ(reads_, std::min(i + 4, 6));
  }
  EXPECT_EQ(Step(), -1);
}

TEST_F(PrefetchTest, StartsAnewWithNothingOfTheLastPass) {
  Start(3);
  Step();
  Start(3);
  EXPECT_EQ(Step(), 0);
}

TEST_F(PrefetchTest, LeavesScarceMemoryToTheSteps) {
  const auto budget = std::make_shared<HostBudget>("a test", nullptr);
  budget->set_limit(HostGood::kBytes, 4 << 20);
  const HostBudget::Scope on_budget(budget);
  Start(3, /*count=*/1 << 17);
  EXPECT_EQ(Step(), 0);
  EXPECT_EQ(reads_, 1);
}

TEST(DatasetTest, BranchesCountAsStages) {
  absl::StatusOr<DatasetPtr> tree = Counting(3);
  for (int doublings = 0; doublings < 20 && tree.ok(); ++doublings) {
    tree = Dataset::Make(Zipped({*tree, *tree}), {*tree, *tree});
  }
  EXPECT_TRUE(absl::IsResourceExhausted(tree.status()));
}

TEST(DatasetTest, FunctionThatReturnsItsOwnPipelineFails) {
  const DatasetPtr endless = Made(Interleaved(Counting(1), {}, 1, 1));
  FakeStep step;
  step.function = [&](const Element&) { return Element{endless}; };
  Pull pull(step);
  EXPECT_TRUE(absl::IsResourceExhausted(endless->Open().Next(pull).status()));
}

TEST(DatasetTest, EndlessSearchCanBeCancelled) {
  FakeStep step;
  step.cancelled = true;
  Pull pull(step);
  Cursor cursor = Made(Skipped(Counting(INT64_MAX), INT64_MAX))->Open();
  EXPECT_TRUE(absl::IsCancelled(cursor.Next(pull).status()));
}

TEST(DatasetTest, IteratorThatReadsItselfFails) {
  Iterator iterator("it");
  FakeStep step;
  step.function = [&](const Element&) { return iterator.Next(step).status(); };
  ASSERT_TRUE(iterator.Initialize(step, Made(Mapped(Counting(1), {}, false))).ok());
  EXPECT_TRUE(absl::IsFailedPrecondition(iterator.Next(step).status()));
}

TEST(DatasetTest, IteratorThatItsDatasetCapturesEndsWithItsStore) {
  std::weak_ptr<Iterator> captured;
  {
    ResourceStore store;
    FakeStep step;
    const auto iterator = std::make_shared<Iterator>("it");
    captured = iterator;
    IteratorCloser::Of(store).value()->Add(iterator);
    const Closure closure = {.captured = {iterator}};
    ASSERT_TRUE(iterator->Initialize(step, Made(Mapped(Counting(1), closure, false))).ok());
    for (int i = 0; i < 10; ++i) {
      IteratorCloser::Of(store).value()->Add(std::make_shared<Iterator>("brief"));
    }
  }
  EXPECT_TRUE(captured.expired());
}

using FileDatasetTest = ScratchStorageTest;

TEST_F(FileDatasetTest, CancelledReadLosesNoLine) {
  const std::string long_line(1 << 20, 'x');
  ASSERT_TRUE(storage_->WriteFile("lines", "a\r\n" + long_line + "\nb").ok());
  const DatasetPtr lines =
      Made(FromRecords(HostTensor::Scalar<std::string>("lines"), {RecordFormat::Kind::kLines}));
  Cursor batches = Made(Batched(lines, 3, false))->Open();
  FakeStep step;
  step.files = storage_.get();
  step.cancelled = true;
  Pull pull(step);
  EXPECT_TRUE(absl::IsCancelled(batches.Next(pull).status()));
  step.cancelled = false;
  EXPECT_TRUE(First(batches.Next(pull)) == HostTensor::Of<std::string>({3}, {"a", long_line, "b"}));
}

TEST_F(FileDatasetTest, FilesOutsideStorageAreRefused) {
  FakeStep step;
  step.files = storage_.get();
  Pull pull(step);
  Cursor cursor = Made(FromRecords(HostTensor::Scalar(outside_ + "/records"), {}))->Open();
  EXPECT_TRUE(absl::IsPermissionDenied(cursor.Next(pull).status()));
}

}  // namespace
}  // namespace berth
