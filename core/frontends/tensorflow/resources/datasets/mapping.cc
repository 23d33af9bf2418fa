#include "core/frontends/tensorflow/resources/datasets/mapping.h"

#include <set>
#include <string>
#include <utility>

#include "core/base/host_budget.h"

namespace berth {
namespace {

using Keep = absl::AnyInvocable<absl::StatusOr<bool>(Pull&, const Element&)>;

Cursor::Advance Keeping(Cursor cursor, Keep keep) {
  return [cursor = std::move(cursor), keep = std::move(keep)](Pull& pull) mutable -> Pulled {
    while (true) {
      BERTH_ASSIGN_OR_RETURN(std::optional<Element> next, cursor.Next(pull));
      if (!next) return next;
      BERTH_ASSIGN_OR_RETURN(const bool kept, keep(pull, *next));
      if (kept) return next;
    }
  };
}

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
  // Each pass has a copy of `transform`, and so of any state in it.
  return {input->cardinality(), [input, transform = std::move(transform)] {
            return [cursor = input->Open(), transform](Pull& pull) mutable -> Pulled {
              BERTH_ASSIGN_OR_RETURN(std::optional<Element> next, cursor.Next(pull));
              return next ? transform(pull, *std::move(next)) : std::nullopt;
            };
          }};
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
  return {kUnknownCardinality, [input, predicate] {
            return Keeping(input->Open(), [predicate](Pull& pull, const Element& element) {
              return pull.CallForScalar(predicate, element, DType::kBool);
            });
          }};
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
  return Transformed(
      input, [function, state = initial_state](Pull& pull, Element element) mutable -> Pulled {
        element.insert(element.begin(), state.begin(), state.end());
        BERTH_ASSIGN_OR_RETURN(const Element results, pull.Call(function, std::move(element)));
        if (results.size() < state.size()) {
          return InvalidArgument("function ", function.function.name,
                                 " must return the next state");
        }
        const auto output = results.begin() + std::ssize(state);
        state.assign(results.begin(), output);
        return Element(output, results.end());
      });
}

Recipe Distinct(const DatasetPtr& input) {
  return {
      kUnknownCardinality, [input] {
        auto is_new = [seen = std::set<std::string>(),
                       charge = HostCharge("a dataset's unique()", "Use fewer values.")](
                          Pull&, const Element& element) mutable -> absl::StatusOr<bool> {
          const bool is_text = !element.empty() && DTypeIn(element[0]) == DType::kString;
          const bool is_wide = !element.empty() && DTypeIn(element[0]) == DType::kInt64;
          const DType dtype = is_text ? DType::kString : is_wide ? DType::kInt64 : DType::kInt32;
          BERTH_RETURN_IF_ERROR(CheckElement(element, {dtype}, {PartialShape{Shape{}}}));
          const auto& value = std::get<HostTensor>(element[0]);
          std::string key =
              is_text ? value.values<std::string>()[0] : absl::StrCat(value.IntegerAt(0));
          if (seen.contains(key)) return false;
          BERTH_RETURN_IF_ERROR(charge.Add(KeptBytes(value)));
          return seen.insert(std::move(key)).second;
        };
        return Keeping(input->Open(), std::move(is_new));
      }};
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
