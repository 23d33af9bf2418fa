#pragma once

#include <mutex>
#include <string>
#include <thread>

namespace berth {

// On a terminal, once work has taken a second: a line that says what goes on and for how long.
// Whatever output.h prints erases it first.
class Progress {
 public:
  explicit Progress(std::string activity);

  void Set(std::string activity);

 private:
  void Show(const std::stop_token& stop);

  std::mutex mutex_;
  std::string activity_;
  std::jthread thread_;
};

}  // namespace berth
