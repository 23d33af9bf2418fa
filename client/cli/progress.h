#pragma once

#include <string>
#include <thread>

#include "core/base/mutex.h"

namespace berth {

// On a terminal, once work has taken a second: a line that says what goes on and for how long.
// Whatever output.h prints erases it first.
class Progress {
 public:
  explicit Progress(std::string activity);

  void Set(std::string activity);

 private:
  void Show(const std::stop_token& stop);

  Mutex mutex_;
  std::string activity_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace berth
