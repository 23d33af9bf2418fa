#include "core/frontends/tensorflow/resources/datasets/grouping.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "core/base/host_budget.h"
#include "core/frontends/tensorflow/resources/host/batching.h"
#include "core/frontends/tensorflow/resources/records/record_file.h"

namespace berth {
namespace {

using Combine = std::function<absl::StatusOr<Element>(absl::Span<const Element>)>;

class BatchCursor {
 public:
  BatchCursor(Cursor input, int64_t size, bool drop_remainder, Combine combine)
      : input_(std::move(input)),
        size_(size),
        least_(drop_remainder ? size : 1),
        combine_(std::move(combine)) {}

  Pulled operator()(Pull& pull) {
    const absl::Status filled = Fill(pull);
    if (IsInterruption(filled)) return filled;  // The next pull goes on with this batch.
    const std::vector<Element> elements = std::exchange(pending_, {});
    charge_.Clear();
    BERTH_RETURN_IF_ERROR(filled);
    if (std::ssize(elements) < least_) return std::nullopt;
    return combine_(elements);
  }

  void Keep(Archive& archive) {
    archive(input_, pending_);
    ChargeForRead(archive, pending_, charge_);
  }

 private:
  absl::Status Fill(Pull& pull) {
    while (std::ssize(pending_) < size_) {
      BERTH_ASSIGN_OR_RETURN(std::optional<Element> next, input_.Next(pull));
      if (!next) break;
      BERTH_RETURN_IF_ERROR(charge_.Add(KeptBytes(*next)));
      pending_.push_back(*std::move(next));
    }
    return absl::OkStatus();
  }

  Cursor input_;
  int64_t size_;
  int64_t least_;
  Combine combine_;
  std::vector<Element> pending_;
  HostCharge charge_{"a dataset's batch", "Use a smaller batch_size."};
};

absl::StatusOr<Recipe> InBatches(const DatasetPtr& input, int64_t size, bool drop_remainder,
                                 const Combine& combine) {
  if (size <= 0) return InvalidArgument("Batch size must be greater than zero, but is ", size);
  const int64_t all = input->cardinality();
  return Recipe{all < 0 ? all : all / size + (all % size != 0 && !drop_remainder ? 1 : 0),
                [=] { return BatchCursor(input->Open(), size, drop_remainder, combine); }};
}

class WindowCursor {
 public:
  WindowCursor(Cursor input, const WindowSpec& spec) : input_(std::move(input)), spec_(spec) {}

  Pulled operator()(Pull& pull) {
    const int64_t span = (spec_.size - 1) * spec_.stride + 1;
    for (; to_drop_ > 0 && !buffer_.empty(); --to_drop_) {
      charge_.Remove(BytesOf(buffer_.front()));
      buffer_.pop_front();
    }
    while (std::ssize(buffer_) < span) {
      Pulled next = input_.Next(pull);
      if (IsInterruption(next.status())) return next;
      if (next.ok() && !next->has_value()) break;
      if (to_drop_ > 0) {
        --to_drop_;
      } else {
        BERTH_RETURN_IF_ERROR(charge_.Add(BytesOf(next)));
        buffer_.push_back(std::move(next));
      }
    }
    if (std::ssize(buffer_) < (spec_.drop_remainder ? span : 1)) return std::nullopt;
    to_drop_ = spec_.shift;
    return Window();
  }

  void Keep(Archive& archive) {
    std::vector<std::pair<absl::Status, Element>> kept;
    kept.reserve(buffer_.size());
    for (const Pulled& one : buffer_) kept.emplace_back(one.status(), one.ok() ? **one : Element());
    archive(input_, to_drop_, kept);
    if (!archive.is_reading()) return;
    for (const auto& [status, element] : kept) {
      buffer_.push_back(status.ok() ? Pulled(element) : status);
      archive.Update(charge_.Add(BytesOf(buffer_.back())));
    }
  }

 private:
  static int64_t BytesOf(const Pulled& kept) {
    return kept.ok() ? KeptBytes(**kept) : int64_t{sizeof(Pulled)};
  }

  // An error counts only in a window that has its element.
  absl::StatusOr<Element> Window() const {
    for (size_t i = 0; i < buffer_.size(); i += spec_.stride)
      BERTH_RETURN_IF_ERROR(buffer_[i].status());
    Element window((*buffer_.front())->size());
    for (size_t component = 0; component < window.size(); ++component) {
      std::vector<Element> elements;
      for (size_t i = 0; i < buffer_.size(); i += spec_.stride) {
        const Element& element = **buffer_[i];
        if (element.size() != window.size()) {
          return InvalidArgument("the elements of a window differ in their number of components");
        }
        elements.push_back({element[component]});
      }
      BERTH_ASSIGN_OR_RETURN(window[component], Dataset::Of(std::move(elements)));
    }
    return window;
  }

  Cursor input_;
  WindowSpec spec_;
  std::deque<Pulled> buffer_;
  int64_t to_drop_ = 0;
  HostCharge charge_{"a dataset's window", "Use a smaller size."};
};

class GroupCursor {
 public:
  GroupCursor(Cursor input, Closure key, Closure reduce, Closure window_size)
      : input_(std::move(input)),
        key_(std::move(key)),
        reduce_(std::move(reduce)),
        window_size_(std::move(window_size)) {}

  Pulled operator()(Pull& pull) {
    while (true) {
      Pulled next = reduced_.Next(pull);
      if (!next.ok() || next->has_value()) return next;
      BERTH_ASSIGN_OR_RETURN(std::optional<Element> element, input_.Next(pull));
      if (!element && groups_.empty()) return std::nullopt;
      BERTH_RETURN_IF_ERROR(element ? Collect(pull, *std::move(element))
                                    : Flush(pull, groups_.begin()->first));
    }
  }

  void Keep(Archive& archive) {
    archive(input_, groups_, reduced_);
    for (const auto& [key, group] : groups_) ChargeForRead(archive, group.elements, charge_);
  }

 private:
  struct Group {
    int64_t size = 0;
    std::vector<Element> elements = {};

    void Keep(Archive& archive) { archive(size, elements); }
  };

  absl::Status Collect(Pull& pull, Element element) {
    BERTH_ASSIGN_OR_RETURN(const int64_t key, pull.CallForScalar(key_, element, DType::kInt64));
    if (!groups_.contains(key)) {
      BERTH_ASSIGN_OR_RETURN(
          const int64_t size,
          pull.CallForScalar(window_size_, {HostTensor::Scalar(key)}, DType::kInt64));
      if (size <= 0)
        return InvalidArgument("Window size must be greater than zero, but got ", size, ".");
      groups_[key].size = size;
    }
    BERTH_RETURN_IF_ERROR(charge_.Add(KeptBytes(element)));
    Group& group = groups_[key];
    group.elements.push_back(std::move(element));
    return std::ssize(group.elements) == group.size ? Flush(pull, key) : absl::OkStatus();
  }

  absl::Status Flush(Pull& pull, int64_t key) {
    std::vector<Element> elements = std::move(groups_.extract(key).mapped().elements);
    for (const Element& element : elements) charge_.Remove(KeptBytes(element));
    BERTH_ASSIGN_OR_RETURN(const Datum window, Dataset::Of(std::move(elements)));
    BERTH_ASSIGN_OR_RETURN(reduced_, OpenResult(pull, reduce_, {HostTensor::Scalar(key), window}));
    return absl::OkStatus();
  }

  Cursor input_;
  Closure key_;
  Closure reduce_;
  Closure window_size_;
  std::map<int64_t, Group> groups_;
  Cursor reduced_;
  HostCharge charge_{"a dataset's group_by_window()", "Use fewer keys or smaller windows."};
};

}  // namespace

absl::StatusOr<Recipe> Batched(const DatasetPtr& input, int64_t size, bool drop_remainder) {
  return InBatches(input, size, drop_remainder, StackElements);
}

absl::StatusOr<Recipe> PaddedBatched(const DatasetPtr& input, int64_t size, bool drop_remainder,
                                     std::vector<Padding> paddings) {
  const auto pad = [paddings = std::move(paddings)](
                       absl::Span<const Element> elements) -> absl::StatusOr<Element> {
    Element batch(paddings.size());
    for (size_t i = 0; i < batch.size(); ++i) {
      BERTH_ASSIGN_OR_RETURN(const std::vector<HostTensor> rows, Column(elements, i));
      BERTH_ASSIGN_OR_RETURN(batch[i], StackPadded(rows, paddings[i].shape, paddings[i].fill));
    }
    return batch;
  };
  return InBatches(input, size, drop_remainder, pad);
}

Recipe Unbatched(const DatasetPtr& input) {
  const auto advance = [](Pull& pull, Cursor& batches, Element& batch, int64_t& next) -> Pulled {
    while (true) {
      const absl::StatusOr<int64_t> rows = CountRows(batch);
      if (rows.ok() && next >= 0 && next < *rows) return RowOf(batch, next++);
      batch.clear();
      BERTH_RETURN_IF_ERROR(rows.status());
      BERTH_ASSIGN_OR_RETURN(std::optional<Element> fresh, batches.Next(pull));
      if (!fresh) return fresh;
      batch = *std::move(fresh);
      next = 0;
    }
  };
  return {kUnknownCardinality,
          [=] { return WithState(advance, input->Open(), Element(), int64_t{0}); }};
}

absl::StatusOr<Recipe> Windowed(const DatasetPtr& input, const WindowSpec& spec) {
  if (spec.size <= 0 || spec.shift <= 0 || spec.stride <= 0 ||
      spec.size - 1 > (INT64_MAX - 1) / spec.stride) {
    return InvalidArgument("Window size, shift and stride must be greater than zero and span an ",
                           "int64, but are ", spec.size, ", ", spec.shift, " and ", spec.stride);
  }
  int64_t count = input->cardinality();
  if (count > 0) {
    const int64_t starts = spec.drop_remainder ? count - (spec.size - 1) * spec.stride : count;
    count = starts > 0 ? (starts - 1) / spec.shift + 1 : 0;
  }
  return Recipe{count, [input, spec] { return WindowCursor(input->Open(), spec); }};
}

Recipe GroupedByWindow(const DatasetPtr& input, const Closure& key, const Closure& reduce,
                       const Closure& window_size) {
  return {kUnknownCardinality,
          [=] { return GroupCursor(input->Open(), key, reduce, window_size); }};
}

}  // namespace berth
