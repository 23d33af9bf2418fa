#include "core/ir/session_notes.h"

#include <utility>

#include "absl/hash/hash.h"
#include "core/base/status.h"

namespace berth {
namespace {

constexpr size_t kLongestNote = 1000;
constexpr int64_t kMostStringsTraced = 4096;

}  // namespace

SessionNotes::Waiting::Waiting(SessionNotes& notes, std::string what) : notes_(notes) {
  const MutexLock lock(notes_.mutex_);
  entry_ = notes_.waits_.insert(notes_.waits_.end(), std::move(what));
}

SessionNotes::Waiting::~Waiting() {
  const MutexLock lock(notes_.mutex_);
  notes_.waits_.erase(entry_);
}

std::string SessionNotes::waiting_for() const {
  const MutexLock lock(mutex_);
  return waits_.empty() ? "" : waits_.front();
}

void SessionNotes::NoteRead(std::string_view bytes, std::string_view path, std::string_view unit,
                            int64_t number) {
  Read read = {absl::HashOf(bytes), nullptr, unit, number};
  path = path.substr(0, kLongestNote);
  const MutexLock lock(mutex_);
  if (!reads_.empty()) read.path = reads_[(read_count_ - 1) % kReadsRemembered].path;
  if (read.path == nullptr || *read.path != path)
    read.path = std::make_shared<const std::string>(path);
  if (reads_.size() < kReadsRemembered) reads_.emplace_back();
  reads_[read_count_++ % kReadsRemembered] = std::move(read);
}

const SessionNotes::Read* SessionNotes::Find(std::string_view bytes) const {
  const size_t hash = absl::HashOf(bytes);
  for (size_t back = 1; back <= reads_.size(); ++back) {
    const Read& read = reads_[(read_count_ - back) % kReadsRemembered];
    if (read.hash == hash) return &read;
  }
  return nullptr;
}

absl::Status SessionNotes::WithSource(absl::Status failure, absl::Span<const Datum> inputs) const {
  const auto* texts = inputs.empty() ? nullptr : std::get_if<HostTensor>(&inputs.front());
  if (!(absl::IsInvalidArgument(failure) || absl::IsDataLoss(failure)) || texts == nullptr ||
      texts->dtype() != DType::kString || texts->elements() == 0 ||
      texts->elements() > kMostStringsTraced) {
    return failure;
  }
  const MutexLock lock(mutex_);
  const auto place = [](const Read& read) {
    return read.unit.empty() ? *read.path
                             : absl::StrCat(read.unit, " ", read.number, " of ", *read.path);
  };
  const Read* first = Find(texts->values<std::string>().front());
  const Read* last = Find(texts->values<std::string>().back());
  if (first == nullptr || last == nullptr) return failure;
  return MakeError(failure.code(), failure.message(), "\n  ",
                   texts->elements() == 1 ? "The input is " + place(*first)
                                          : absl::StrCat("The batch begins with ", place(*first),
                                                         " and ends with ", place(*last)));
}

void SessionNotes::NoteBackgroundFailure(std::string message) {
  message.resize(std::min(message.size(), kLongestNote));
  const MutexLock lock(mutex_);
  background_failure_ = std::move(message);
}

std::string SessionNotes::background_failure() const {
  const MutexLock lock(mutex_);
  return background_failure_;
}

}  // namespace berth
