#include "core/frontends/tensorflow/resources/datasets/regrouping.h"

#include <map>
#include <utility>
#include <vector>

#include "core/base/host_budget.h"
#include "core/frontends/tensorflow/resources/datasets/mapping.h"

namespace berth {
namespace {

// REQUIRES: an element of Windowed.
Pulled StackWindow(Pull& pull, const Element& window) {
  Element batch;
  for (const Datum& component : window) {
    const DatasetPtr rows = ObjectIn<Dataset>(component);
    Cursor cursor = rows->Open();
    std::vector<Element> elements;
    while (std::ssize(elements) < rows->cardinality()) {
      BERTH_ASSIGN_OR_RETURN(std::optional<Element> next, cursor.Next(pull));
      elements.push_back(std::move(next).value_or(Element()));
    }
    BERTH_ASSIGN_OR_RETURN(Element stacked, StackElements(elements));
    batch.push_back(std::move(stacked[0]));
  }
  return batch;
}

class ReducerCursor {
 public:
  ReducerCursor(Cursor input, Reducer reducer)
      : input_(std::move(input)), reducer_(std::move(reducer)) {}

  Pulled operator()(Pull& pull) {
    while (!input_.ended()) {
      BERTH_ASSIGN_OR_RETURN(const std::optional<Element> next, input_.Next(pull));
      if (next) BERTH_RETURN_IF_ERROR(Fold(pull, *next));
    }
    if (states_.empty()) return std::nullopt;
    Element state = std::move(states_.extract(states_.begin()).mapped());
    charge_.Remove(KeptBytes(state));
    return pull.Call(reducer_.finalize, std::move(state));
  }

  void Keep(Archive& archive) {
    archive(input_, states_);
    ChargeForRead(archive, std::views::values(states_), charge_);
  }

 private:
  absl::Status Fold(Pull& pull, const Element& element) {
    BERTH_ASSIGN_OR_RETURN(const int64_t key,
                           pull.CallForScalar(reducer_.key, element, DType::kInt64));
    const auto known = states_.find(key);
    Element arguments;
    int64_t old_bytes = 0;
    if (known == states_.end()) {
      BERTH_ASSIGN_OR_RETURN(arguments, pull.Call(reducer_.start, {HostTensor::Scalar(key)}));
    } else {
      arguments = known->second;
      old_bytes = KeptBytes(arguments);
    }
    arguments.insert(arguments.end(), element.begin(), element.end());
    BERTH_ASSIGN_OR_RETURN(Element state, pull.Call(reducer_.step, std::move(arguments)));
    BERTH_RETURN_IF_ERROR(charge_.Add(KeptBytes(state)));
    charge_.Remove(old_bytes);
    states_[key] = std::move(state);
    return absl::OkStatus();
  }

  Cursor input_;
  Reducer reducer_;
  std::map<int64_t, Element> states_;
  HostCharge charge_{"a dataset's group_by_reducer()", "Use fewer keys or smaller states."};
};

}  // namespace

absl::StatusOr<Recipe> SlidingBatches(const DatasetPtr& input, const WindowSpec& spec) {
  BERTH_ASSIGN_OR_RETURN(Recipe recipe, Windowed(input, spec));
  BERTH_ASSIGN_OR_RETURN(const DatasetPtr windows, Dataset::Make(std::move(recipe)));
  return Transformed(windows, StackWindow);
}

Recipe ReducedByKey(const DatasetPtr& input, const Reducer& reducer) {
  return {kUnknownCardinality, [=] { return ReducerCursor(input->Open(), reducer); }};
}

Recipe WithCardinality(const DatasetPtr& input, int64_t cardinality) {
  const auto advance = [=](Pull& pull, Cursor& cursor, int64_t& count) -> Pulled {
    BERTH_ASSIGN_OR_RETURN(std::optional<Element> next, cursor.Next(pull));
    if (next) ++count;
    const bool endless = cardinality == kInfiniteCardinality;
    if (next ? endless || count <= cardinality : count == cardinality) return next;
    return FailedPrecondition("Input dataset was expected to contain ",
                              endless ? "an infinite number of" : absl::StrCat(cardinality),
                              " elements but contained ", next ? "at least " : "only ", count);
  };
  return {cardinality, [=] { return WithState(advance, input->Open(), int64_t{0}); }};
}

}  // namespace berth
