#include "core/frontends/tensorflow/resources/datasets/prefetching.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/ir/resource.h"

namespace berth {
namespace {

// An element that takes less than this costs less than a thread does.
constexpr std::chrono::microseconds kSlowElement{100};

// What is kept ready takes at most this much, and this part of the host memory that is left.
constexpr int64_t kMostBytes = int64_t{256} << 20;
constexpr int64_t kPartsOfRoom = 8;

// For a pipeline that goes on after its prefetch, whose elements may then be far larger.
constexpr int64_t kSizeAtEnd = 2;

}  // namespace

std::optional<Pulled> Prefetcher::TakeReady() {
  const MutexLock lock(mutex_);
  if (slots_.empty()) return std::nullopt;
  Slot slot = std::move(slots_.front());
  slots_.pop_front();
  charge_.Remove(slot.charged_bytes);
  return slot.failure.ok() ? Pulled(std::move(slot.element)) : Pulled(slot.failure);
}

bool Prefetcher::WantsMore() const {
  const std::shared_ptr<HostBudget> budget = HostBudget::Current();
  const int64_t room = budget == nullptr ? INT64_MAX : budget->Room(HostGood::kBytes);
  const int64_t most_bytes = std::min(kMostBytes, room / kPartsOfRoom);
  const MutexLock lock(mutex_);
  return quick_reads_ < kMostQuickReads && !is_abandoned_ &&
         (slots_.empty() || slots_.back().failure.ok()) &&
         std::ssize(slots_) < std::min(size_, most_bytes / largest_bytes_);
}

Pulled Prefetcher::Read(Pull& pull) {
  const auto start = std::chrono::steady_clock::now();
  Pulled next = input_.Next(pull);
  const bool is_slow = std::chrono::steady_clock::now() - start > kSlowElement;
  const MutexLock lock(mutex_);
  quick_reads_ = input_.ended() ? kMostQuickReads
                 : is_slow      ? 0
                                : std::min(quick_reads_ + 1, kMostQuickReads);
  if (next.ok() && next->has_value()) largest_bytes_ = std::max(largest_bytes_, BytesIn(**next));
  return next;
}

Pulled Prefetcher::Next(Pull& pull) {
  std::optional<Pulled> ready = TakeReady();
  return ready ? *std::move(ready) : Read(pull);
}

void Prefetcher::ReadAhead(Pull& pull) {
  pull.is_abandoned = &is_abandoned_;
  Pulled next = Read(pull);
  if (next.ok() ? !next->has_value() : !pull.step().CheckCancelled().ok()) return;
  const MutexLock lock(mutex_);
  slots_.push_back(next.ok() ? Slot{**std::move(next)} : Slot{{}, next.status()});
  Charge(slots_.back());
}

// An element that has been read is kept even if there is no room, but then no more are.
void Prefetcher::Charge(Slot& slot) {
  const int64_t bytes = KeptBytes(slot.element);
  if (charge_.Add(bytes).ok()) slot.charged_bytes = bytes;
}

void Prefetcher::Keep(Archive& archive) {
  archive(input_);
  const MutexLock lock(mutex_);
  archive(slots_);
  if (!archive.is_reading()) return;
  for (Slot& slot : slots_) Charge(slot);
}

Recipe Prefetched(const DatasetPtr& input, int64_t size, bool may_work_ahead) {
  struct Stage {
    Pulled operator()(Pull& pull) const {
      Pulled next = prefetcher->Next(pull);
      pull.prefetcher = prefetcher;
      return next;
    }
    void Keep(Archive& archive) const { prefetcher->Keep(archive); }

    std::shared_ptr<Prefetcher> prefetcher;
  };
  return {.cardinality = input->cardinality(),
          .start = [=] { return Stage{std::make_shared<Prefetcher>(input->Open(), size)}; },
          .works_ahead = may_work_ahead && size > 0};
}

absl::StatusOr<DatasetPtr> WithPrefetchLast(const DatasetPtr& dataset) {
  DatasetPtr stage = dataset;
  while (stage != nullptr && !stage->recipe().works_ahead) {
    const Declaration* node = stage->declaration();
    stage = node == nullptr || node->inputs.empty() ? nullptr : ObjectIn<Dataset>(node->inputs[0]);
  }
  if (stage == nullptr || stage == dataset) return dataset;
  // Without it if the pipeline is at the limit of its depth.
  return stage->recipe()
      .remake({dataset, HostTensor::Scalar(kSizeAtEnd)}, nullptr)
      .value_or(dataset);
}

}  // namespace berth
