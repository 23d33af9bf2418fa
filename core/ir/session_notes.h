#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/base/mutex.h"
#include "core/ir/datum.h"

namespace berth {

// What a session's steps have seen, and a later failure or a long wait may be explained by.
// Thread-safe.
class SessionNotes {
 public:
  // While it lives, the session is said to wait for `what`.
  class Waiting {
   public:
    Waiting(SessionNotes& notes, std::string what);
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;
    ~Waiting();

   private:
    SessionNotes& notes_;
    std::list<std::string>::iterator entry_;
  };

  // That of the step which has waited longest. Empty if none does.
  std::string waiting_for() const;

  // `bytes` have come from a file: all of it, or else the `unit`, a literal, of this `number`.
  void NoteRead(std::string_view bytes, std::string_view path, std::string_view unit = "",
                int64_t number = 0);

  // Adds where a string among `inputs` came from, if that is one of the last that were read.
  absl::Status WithSource(absl::Status failure, absl::Span<const Datum> inputs) const;

  // Of a step that fetches nothing, as one that fills a queue.
  void NoteBackgroundFailure(std::string message);
  std::string background_failure() const;

 private:
  static constexpr size_t kReadsRemembered = 1 << 14;

  struct Read {
    size_t hash = 0;
    std::shared_ptr<const std::string> path;
    std::string_view unit;
    int64_t number = 0;
  };

  // The latest, or null.
  const Read* Find(std::string_view bytes) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable Mutex mutex_;
  std::list<std::string> waits_ ABSL_GUARDED_BY(mutex_);
  std::vector<Read> reads_ ABSL_GUARDED_BY(mutex_);  // A ring.
  size_t read_count_ ABSL_GUARDED_BY(mutex_) = 0;
  std::string background_failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
