#include "core/frontends/tensorflow/resources/datasets/sequencing.h"

#include <algorithm>
#include <utility>

#include "core/base/host_budget.h"
#include "core/base/mutex.h"
#include "core/frontends/tensorflow/resources/records/record_file.h"

namespace berth {
namespace {

// A pass over each of a stage's inputs.
struct Cursors {
  explicit Cursors(const std::vector<DatasetPtr>& inputs) : all(inputs.size()) {
    std::ranges::transform(inputs, all.begin(), &Dataset::Open);
  }

  void Keep(Archive& archive) {
    for (Cursor& cursor : all) archive(cursor);
  }

  std::vector<Cursor> all;
};

int64_t RepeatedCardinality(int64_t once, int64_t count) {
  if (count == 0 || once == 0) return 0;
  if (count < 0 || once == kInfiniteCardinality) return kInfiniteCardinality;
  return once < 0 || once > INT64_MAX / count ? kUnknownCardinality : once * count;
}

// The elements first, first + step, ... of the input.
Recipe Strided(const DatasetPtr& input, int64_t first, int64_t step) {
  const int64_t all = input->cardinality();
  const auto advance = [step](Pull& pull, Cursor& cursor, int64_t& gap) -> Pulled {
    for (; gap > 0 && !cursor.ended(); --gap) BERTH_RETURN_IF_ERROR(cursor.Next(pull).status());
    gap = step - 1;
    return cursor.Next(pull);
  };
  return {all < 0 ? all : (all > first ? (all - first - 1) / step + 1 : 0),
          [=] { return WithState(advance, input->Open(), first); }};
}

struct Recording {
  std::vector<Element> elements;
  HostCharge charge{"a dataset's cache", "Remove cache(), or put it before the large elements."};
};

void KeepRecording(Archive& archive, std::shared_ptr<Recording>& recording) {
  bool is_there = recording != nullptr;
  archive(is_there);
  if (archive.is_reading()) recording = is_there ? std::make_shared<Recording>() : nullptr;
  if (!is_there) return;
  archive(recording->elements);
  ChargeForRead(archive, recording->elements, recording->charge);
}

// Thread-safe.
class Cache {
 public:
  // Null until a pass has finished.
  std::shared_ptr<const Recording> complete() {
    const MutexLock lock(mutex_);
    return complete_;
  }

  void Complete(std::shared_ptr<Recording> recording) {
    const MutexLock lock(mutex_);
    complete_ = std::move(recording);
  }

  void Keep(Archive& archive) {
    MutexLock lock(mutex_);
    std::shared_ptr<Recording> recording = complete_;
    lock.Unlock();
    KeepRecording(archive, recording);
    if (archive.is_reading()) Complete(std::move(recording));
  }

 private:
  Mutex mutex_;
  std::shared_ptr<Recording> complete_ ABSL_GUARDED_BY(mutex_);
};

// Replays the cache or fills it. A pass that fails, or is left midway, caches nothing.
class CacheCursor {
 public:
  CacheCursor(DatasetPtr dataset, std::shared_ptr<Cache> cache)
      : dataset_(std::move(dataset)), cache_(std::move(cache)), replayed_(cache_->complete()) {
    if (replayed_ == nullptr) input_ = dataset_->Open();
  }

  Pulled operator()(Pull& pull) { return input_ ? Record(pull) : Replay(); }

  void Keep(Archive& archive) {
    bool has_input = input_.has_value();
    archive(has_input, next_);
    if (archive.is_reading()) input_ = has_input ? std::optional(dataset_->Open()) : std::nullopt;
    if (input_) archive(*input_);
    KeepRecording(archive, recording_);
  }

 private:
  Pulled Replay() {
    if (replayed_ == nullptr) replayed_ = cache_->complete();
    if (replayed_ == nullptr || next_ >= replayed_->elements.size()) return std::nullopt;
    return replayed_->elements[next_++];
  }

  Pulled Record(Pull& pull) {
    Pulled next = input_->Next(pull);
    if (recording_ == nullptr) return next;
    if (next.ok() && next->has_value()) {
      if (absl::Status kept = recording_->charge.Add(KeptBytes(**next)); !kept.ok()) next = kept;
    }
    if (!next.ok()) {
      recording_.reset();
    } else if (next->has_value()) {
      recording_->elements.push_back(**next);
    } else {
      cache_->Complete(std::move(recording_));
    }
    return next;
  }

  DatasetPtr dataset_;
  std::shared_ptr<Cache> cache_;
  std::shared_ptr<const Recording> replayed_;
  size_t next_ = 0;
  std::optional<Cursor> input_;
  std::shared_ptr<Recording> recording_ = std::make_shared<Recording>();
};

class RepeatCursor {
 public:
  RepeatCursor(DatasetPtr input, int64_t count) : input_(std::move(input)), left_(count) {}

  Pulled operator()(Pull& pull) {
    while (!cursor_.ended() || left_ != 0) {
      const bool fresh = cursor_.ended();
      if (fresh) cursor_ = input_->Open();
      if (fresh && left_ > 0) --left_;
      BERTH_ASSIGN_OR_RETURN(std::optional<Element> next, cursor_.Next(pull));
      if (next || (fresh && left_ < 0)) return next;  // Nothing, for ever, is nothing.
    }
    return std::nullopt;
  }

  void Keep(Archive& archive) {
    if (archive.is_reading()) cursor_ = input_->Open();
    archive(left_, cursor_);
  }

 private:
  DatasetPtr input_;
  int64_t left_;
  Cursor cursor_;
};

}  // namespace

Recipe Repeated(const DatasetPtr& input, int64_t count) {
  return {RepeatedCardinality(input->cardinality(), count),
          [=] { return RepeatCursor(input, count); }};
}

Recipe Taken(const DatasetPtr& input, int64_t count) {
  const int64_t all = input->cardinality();
  const bool all_count = count < 0 || all == kUnknownCardinality || (all >= 0 && all < count);
  const auto advance = [](Pull& pull, Cursor& cursor, int64_t& left) -> Pulled {
    if (left == 0) return std::nullopt;
    Pulled next = cursor.Next(pull);
    if (next.ok() && left > 0) --left;
    return next;
  };
  return {all_count ? all : count, [=] { return WithState(advance, input->Open(), count); }};
}

Recipe Skipped(const DatasetPtr& input, int64_t count) {
  return count < 0 ? Taken(input, 0) : Strided(input, count, 1);
}

absl::StatusOr<Recipe> Sharded(const DatasetPtr& input, int64_t shards, int64_t index) {
  if (index < 0 || index >= shards) {
    return InvalidArgument("Index must be between 0 and num_shards - 1, but the index is ", index,
                           " and num_shards is ", shards);
  }
  return Strided(input, index, shards);
}

Recipe Concatenated(const DatasetPtr& first, const DatasetPtr& second) {
  const int64_t a = first->cardinality();
  const int64_t b = second->cardinality();
  int64_t both = a < 0 || b < 0 || a > INT64_MAX - b ? kUnknownCardinality : a + b;
  if (a == kInfiniteCardinality || b == kInfiniteCardinality) both = kInfiniteCardinality;
  const auto advance = [](Pull& pull, Cursor& head, Cursor& tail) {
    Pulled next = head.Next(pull);
    return head.ended() ? tail.Next(pull) : next;
  };
  return {both, [=] {
            Cursor head = first->Open();
            return WithState(advance, std::move(head), second->Open());
          }};
}

Recipe Zipped(const std::vector<DatasetPtr>& inputs) {
  int64_t least = kInfiniteCardinality;
  for (const DatasetPtr& input : inputs) {
    const int64_t size = input->cardinality();
    if (size == kInfiniteCardinality) continue;
    least = least == kInfiniteCardinality ? size : std::min(least, size);  // Unknown is least.
  }
  const auto advance = [](Pull& pull, Cursors& cursors) -> Pulled {
    Element joined;
    absl::Status status;  // All advance in spite of an error, and so stay in step.
    for (Cursor& cursor : cursors.all) {
      const Pulled next = cursor.Next(pull);
      status.Update(next.status());
      if (cursor.ended()) return status.ok() ? Pulled(std::nullopt) : status;
      if (next.ok()) joined.insert(joined.end(), (*next)->begin(), (*next)->end());
    }
    BERTH_RETURN_IF_ERROR(status);
    return joined;
  };
  return {least, [=] { return WithState(advance, Cursors(inputs)); }};
}

Recipe Directed(const DatasetPtr& selector, const std::vector<DatasetPtr>& inputs,
                bool stop_on_empty) {
  const auto advance = [stop_on_empty](Pull& pull, Cursor& choices, Cursors& passes) -> Pulled {
    std::vector<Cursor>& cursors = passes.all;
    while (!std::ranges::all_of(cursors, &Cursor::ended)) {
      BERTH_ASSIGN_OR_RETURN(const std::optional<Element> choice, choices.Next(pull));
      if (!choice) break;
      BERTH_RETURN_IF_ERROR(CheckElement(*choice, {DType::kInt64}, {PartialShape{Shape{}}}));
      const int64_t i = std::get<HostTensor>(choice->front()).IntegerAt(0);
      if (i < 0 || i >= std::ssize(cursors)) {
        return InvalidArgument("Selector index out of range: ", i, " is not in [0, ",
                               cursors.size(), ")");
      }
      Pulled next = cursors[i].Next(pull);
      if (!cursors[i].ended() || stop_on_empty) return next;
    }
    return std::nullopt;
  };
  return {kUnknownCardinality, [=] {
            Cursor choices = selector->Open();
            return WithState(advance, std::move(choices), Cursors(inputs));
          }};
}

Recipe IgnoringErrors(const DatasetPtr& input) {
  const auto advance = [](Pull& pull, Cursor& cursor) -> Pulled {
    while (true) {
      Pulled next = cursor.Next(pull);
      if (next.ok() || IsInterruption(next.status())) return next;
      BERTH_RETURN_IF_ERROR(pull.step().CheckCancelled());
    }
  };
  return {kUnknownCardinality, [=] { return WithState(advance, input->Open()); }};
}

Recipe Cached(const DatasetPtr& input) {
  const auto cache = std::make_shared<Cache>();
  return {.cardinality = input->cardinality(),
          .start = [=] { return CacheCursor(input, cache); },
          .keep = std::bind_front(&Cache::Keep, cache)};
}

}  // namespace berth
