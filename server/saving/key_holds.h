#pragma once

#include <condition_variable>
#include <map>
#include <string>
#include <utility>

#include "core/base/mutex.h"

namespace berth {

// Who uses each of some names, with a lock for each. Thread-safe.
class KeyHolds {
  struct Slot {
    int holds = 0;
    bool is_locked = false;
  };
  using Slots = std::map<std::string, Slot>;

 public:
  // Begins with the lock, for which it waits. Counts as a user until it is destroyed.
  class Hold {
   public:
    Hold(KeyHolds& all, const std::string& key) : all_(all) {
      MutexLock lock(all_.mutex_);
      slot_ = all_.slots_.try_emplace(key).first;
      ++slot_->second.holds;
      while (slot_->second.is_locked) all_.unlocked_.wait(lock);
      slot_->second.is_locked = true;
    }
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() {
      Unlock();
      const MutexLock lock(all_.mutex_);
      if (--slot_->second.holds == 0) all_.slots_.erase(slot_);
    }

    void Unlock() {
      if (!std::exchange(has_lock_, false)) return;
      const MutexLock lock(all_.mutex_);
      slot_->second.is_locked = false;
      if (slot_->second.holds > 1) all_.unlocked_.notify_all();
    }

    // If so, and it has the lock, nobody else uses the name until it unlocks.
    bool is_alone() const {
      const MutexLock lock(all_.mutex_);
      return slot_->second.holds == 1;
    }

   private:
    KeyHolds& all_;
    Slots::iterator slot_;
    bool has_lock_ = true;
  };

 private:
  Mutex mutex_;
  std::condition_variable unlocked_;
  Slots slots_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
