#pragma once

#include <mutex>

#include "absl/base/thread_annotations.h"

namespace berth {

// The standard mutex and lock, marked so that clang checks each ABSL_GUARDED_BY (see .clang-tidy).
// Not absl::Mutex, which is prebuilt, so that ThreadSanitizer cannot see it.
class ABSL_LOCKABLE Mutex : public std::mutex {};

class ABSL_SCOPED_LOCKABLE MutexLock : public std::unique_lock<std::mutex> {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : unique_lock(mutex) {}
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() ABSL_UNLOCK_FUNCTION() = default;

  void Unlock() ABSL_UNLOCK_FUNCTION() { unlock(); }
  void Relock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { lock(); }
};

}  // namespace berth
