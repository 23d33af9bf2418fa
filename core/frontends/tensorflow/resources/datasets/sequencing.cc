#include "core/frontends/tensorflow/resources/datasets/sequencing.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "core/base/host_budget.h"
#include "core/frontends/tensorflow/resources/records/record_file.h"

namespace berth {
namespace {

std::vector<Cursor> OpenAll(const std::vector<DatasetPtr>& inputs) {
  std::vector<Cursor> cursors(inputs.size());
  std::ranges::transform(inputs, cursors.begin(), &Dataset::Open);
  return cursors;
}

int64_t RepeatedCardinality(int64_t once, int64_t count) {
  if (count == 0 || once == 0) return 0;
  if (count < 0 || once == kInfiniteCardinality) return kInfiniteCardinality;
  return once < 0 || once > INT64_MAX / count ? kUnknownCardinality : once * count;
}

// The elements first, first + step, ... of the input.
Recipe Strided(const DatasetPtr& input, int64_t first, int64_t step) {
  const int64_t all = input->cardinality();
  return {all < 0 ? all : (all > first ? (all - first - 1) / step + 1 : 0), [input, first, step] {
            return [cursor = input->Open(), gap = first, step](Pull& pull) mutable -> Pulled {
              for (; gap > 0 && !cursor.ended(); --gap) {
                BERTH_RETURN_IF_ERROR(cursor.Next(pull).status());
              }
              gap = step - 1;
              return cursor.Next(pull);
            };
          }};
}

struct Recording {
  std::vector<Element> elements;
  HostCharge charge{"a dataset's cache", "Remove cache(), or put it before the large elements."};
};

struct Cache {
  std::mutex mutex;
  std::shared_ptr<const Recording> complete;
};

Cursor::Advance Replay(std::shared_ptr<const Recording> recording) {
  return [recording = std::move(recording), next = size_t{0}](Pull&) mutable -> Pulled {
    if (next == recording->elements.size()) return std::nullopt;
    return recording->elements[next++];
  };
}

// A pass that fails, or is left midway, caches nothing.
Cursor::Advance RecordPass(Cursor cursor, std::shared_ptr<Cache> cache) {
  return [cursor = std::move(cursor), cache = std::move(cache),
          recording = std::make_shared<Recording>()](Pull& pull) mutable -> Pulled {
    Pulled next = cursor.Next(pull);
    if (recording == nullptr) return next;
    if (next.ok() && next->has_value()) {
      if (absl::Status kept = recording->charge.Add(KeptBytes(**next)); !kept.ok()) next = kept;
    }
    if (!next.ok()) {
      recording.reset();
    } else if (next->has_value()) {
      recording->elements.push_back(**next);
    } else {
      const std::lock_guard lock(cache->mutex);
      cache->complete = std::move(recording);
    }
    return next;
  };
}

}  // namespace

Recipe Repeated(const DatasetPtr& input, int64_t count) {
  return {RepeatedCardinality(input->cardinality(), count), [input, count] {
            return [input, left = count, cursor = Cursor()](Pull& pull) mutable -> Pulled {
              while (!cursor.ended() || left != 0) {
                const bool fresh = cursor.ended();
                if (fresh) cursor = input->Open();
                if (fresh && left > 0) --left;
                BERTH_ASSIGN_OR_RETURN(std::optional<Element> next, cursor.Next(pull));
                if (next || (fresh && left < 0)) return next;  // Nothing, for ever, is nothing.
              }
              return std::nullopt;
            };
          }};
}

Recipe Taken(const DatasetPtr& input, int64_t count) {
  const int64_t all = input->cardinality();
  const bool all_count = count < 0 || all == kUnknownCardinality || (all >= 0 && all < count);
  return {all_count ? all : count, [input, count] {
            return [cursor = input->Open(), left = count](Pull& pull) mutable -> Pulled {
              if (left == 0) return std::nullopt;
              Pulled next = cursor.Next(pull);
              if (next.ok() && left > 0) --left;
              return next;
            };
          }};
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
  return {both, [first, second] {
            return [head = first->Open(), tail = second->Open()](Pull& pull) mutable {
              Pulled next = head.Next(pull);
              return head.ended() ? tail.Next(pull) : next;
            };
          }};
}

Recipe Zipped(const std::vector<DatasetPtr>& inputs) {
  int64_t least = kInfiniteCardinality;
  for (const DatasetPtr& input : inputs) {
    const int64_t size = input->cardinality();
    if (size == kInfiniteCardinality) continue;
    least = least == kInfiniteCardinality ? size : std::min(least, size);  // Unknown is least.
  }
  return {least, [inputs] {
            return [cursors = OpenAll(inputs)](Pull& pull) mutable -> Pulled {
              Element joined;
              absl::Status status;  // All advance in spite of an error, and so stay in step.
              for (Cursor& cursor : cursors) {
                const Pulled next = cursor.Next(pull);
                status.Update(next.status());
                if (cursor.ended()) return status.ok() ? Pulled(std::nullopt) : status;
                if (next.ok()) joined.insert(joined.end(), (*next)->begin(), (*next)->end());
              }
              BERTH_RETURN_IF_ERROR(status);
              return joined;
            };
          }};
}

Recipe Directed(const DatasetPtr& selector, const std::vector<DatasetPtr>& inputs,
                bool stop_on_empty) {
  return {
      kUnknownCardinality, [selector, inputs, stop_on_empty] {
        return [choices = selector->Open(), cursors = OpenAll(inputs),
                stop_on_empty](Pull& pull) mutable -> Pulled {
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
      }};
}

Recipe IgnoringErrors(const DatasetPtr& input) {
  return {kUnknownCardinality, [input] {
            return [cursor = input->Open()](Pull& pull) mutable -> Pulled {
              while (true) {
                Pulled next = cursor.Next(pull);
                if (next.ok() || IsInterruption(next.status())) return next;
                BERTH_RETURN_IF_ERROR(pull.step().CheckCancelled());
              }
            };
          }};
}

Recipe Cached(const DatasetPtr& input) {
  return {input->cardinality(), [input, cache = std::make_shared<Cache>()] {
            const std::lock_guard lock(cache->mutex);
            return cache->complete != nullptr ? Replay(cache->complete)
                                              : RecordPass(input->Open(), cache);
          }};
}

}  // namespace berth
