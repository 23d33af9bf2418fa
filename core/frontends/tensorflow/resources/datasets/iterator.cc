#include "core/frontends/tensorflow/resources/datasets/iterator.h"

#include <random>
#include <utility>

#include "core/frontends/tensorflow/resources/datasets/prefetching.h"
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
  BERTH_ASSIGN_OR_RETURN(const DatasetPtr pipeline, WithPrefetchLast(dataset));
  if (const std::shared_ptr<Prefetcher> old = prefetcher()) old->Abandon();
  return InTurn(step, [&] {
    SetPrefetcher(nullptr);
    cursor_ = Cursor(pipeline);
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
  return InTurn(step, [&]() -> absl::Status {
    std::optional<Cursor> cursor;
    PassState pass;
    archive.is_reading() ? archive(cursor, pass) : archive(cursor_, pass_);
    finish();
    if (!archive.is_reading() || !archive.ok()) return archive.status();
    SetPrefetcher(nullptr);
    cursor_ = std::move(cursor);
    pass_ = std::move(pass);
    start_ = std::chrono::steady_clock::now();
    MarkInitialized();
    return absl::OkStatus();
  });
}

Pulled Iterator::Next(StepServices& step) {
  const std::shared_ptr<Prefetcher> ahead = prefetcher();
  if (std::optional<Pulled> ready = ahead == nullptr ? std::nullopt : ahead->TakeReady()) {
    AskToReadAhead(step);
    return *std::move(ready);
  }
  std::optional<Element> next;
  BERTH_RETURN_IF_ERROR(InTurn(step, [&] {
    return WithinPass(step, [&](Pull& pull) -> absl::Status {
      if (!cursor_ && !factory_) {
        return FailedPrecondition(
            "GetNext() failed because the iterator has not been initialized. ",
            "Run the initializer of '", name(), "' first: session.run(iterator.initializer).");
      }
      if (!cursor_) {
        BERTH_ASSIGN_OR_RETURN(cursor_, OpenResult(pull, {*factory_, {}, WithPrefetchLast}, {}));
      }
      BERTH_ASSIGN_OR_RETURN(next, cursor_->Next(pull));
      const DatasetPtr& pipeline = cursor_->source();
      if (pipeline != nullptr && pipeline->recipe().works_ahead) SetPrefetcher(pull.prefetcher);
      return absl::OkStatus();
    });
  }));
  AskToReadAhead(step);
  return next;
}

absl::Status Iterator::InTurn(StepServices& step, absl::FunctionRef<absl::Status()> work) {
  ++steps_in_turn_;
  absl::Status status = turn_.Run(step, handle_, work);
  --steps_in_turn_;
  return status;
}

absl::Status Iterator::WithinPass(StepServices& step, absl::FunctionRef<absl::Status(Pull&)> work) {
  Pull pull(step, &pass_);
  FileContext files = FileContext::Current();
  files.pass_start = start_;
  const FileContext::Scope within_pass(files);
  return work(pull);
}

std::shared_ptr<Prefetcher> Iterator::prefetcher() const {
  const MutexLock lock(prefetcher_mutex_);
  return prefetcher_.lock();
}

void Iterator::SetPrefetcher(const std::shared_ptr<Prefetcher>& prefetcher) {
  const MutexLock lock(prefetcher_mutex_);
  prefetcher_ = prefetcher;
}

void Iterator::AskToReadAhead(StepServices& step) {
  const std::shared_ptr<Prefetcher> ahead = prefetcher();
  if (ahead == nullptr || !ahead->WantsMore()) return;
  step.AfterStep(this, [weak = weak_from_this()](StepServices& services,
                                                 const std::function<bool()>& should_pause) {
    if (const std::shared_ptr<Iterator> self = weak.lock()) self->ReadAhead(services, should_pause);
  });
}

void Iterator::ReadAhead(StepServices& services, const std::function<bool()>& should_pause) {
  if (is_reading_ahead_.exchange(true)) return;
  bool wants_more = true;
  const auto read_one = [&](Pull& pull) {
    const std::shared_ptr<Prefetcher> ahead = prefetcher();
    wants_more = ahead != nullptr && ahead->WantsMore();
    if (wants_more) ahead->ReadAhead(pull);
    return services.CheckCancelled();
  };
  while (wants_more && steps_in_turn_ == 0 && !should_pause()) {
    if (!turn_.Run(services, handle_, [&] { return WithinPass(services, read_one); }).ok()) break;
  }
  is_reading_ahead_ = false;
}

}  // namespace berth
