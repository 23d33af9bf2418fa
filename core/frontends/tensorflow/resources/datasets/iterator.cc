#include "core/frontends/tensorflow/resources/datasets/iterator.h"

#include <random>
#include <utility>

#include "core/io/file_context.h"

namespace berth {
namespace {

// Not from a counter, since it outlives the process.
std::string NewHandle(std::string_view name) {
  thread_local std::mt19937_64 numbers((uint64_t{std::random_device()()} << 32) ^
                                       std::random_device()());
  return absl::StrCat("iterator ", absl::Hex(numbers()), " ", name);
}

}  // namespace

Iterator::Iterator(std::string name, std::optional<FunctionRef> factory)
    : Initializable(std::move(name)),
      handle_(NewHandle(this->name())),
      factory_(std::move(factory)) {}

absl::Status Iterator::Initialize(StepServices& step, const DatasetPtr& dataset) {
  return turn_.Run(step, handle_, [&] {
    cursor_ = Cursor(dataset);
    start_ = std::chrono::steady_clock::now();
    pass_.clear();
    MarkInitialized();
    return absl::OkStatus();
  });
}

void Iterator::Keep(Archive& archive) {
  archive(handle_, cursor_, pass_);
  if (cursor_) MarkInitialized();
}

absl::Status Iterator::KeepPlace(StepServices& step, Archive& archive,
                                 absl::FunctionRef<void()> finish) {
  return turn_.Run(step, handle_, [&]() -> absl::Status {
    std::optional<Cursor> cursor;
    PassState pass;
    archive.is_reading() ? archive(cursor, pass) : archive(cursor_, pass_);
    finish();
    if (!archive.is_reading() || !archive.ok()) return archive.status();
    cursor_ = std::move(cursor);
    pass_ = std::move(pass);
    start_ = std::chrono::steady_clock::now();
    MarkInitialized();
    return absl::OkStatus();
  });
}

Pulled Iterator::Next(StepServices& step) {
  std::optional<Element> next;
  BERTH_RETURN_IF_ERROR(turn_.Run(step, handle_, [&]() -> absl::Status {
    Pull pull(step, &pass_);
    FileContext files = FileContext::Current();
    files.pass_start = start_;
    const FileContext::Scope within_pass(files);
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
