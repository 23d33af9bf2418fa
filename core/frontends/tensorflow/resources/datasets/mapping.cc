#include "core/frontends/tensorflow/resources/datasets/mapping.h"

#include <set>
#include <string>
#include <utility>

#include "core/base/host_budget.h"

namespace berth {
namespace {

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
  return Transformed(input, [function, keeps_cardinality](Pull& pull, Element element) -> Pulled {
    absl::StatusOr<Element> result = pull.Call(function, std::move(element));
    if (!absl::IsOutOfRange(result.status())) return result;
    if (!keeps_cardinality) return std::nullopt;
    return InvalidArgument("Function invocation produced OutOfRangeError: ",
                           result.status().message());
  });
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
