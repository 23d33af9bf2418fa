#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "core/base/host_budget.h"
#include "core/base/mutex.h"
#include "core/frontends/tensorflow/resources/host/random_words.h"
#include "core/ir/host_call.h"
#include "core/ir/resource.h"

namespace berth {

struct QueueSpec {
  enum class Kind : uint8_t { kFifo, kPaddingFifo, kRandomShuffle, kPriority };

  Kind kind = Kind::kFifo;
  std::vector<DType> types = {};          // A priority queue's first is int64: least comes first.
  std::vector<PartialShape> shapes = {};  // One for each type, or none.
  int64_t capacity = -1;                  // Negative for no limit but that on host memory.
  int64_t min_after_dequeue = 0;
  int64_t seed = 0;
  int64_t seed2 = 0;
  int64_t memory_limit = 0;  // On the bytes of its tensors together. 0 is none.

  absl::Status Validate() const;

  bool operator==(const QueueSpec&) const = default;
};

// A queue of tuples of tensors. Steps that have to wait are suspended and served in the order in
// which they came. A dequeue takes all that it asks for at once, so one that fails or is cancelled
// takes nothing. Thread-safe.
class Queue : public Resource {
 public:
  using Tuple = std::vector<HostTensor>;

  // REQUIRES: the spec is valid.
  Queue(std::string name, QueueSpec spec);

  const QueueSpec& spec() const { return spec_; }

  // Tuples that go in as room appears, whichever step makes it. To destroy it withdraws the rest.
  // It must not outlive the queue.
  class Offer;

  // One tuple, or one for each row of the tensors.
  absl::StatusOr<std::shared_ptr<Offer>> StartEnqueue(const Tuple& tensors, bool as_batch);
  absl::Status FinishEnqueue(StepServices& step, Offer& offer);

  // Both of those. Tuples that went in before a failure stay.
  absl::Status Enqueue(StepServices& step, const Tuple& tensors, bool as_batch = false);

  // OutOfRange once the queue is closed and has too few. With `or_fewer` it gives what is left.
  absl::StatusOr<Tuple> Dequeue(StepServices& step);
  absl::StatusOr<Tuple> DequeueMany(StepServices& step, int64_t count, bool or_fewer);

  // Waits for the tuple at that place from the front, and leaves it there.
  absl::StatusOr<Tuple> Peek(StepServices& step, int64_t index);

  void Clear();

  // Later enqueues fail. Those that wait go on, unless `cancel_pending`.
  absl::Status Close(bool cancel_pending);

  bool closed() const;
  int64_t size() const;
  void Keep(Archive& archive) override;

 private:
  // The steps that wait to dequeue, each with the number of tuples that it wants.
  using Line = std::list<int64_t>;
  class Place;

  std::string Title() const;
  int64_t LimitedBytes(const Tuple& tuple) const;
  // `batch` is the size of the one that the tuple is a row of.
  absl::Status CheckTuple(const Tuple& tuple, std::optional<int64_t> batch = std::nullopt) const;
  absl::StatusOr<Tuple> Take(StepServices& step, int64_t count, int64_t least, bool as_batch);
  absl::StatusOr<Tuple> Batch(const std::vector<Tuple>& tuples) const;

  // Says what the step waits for, as long as nothing has ever been enqueued.
  absl::Status AwaitFirstUse(StepServices& step, MutexLock& lock)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // Lets in what is on offer, while there is room. Call it after any change.
  void Admit() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool HasRoom() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);  // For the first offer.
  void AdmitNext(Offer& offer) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  int64_t Unclaimed() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Push(Tuple tuple) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Tuple Pop() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const QueueSpec spec_;

  mutable Mutex mutex_;
  std::condition_variable changed_;
  std::deque<Tuple> tuples_ ABSL_GUARDED_BY(mutex_);
  int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;  // Counted only under a memory limit.
  std::list<Offer*> offers_ ABSL_GUARDED_BY(mutex_);
  Line dequeuers_ ABSL_GUARDED_BY(mutex_);
  HostCharge charge_ ABSL_GUARDED_BY(mutex_);
  RandomWords random_ ABSL_GUARDED_BY(mutex_);
  bool was_filled_ ABSL_GUARDED_BY(mutex_) = false;
  bool has_logged_wait_ ABSL_GUARDED_BY(mutex_) = false;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace berth
