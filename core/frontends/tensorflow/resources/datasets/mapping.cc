#include "core/frontends/tensorflow/resources/datasets/mapping.h"

#include <algorithm>
#include <deque>
#include <set>
#include <string>
#include <utility>

#include "core/base/host_budget.h"

namespace berth {
namespace {

Pulled MapResult(absl::StatusOr<Element> result, bool keeps_cardinality) {
  if (!absl::IsOutOfRange(result.status())) return result;
  if (!keeps_cardinality) return std::nullopt;
  return InvalidArgument("Function invocation produced OutOfRangeError: ",
                         result.status().message());
}

// Timing decides only how far it works ahead, and never what it gives.
class AheadCursor {
 public:
  AheadCursor(Cursor input, Closure function, bool keeps_cardinality, int threads)
      : input_(std::move(input)),
        function_(std::move(function)),
        keeps_cardinality_(keeps_cardinality),
        threads_(threads) {}

  Pulled operator()(Pull& pull) {
    if (window_.empty() || !window_.front().is_done) {
      BERTH_RETURN_IF_ERROR(Fill(pull));
      BERTH_RETURN_IF_ERROR(Map(pull));
    }
    if (window_.empty()) return std::nullopt;
    Slot slot = std::move(window_.front());
    window_.pop_front();
    if (slot.failure.ok()) return std::move(slot.element);
    return slot.is_of_input ? slot.failure : MapResult(slot.failure, keeps_cardinality_);
  }

  void Keep(Archive& archive) { archive(input_, window_); }

 private:
  // An element of the input, and then what has come of it.
  struct Slot {
    Element element;
    absl::Status failure = absl::OkStatus();
    bool is_done = false;
    bool is_of_input = false;  // The failure is.

    void Keep(Archive& archive) { archive(element, failure, is_done, is_of_input); }
  };

  // Threads pass the device to each other several times in a call, which a quick one cannot repay.
  static constexpr std::chrono::microseconds kSlowCall{250};
  static constexpr int64_t kCallsForAThread = 8;
  static constexpr int64_t kWindowBytes = int64_t{64} << 20;

  absl::Status Fill(Pull& pull) {
    while (std::ssize(window_) < width_) {
      Pulled next = input_.Next(pull);
      if (!next.ok()) {
        BERTH_RETURN_IF_ERROR(pull.step().CheckCancelled());
        window_.push_back({{}, next.status(), /*is_done=*/true, /*is_of_input=*/true});
      }
      if (!next.ok() || !next->has_value()) break;
      window_.push_back({**std::move(next)});
    }
    return absl::OkStatus();
  }

  // A call that a cancelled step has cut short is made again by the next.
  absl::Status Map(Pull& pull) {
    std::vector<absl::StatusOr<Element>> calls;
    for (const Slot& slot : window_) {
      if (!slot.is_done) calls.emplace_back(slot.element);
    }
    if (calls.empty()) return absl::OkStatus();
    const auto start = std::chrono::steady_clock::now();
    if (calls.size() == 1) {
      calls[0] = pull.Call(function_, *std::move(calls[0]));
    } else {
      BERTH_RETURN_IF_ERROR(pull.CallEach(function_, absl::MakeSpan(calls), threads_));
    }
    const bool is_slow =
        threads_ > 1 && std::chrono::steady_clock::now() - start > kSlowCall * calls.size();
    const bool has_failed = !std::ranges::all_of(calls, &absl::StatusOr<Element>::ok);
    absl::Status cancellation = has_failed ? pull.step().CheckCancelled() : absl::OkStatus();
    int64_t largest_bytes = 1;
    auto call = calls.begin();
    for (Slot& slot : window_) {
      if (slot.is_done) continue;
      absl::StatusOr<Element>& result = *call++;
      if (!result.ok() && !cancellation.ok()) continue;
      const int64_t given_bytes = BytesIn(slot.element);
      slot = {result.value_or(Element()), result.status(), /*is_done=*/true};
      largest_bytes = std::max(largest_bytes, given_bytes + BytesIn(slot.element));
    }
    width_ = is_slow
                 ? std::clamp<int64_t>(kWindowBytes / largest_bytes, 1, kCallsForAThread * threads_)
                 : 1;
    return cancellation;
  }

  Cursor input_;
  Closure function_;
  bool keeps_cardinality_;
  int threads_;
  std::deque<Slot> window_;
  int64_t width_ = 1;
};

class DistinctCursor {
 public:
  explicit DistinctCursor(Cursor input) : input_(std::move(input)) {}

  Pulled operator()(Pull& pull) {
    while (true) {
      BERTH_ASSIGN_OR_RETURN(std::optional<Element> next, input_.Next(pull));
      if (!next) return next;
      BERTH_ASSIGN_OR_RETURN(std::string key, KeyOf(*next));
      if (seen_.contains(key)) continue;
      BERTH_RETURN_IF_ERROR(ChargeFor(key));
      seen_.insert(std::move(key));
      return next;
    }
  }

  void Keep(Archive& archive) {
    archive(input_, seen_);
    if (!archive.is_reading()) return;
    for (const std::string& key : seen_) archive.Update(ChargeFor(key));
  }

 private:
  static absl::StatusOr<std::string> KeyOf(const Element& element) {
    const bool is_text = !element.empty() && DTypeIn(element[0]) == DType::kString;
    const bool is_wide = !element.empty() && DTypeIn(element[0]) == DType::kInt64;
    const DType dtype = is_text ? DType::kString : is_wide ? DType::kInt64 : DType::kInt32;
    BERTH_RETURN_IF_ERROR(CheckElement(element, {dtype}, {PartialShape{Shape{}}}));
    const auto& value = std::get<HostTensor>(element[0]);
    return is_text ? value.values<std::string>()[0] : absl::StrCat(value.IntegerAt(0));
  }

  absl::Status ChargeFor(const std::string& key) {
    return charge_.Add(static_cast<int64_t>(3 * sizeof(std::string) + key.size()));
  }

  Cursor input_;
  std::set<std::string> seen_;
  HostCharge charge_{"a dataset's unique()", "Use fewer values."};
};

class InterleaveCursor {
 public:
  InterleaveCursor(Cursor input, Closure function, int64_t cycle_length, int64_t block_length)
      : input_(std::move(input)),
        function_(std::move(function)),
        cycle_(cycle_length),
        block_length_(block_length) {}

  Pulled operator()(Pull& pull) {
    while (!input_.ended() || open_ > 0) {
      Cursor& current = cycle_[index_];
      if (current.ended()) {
        BERTH_RETURN_IF_ERROR(Refill(pull, current));
        continue;
      }
      BERTH_ASSIGN_OR_RETURN(std::optional<Element> next, current.Next(pull));
      if (!next || ++taken_ == block_length_) MoveOn();
      if (next) return next;
      --open_;
    }
    return std::nullopt;
  }

  void Keep(Archive& archive) {
    archive(input_, index_, taken_);
    for (Cursor& cursor : cycle_) archive(cursor);
    archive.Require(index_ < cycle_.size());
    open_ = std::ssize(cycle_) - std::ranges::count_if(cycle_, &Cursor::ended);
  }

 private:
  absl::Status Refill(Pull& pull, Cursor& place) {
    BERTH_ASSIGN_OR_RETURN(std::optional<Element> arguments, input_.Next(pull));
    if (arguments) {
      BERTH_ASSIGN_OR_RETURN(place, OpenResult(pull, function_, *std::move(arguments)));
      ++open_;
    } else {
      MoveOn();
    }
    return absl::OkStatus();
  }

  void MoveOn() {
    index_ = (index_ + 1) % cycle_.size();
    taken_ = 0;
  }

  Cursor input_;
  Closure function_;
  std::vector<Cursor> cycle_;
  int64_t block_length_;
  size_t index_ = 0;
  int64_t taken_ = 0;
  int64_t open_ = 0;
};

}  // namespace

Recipe Transformed(const DatasetPtr& input, std::function<Pulled(Pull&, Element)> transform) {
  const auto advance = [transform = std::move(transform)](Pull& pull, Cursor& cursor) -> Pulled {
    BERTH_ASSIGN_OR_RETURN(std::optional<Element> next, cursor.Next(pull));
    return next ? transform(pull, *std::move(next)) : std::nullopt;
  };
  return {input->cardinality(), [=] { return WithState(advance, input->Open()); }};
}

Recipe Mapped(const DatasetPtr& input, const Closure& function, bool keeps_cardinality) {
  return Transformed(input, [function, keeps_cardinality](Pull& pull, Element element) {
    return MapResult(pull.Call(function, std::move(element)), keeps_cardinality);
  });
}

Recipe MappedAhead(const DatasetPtr& input, const Closure& function, bool keeps_cardinality,
                   int threads) {
  return {input->cardinality(),
          [=] { return AheadCursor(input->Open(), function, keeps_cardinality, threads); }};
}

Recipe Filtered(const DatasetPtr& input, const Closure& predicate) {
  const auto advance = [predicate](Pull& pull, Cursor& cursor) -> Pulled {
    while (true) {
      BERTH_ASSIGN_OR_RETURN(std::optional<Element> next, cursor.Next(pull));
      if (!next) return next;
      BERTH_ASSIGN_OR_RETURN(const int64_t holds,
                             pull.CallForScalar(predicate, *next, DType::kBool));
      if (holds != 0) return next;
    }
  };
  return {kUnknownCardinality, [=] { return WithState(advance, input->Open()); }};
}

Recipe TakenWhile(const DatasetPtr& input, const Closure& predicate) {
  const auto test = [predicate](Pull& pull, Element element) -> Pulled {
    BERTH_ASSIGN_OR_RETURN(const int64_t holds,
                           pull.CallForScalar(predicate, element, DType::kBool));
    if (holds == 0) return std::nullopt;
    return element;
  };
  return {kUnknownCardinality, Transformed(input, test).start};
}

Recipe Scanned(const DatasetPtr& input, const Closure& function, const Element& initial_state) {
  const auto advance = [function](Pull& pull, Cursor& cursor, Element& state) -> Pulled {
    BERTH_ASSIGN_OR_RETURN(std::optional<Element> next, cursor.Next(pull));
    if (!next) return next;
    next->insert(next->begin(), state.begin(), state.end());
    BERTH_ASSIGN_OR_RETURN(const Element results, pull.Call(function, *std::move(next)));
    if (results.size() < state.size()) {
      return InvalidArgument("function ", function.function.name, " must return the next state");
    }
    const auto output = results.begin() + std::ssize(state);
    state.assign(results.begin(), output);
    return Element(output, results.end());
  };
  return {input->cardinality(), [=] { return WithState(advance, input->Open(), initial_state); }};
}

Recipe Distinct(const DatasetPtr& input) {
  return {kUnknownCardinality, [input] { return DistinctCursor(input->Open()); }};
}

absl::StatusOr<Recipe> Interleaved(const DatasetPtr& input, const Closure& function,
                                   int64_t cycle_length, int64_t block_length) {
  if (cycle_length <= 0 || cycle_length > kMaxCycleLength) {
    return InvalidArgument("cycle_length must be from 1 to the limit of ", kMaxCycleLength,
                           ", but is ", cycle_length);
  }
  if (block_length <= 0) return InvalidArgument("block_length must be > 0, but is ", block_length);
  return Recipe{kUnknownCardinality, [=] {
                  return InterleaveCursor(input->Open(), function, cycle_length, block_length);
                }};
}

}  // namespace berth
