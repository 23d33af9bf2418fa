#pragma once

#include <functional>
#include <thread>

namespace berth {

// While it lives, a signal that would end the process (Ctrl-C, SIGTERM, a hang-up, a closed pipe)
// first runs `clean_up` on another thread. There may be one at a time.
class OnInterrupt {
 public:
  explicit OnInterrupt(std::function<void()> clean_up);
  ~OnInterrupt();

 private:
  std::thread waiter_;
};

}  // namespace berth
