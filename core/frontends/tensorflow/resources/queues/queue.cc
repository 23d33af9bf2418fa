#include "core/frontends/tensorflow/resources/queues/queue.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/frontends/tensorflow/resources/host/batching.h"
#include "core/frontends/tensorflow/resources/host/waiting.h"
#include "core/ir/archive.h"
#include "core/ir/session_notes.h"

namespace berth {

using Kind = QueueSpec::Kind;

absl::Status QueueSpec::Validate() const {
  if (types.empty()) return InvalidArgument("a queue needs at least one component");
  if (shapes.size() != types.size() && (!shapes.empty() || kind == Kind::kPaddingFifo)) {
    return InvalidArgument("Different number of component types. Types: ", types.size(),
                           ", Shapes: ", shapes.size());
  }
  for (const DType type : types) {
    if (!IsPlainData(type) && type != DType::kString) {
      return Unimplemented("a queue cannot hold values of type ", type);
    }
  }
  for (const PartialShape& shape : shapes) {
    if (kind == Kind::kPaddingFifo ? !shape.dims : !shape.IsComplete()) {
      return InvalidArgument("the shape ", shape.ToString(), " is too vague: a queue needs all ",
                             "sizes, or at least the rank if it is a PaddingFIFOQueue");
    }
  }
  if (min_after_dequeue < 0 ||
      (kind == Kind::kRandomShuffle && capacity >= 0 && min_after_dequeue >= capacity)) {
    return InvalidArgument("min_after_dequeue ", min_after_dequeue, " must be >= 0 and < capacity ",
                           capacity);
  }
  return absl::OkStatus();
}

// A step's place among the dequeuers. Made and destroyed under the queue's mutex.
class Queue::Place {
 public:
  Place(Queue& queue, int64_t count) ABSL_NO_THREAD_SAFETY_ANALYSIS
      : queue_(queue),
        entry_(queue.dequeuers_.insert(queue.dequeuers_.end(), count)) {
    queue_.Admit();
  }
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  ~Place() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    queue_.dequeuers_.erase(entry_);
    queue_.Admit();
  }

  bool first() const ABSL_NO_THREAD_SAFETY_ANALYSIS { return entry_ == queue_.dequeuers_.begin(); }

 private:
  Queue& queue_;
  Line::iterator entry_;
};

class Queue::Offer {
 public:
  Offer(Queue& to, Tuple given, bool is_batch)
      : queue(to),
        tensors(std::move(given)),
        as_batch(is_batch),
        count(is_batch ? tensors[0].shape()[0] : 1) {}
  Offer(const Offer&) = delete;
  Offer& operator=(const Offer&) = delete;
  ~Offer() {
    const MutexLock lock(queue.mutex_);
    if (queue.offers_.remove(this) > 0) queue.Admit();
  }

  bool is_settled() const { return admitted == count || !failure.ok(); }

  Tuple Next() const {
    if (!as_batch) return tensors;
    Tuple tuple;
    for (const HostTensor& component : tensors) tuple.push_back(CopyOfRow(component, admitted));
    return tuple;
  }

  Queue& queue;
  const Tuple tensors;
  const bool as_batch;
  const int64_t count;

  // Under the queue's mutex.
  int64_t admitted = 0;
  absl::Status failure;
  bool is_awaited =
      false;  // Then only its step lets it in, as that knows if it has been cancelled.
};

Queue::Queue(std::string name, QueueSpec spec)
    : Resource(std::move(name)),
      spec_(std::move(spec)),
      charge_(Title(), "Give it a smaller capacity."),
      random_(spec_.seed, spec_.seed2) {}

std::string Queue::Title() const {
  constexpr std::array kNames = {"FIFOQueue", "PaddingFIFOQueue", "RandomShuffleQueue",
                                 "PriorityQueue"};
  return absl::StrCat(kNames[static_cast<int>(spec_.kind)], " '", name(), "'");
}

int64_t Queue::LimitedBytes(const Tuple& tuple) const {
  int64_t bytes = 0;
  if (spec_.memory_limit == 0) return bytes;
  for (const HostTensor& tensor : tuple) {
    bytes += tensor.bytes();
    if (tensor.dtype() != DType::kString) continue;
    for (const std::string& text : tensor.values<std::string>()) bytes += std::ssize(text);
  }
  return bytes;
}

absl::Status Queue::CheckTuple(const Tuple& tuple, std::optional<int64_t> batch) const {
  if (tuple.size() != spec_.types.size()) {
    return InvalidArgument("Wrong number of components in tuple. ", Title(), " expects ",
                           spec_.types.size(), ", got ", tuple.size());
  }
  for (size_t i = 0; i < tuple.size(); ++i) {
    if (tuple[i].dtype() != spec_.types[i]) {
      return InvalidArgument("Type mismatch in tuple component ", i, ". ", Title(), " expects ",
                             spec_.types[i], ", got ", tuple[i].dtype());
    }
    if (!spec_.shapes.empty() && !spec_.shapes[i].Admits(tuple[i].shape())) {
      const auto as_given = [&](PartialShape shape) {
        if (batch && shape.dims) shape.dims = BatchShape(*batch, *shape.dims);
        return shape.ToString();
      };
      return InvalidArgument("Shape mismatch in tuple component ", i, ". Expected ",
                             as_given(spec_.shapes[i]), ", got ", as_given({tuple[i].shape()}),
                             ", in ", Title());
    }
  }
  if (spec_.kind == Kind::kPriority && tuple[0].rank() != 0) {
    return InvalidArgument("Expected the priority element to be a scalar, but received shape: ",
                           ShapeString(tuple[0].shape()));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Queue::Offer>> Queue::StartEnqueue(const Tuple& tensors,
                                                                  bool as_batch) {
  if (tensors.empty()) return CheckTuple(tensors);
  for (const HostTensor& component : tensors) {
    if (as_batch && (component.rank() == 0 || component.shape()[0] != tensors[0].shape()[0])) {
      return InvalidArgument("All input tensors must have the same size in the 0th dimension, but ",
                             Title(), " got ", tensors[0].Describe(), " and ",
                             component.Describe());
    }
  }
  auto offer = std::make_shared<Offer>(*this, tensors, as_batch);
  if (offer->count > 0) {
    BERTH_RETURN_IF_ERROR(
        CheckTuple(offer->Next(), as_batch ? std::optional(offer->count) : std::nullopt));
  }
  if (const int64_t bytes = LimitedBytes(tensors); bytes > spec_.memory_limit) {
    return ResourceExhausted("Attempted to insert tensors with combined size of '", bytes,
                             "' bytes into Staging Area with a memory limit of '",
                             spec_.memory_limit, "'.");
  }
  const MutexLock lock(mutex_);
  if (closed_) return MakeError(absl::StatusCode::kCancelled, Title(), " is closed.");
  if (offer->count > 0) offers_.push_back(offer.get());
  Admit();
  return offer;
}

absl::Status Queue::FinishEnqueue(StepServices& step, Offer& offer) {
  MutexLock lock(mutex_);
  offer.is_awaited = true;
  // When the server stops, what waits goes in beyond the capacity, so that it is saved.
  for (bool is_stopping = false; !offer.is_settled(); changed_.notify_all()) {
    if (!is_stopping) {
      const absl::Status waited =
          Await(step, lock, changed_, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
            return offer.is_settled() || (offers_.front() == &offer && HasRoom());
          });
      is_stopping = absl::IsUnavailable(waited);
      if (!is_stopping) BERTH_RETURN_IF_ERROR(waited);
    }
    if (!offer.is_settled()) AdmitNext(offer);
  }
  Admit();
  return offer.failure;
}

absl::Status Queue::Enqueue(StepServices& step, const Tuple& tensors, bool as_batch) {
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Offer> offer, StartEnqueue(tensors, as_batch));
  return FinishEnqueue(step, *offer);
}

bool Queue::HasRoom() const {
  return (spec_.capacity < 0 || Unclaimed() < spec_.capacity) &&
         bytes_ + LimitedBytes(offers_.front()->tensors) <= spec_.memory_limit;
}

void Queue::Admit() {
  while (!offers_.empty() && !offers_.front()->is_awaited && HasRoom()) AdmitNext(*offers_.front());
  changed_.notify_all();
}

void Queue::AdmitNext(Offer& offer) {
  Tuple tuple = offer.Next();
  offer.failure = charge_.Add(KeptBytes(tuple));
  if (offer.failure.ok()) {
    bytes_ += LimitedBytes(tuple);
    Push(std::move(tuple));
    ++offer.admitted;
  }
  if (offer.is_settled()) offers_.remove(&offer);
}

absl::StatusOr<Queue::Tuple> Queue::Dequeue(StepServices& step) {
  return Take(step, 1, 1, /*as_batch=*/false);
}

absl::StatusOr<Queue::Tuple> Queue::DequeueMany(StepServices& step, int64_t count, bool or_fewer) {
  if (spec_.shapes.empty()) {
    return InvalidArgument(Title(), ": DequeueMany and DequeueUpTo require the components to ",
                           "have specified shapes.");
  }
  if (count < 0) return InvalidArgument("DequeueManyOp requested ", count, " < 0 elements");
  if (count == 0) return Batch({});
  return Take(step, count, or_fewer ? 1 : count, /*as_batch=*/true);
}

absl::Status Queue::AwaitFirstUse(StepServices& step, MutexLock& lock) {
  constexpr std::chrono::seconds kPatience(10);
  const auto is_used = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return was_filled_ || closed_ || !tuples_.empty();
  };
  if (is_used()) return absl::OkStatus();
  const std::string what = absl::StrCat(Title(),
                                        ", into which nothing has been enqueued. If queue runners "
                                        "should fill it, call tf.train.start_queue_runners().");
  const SessionNotes::Waiting waiting(step.notes(), what);
  const auto due = std::chrono::steady_clock::now() + kPatience;
  absl::Status status = Await(step, lock, changed_, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return is_used() || std::chrono::steady_clock::now() > due;
  });
  if (status.ok() && !is_used()) {
    if (!std::exchange(has_logged_wait_, true)) step.Log("a step waits for " + what);
    status = Await(step, lock, changed_, is_used);
  }
  if (!absl::IsDeadlineExceeded(status)) return status;
  return MakeError(status.code(), status.message(), ". It waited for ", what);
}

absl::StatusOr<Queue::Tuple> Queue::Take(StepServices& step, int64_t count, int64_t least,
                                         bool as_batch) {
  MutexLock lock(mutex_);
  const Place place(*this, count);
  BERTH_RETURN_IF_ERROR(AwaitFirstUse(step, lock));
  BERTH_RETURN_IF_ERROR(Await(step, lock, changed_, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const bool has_enough = std::ssize(tuples_) - spec_.min_after_dequeue >= count;
    return place.first() && (has_enough || (closed_ && offers_.empty()));
  }));
  if (std::ssize(tuples_) < least) {
    const std::string cause = step.notes().background_failure();
    return OutOfRange(
        Title(), " is closed and has insufficient elements (requested ", count, ", current size ",
        tuples_.size(), ")",
        cause.empty() ? "" : ". Before that, a step that may have been filling it failed: ", cause);
  }
  std::vector<Tuple> taken(std::min(count, std::ssize(tuples_)));
  for (Tuple& tuple : taken) tuple = Pop();
  absl::StatusOr<Tuple> result = as_batch ? Batch(taken) : taken[0];
  if (result.ok()) {
    for (const Tuple& tuple : taken) {
      charge_.Remove(KeptBytes(tuple));
      bytes_ -= LimitedBytes(tuple);
    }
  } else {
    tuples_.insert(tuples_.begin(), taken.begin(), taken.end());
  }
  return result;
}

absl::StatusOr<Queue::Tuple> Queue::Batch(const std::vector<Tuple>& tuples) const {
  Tuple batch;
  for (size_t i = 0; i < spec_.types.size(); ++i) {
    std::vector<HostTensor> rows(tuples.size());
    std::ranges::transform(tuples, rows.begin(), [i](const Tuple& tuple) { return tuple[i]; });
    BERTH_ASSIGN_OR_RETURN(batch.emplace_back(), StackPadded(rows, *spec_.shapes[i].dims,
                                                             HostTensor(spec_.types[i], {})));
  }
  return batch;
}

// What the first waiting dequeue has claimed takes no room, so a batch may exceed the capacity.
int64_t Queue::Unclaimed() const {
  const int64_t spare = std::max<int64_t>(std::ssize(tuples_) - spec_.min_after_dequeue, 0);
  return std::ssize(tuples_) - (dequeuers_.empty() ? 0 : std::min(spare, dequeuers_.front()));
}

void Queue::Push(Tuple tuple) {
  const auto priority = [](const Tuple& of) { return of[0].values<int64_t>()[0]; };
  const auto position = spec_.kind == Kind::kPriority
                            ? std::ranges::upper_bound(tuples_, priority(tuple), {}, priority)
                            : tuples_.end();
  tuples_.insert(position, std::move(tuple));
  was_filled_ = true;
}

Queue::Tuple Queue::Pop() {
  if (spec_.kind == Kind::kRandomShuffle) {
    std::swap(tuples_[random_() % tuples_.size()], tuples_.back());
    Tuple tuple = std::move(tuples_.back());
    tuples_.pop_back();
    return tuple;
  }
  Tuple tuple = std::move(tuples_.front());
  tuples_.pop_front();
  return tuple;
}

absl::StatusOr<Queue::Tuple> Queue::Peek(StepServices& step, int64_t index) {
  if (index < 0) return InvalidArgument("the index must not be negative, but is ", index);
  MutexLock lock(mutex_);
  BERTH_RETURN_IF_ERROR(Await(step, lock, changed_, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return index < std::ssize(tuples_);
  }));
  return tuples_[index];
}

void Queue::Clear() {
  const MutexLock lock(mutex_);
  tuples_.clear();
  bytes_ = 0;
  charge_.Clear();
  Admit();
}

absl::Status Queue::Close(bool cancel_pending) {
  const MutexLock lock(mutex_);
  if (closed_ && !cancel_pending) {
    return MakeError(absl::StatusCode::kCancelled, "Queue '", name(), "' is already closed.");
  }
  closed_ = true;
  if (cancel_pending) {
    for (Offer* offer : std::exchange(offers_, {}))
      offer->failure = absl::CancelledError("Enqueue operation was cancelled");
  }
  changed_.notify_all();
  return absl::OkStatus();
}

void Queue::Keep(Archive& archive) {
  const MutexLock lock(mutex_);
  archive(tuples_, random_, closed_);
  if (!archive.is_reading()) return;
  for (const Tuple& tuple : tuples_) {
    archive.Update(CheckTuple(tuple));
    archive.Update(charge_.Add(KeptBytes(tuple)));
    bytes_ += LimitedBytes(tuple);
  }
}

bool Queue::closed() const {
  const MutexLock lock(mutex_);
  return closed_;
}

int64_t Queue::size() const {
  const MutexLock lock(mutex_);
  return Unclaimed();
}

}  // namespace berth
