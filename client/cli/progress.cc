#include "client/cli/progress.h"

#include <chrono>
#include <condition_variable>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/output.h"

namespace berth {

Progress::Progress(std::string activity) : activity_(std::move(activity)) {
  if (!UsesColour(stderr)) return;
  thread_ = std::jthread([this](const std::stop_token& stop) { Show(stop); });
}

void Progress::Set(std::string activity) {
  const MutexLock lock(mutex_);
  activity_ = std::move(activity);
}

void Progress::Show(const std::stop_token& stop) {
  std::condition_variable_any stopped;
  MutexLock lock(mutex_);
  for (int seconds = 1;; ++seconds) {
    stopped.wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
    if (stop.stop_requested()) break;
    PrintStatusLine(absl::StrCat(activity_, " (", seconds, " s)"));
  }
  PrintStatusLine("");
}

}  // namespace berth
