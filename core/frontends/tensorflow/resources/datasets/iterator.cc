#include "core/frontends/tensorflow/resources/datasets/iterator.h"

#include <atomic>
#include <utility>

namespace berth {
namespace {

std::string NewHandle(std::string_view name) {
  static std::atomic<int64_t> count = 0;
  return absl::StrCat("iterator ", ++count, " ", name);
}

}  // namespace

Iterator::Iterator(std::string name, std::optional<FunctionRef> factory)
    : Initializable(std::move(name)),
      handle_(NewHandle(this->name())),
      factory_(std::move(factory)) {}

absl::Status Iterator::Initialize(StepServices& step, const Dataset& dataset) {
  return turn_.Run(step, handle_, [&] {
    cursor_ = dataset.Open();
    pass_.clear();
    MarkInitialized();
    return absl::OkStatus();
  });
}

Pulled Iterator::Next(StepServices& step) {
  std::optional<Element> next;
  BERTH_RETURN_IF_ERROR(turn_.Run(step, handle_, [&]() -> absl::Status {
    Pull pull(step, &pass_);
    if (!cursor_ && !factory_) {
      return FailedPrecondition("GetNext() failed because the iterator has not been initialized. ",
                                "Run the initializer of '", name(),
                                "' first: session.run(iterator.initializer).");
    }
    if (!cursor_) {
      BERTH_ASSIGN_OR_RETURN(cursor_, OpenResult(pull, {*factory_}, {}));
    }
    BERTH_ASSIGN_OR_RETURN(next, cursor_->Next(pull));
    return absl::OkStatus();
  }));
  return next;
}

}  // namespace berth
