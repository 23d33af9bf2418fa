#include "core/frontends/tensorflow/resources/datasets/dataset.h"

#include <algorithm>
#include <utility>

namespace berth {
namespace {

absl::Status TooDeep() {
  return ResourceExhausted("datasets nest deeper than the limit of ", kMaxDatasetDepth,
                           ". To join many datasets, use flat_map or interleave.");
}

}  // namespace

absl::StatusOr<Element> Pull::Call(const Closure& closure, Element arguments) const {
  arguments.insert(arguments.end(), closure.captured.begin(), closure.captured.end());
  return step_.CallFunction(closure.function, std::move(arguments), pass_);
}

absl::Status Pull::CallEach(const Closure& closure, absl::Span<absl::StatusOr<Element>> calls,
                            int threads) const {
  for (absl::StatusOr<Element>& call : calls)
    call->insert(call->end(), closure.captured.begin(), closure.captured.end());
  return step_.CallFunctions(closure.function, calls, pass_, threads);
}

absl::StatusOr<int64_t> Pull::CallForScalar(const Closure& closure, Element arguments,
                                            DType dtype) const {
  BERTH_ASSIGN_OR_RETURN(const Element results, Call(closure, std::move(arguments)));
  const auto* tensor = results.size() == 1 ? std::get_if<HostTensor>(&results[0]) : nullptr;
  if (tensor == nullptr || tensor->dtype() != dtype || tensor->elements() != 1) {
    return InvalidArgument("function ", closure.function.name, " must return a scalar ", dtype);
  }
  return tensor->IntegerAt(0);
}

absl::Status Pull::Pace() {
  constexpr std::chrono::milliseconds kTurn(20);
  if (is_abandoned != nullptr && *is_abandoned) return absl::CancelledError("the pass has ended");
  if (std::chrono::steady_clock::now() - last_pause_ < kTurn) return absl::OkStatus();
  last_pause_ = std::chrono::steady_clock::now();
  return step_.CheckCancelled();
}

Pulled Cursor::Next(Pull& pull) {
  // Functions make datasets while others are read, so Dataset::Make cannot see all the nesting.
  thread_local int depth = 0;
  BERTH_RETURN_IF_ERROR(pull.Pace());
  if (ended()) return std::nullopt;
  if (depth >= kMaxDatasetDepth) return TooDeep();
  ++depth;
  Pulled next = advance_.stage_->Next(pull);
  --depth;
  if (next.ok() && !next->has_value()) *this = Cursor();
  return next;
}

Cursor::Cursor(DatasetPtr source)
    : source_(std::move(source)), advance_(source_->recipe().start()) {}

void Cursor::Keep(Archive& archive) {
  bool has_ended = ended();
  DatasetPtr source = source_;
  archive(has_ended, source);
  if (archive.is_reading() && archive.ok() && (has_ended || source != nullptr)) {
    *this = has_ended ? Cursor() : Cursor(source);
  }
  if (!has_ended && archive.Require(!ended())) advance_.stage_->Keep(archive);
}

Recipe Indexed(int64_t count, std::function<Element(int64_t)> element_at) {
  const auto advance = [count, element_at = std::move(element_at)](Pull&, int64_t& next) -> Pulled {
    if (next < 0 || next >= count) return std::nullopt;
    return element_at(next++);
  };
  return {count, [advance] { return WithState(advance, int64_t{0}); }};
}

absl::StatusOr<DatasetPtr> Dataset::Declared(Recipe recipe, Declaration declaration) {
  BERTH_ASSIGN_OR_RETURN(DatasetPtr dataset, Make(std::move(recipe), declaration.inputs));
  dataset->declaration_ = std::move(declaration);
  return dataset;
}

absl::StatusOr<DatasetPtr> Dataset::Of(std::vector<Element> elements) {
  Element held;
  for (const Element& element : elements) {
    std::ranges::copy_if(element, std::back_inserter(held),
                         [](const Datum& component) { return ShapeIn(component) == nullptr; });
  }
  const auto shared = std::make_shared<std::vector<Element>>(std::move(elements));
  const auto element_at = [shared](int64_t i) { return (*shared)[i]; };
  BERTH_ASSIGN_OR_RETURN(DatasetPtr dataset, Make(Indexed(std::ssize(*shared), element_at), held));
  dataset->elements_ = shared;
  return dataset;
}

absl::StatusOr<DatasetPtr> Dataset::Make(Recipe recipe, absl::Span<const Datum> held) {
  auto dataset = std::make_shared<Dataset>();
  dataset->recipe_ = std::move(recipe);
  const auto count = [&](const Datum& datum) {
    if (const DatasetPtr input = ObjectIn<Dataset>(datum)) {
      dataset->depth_ = std::max(dataset->depth_, input->depth_ + 1);
      dataset->stages_ += input->stages_;
    }
  };
  for (const Datum& datum : held) {
    count(datum);
    if (const auto batch = ObjectIn<ObjectBatch>(datum)) std::ranges::for_each(batch->items, count);
  }
  if (dataset->depth_ > kMaxDatasetDepth) return TooDeep();
  if (dataset->stages_ > kMaxDatasetStages) {
    return ResourceExhausted("the dataset has more than the limit of ", kMaxDatasetStages,
                             " stages. To join many datasets, use flat_map or interleave.");
  }
  return dataset;
}

absl::StatusOr<Cursor> OpenResult(Pull& pull, const Closure& closure, Element arguments) {
  BERTH_ASSIGN_OR_RETURN(const Element results, pull.Call(closure, std::move(arguments)));
  DatasetPtr dataset = results.size() == 1 ? ObjectIn<Dataset>(results[0]) : nullptr;
  if (dataset == nullptr) {
    return InvalidArgument("function ", closure.function.name, " must return one dataset");
  }
  if (closure.rewrite) {
    BERTH_ASSIGN_OR_RETURN(dataset, closure.rewrite(dataset));
  }
  return Cursor(dataset);
}

}  // namespace berth
