#include "client/cli/interrupt.h"

#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <utility>

namespace berth {
namespace {

sem_t wake;
std::atomic<int> received;

// Leaves alone a signal that is ignored, as under nohup.
void SetHandlers(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

}  // namespace

OnInterrupt::OnInterrupt(std::function<void()> clean_up) {
  sem_init(&wake, 0, 0);
  SetHandlers([](int number) {
    received = number;
    sem_post(&wake);
  });
  waiter_ = std::thread([clean_up = std::move(clean_up)] {
    while (sem_wait(&wake) != 0) {
    }
    SetHandlers(SIG_DFL);
    if (received == 0) return;
    clean_up();
    std::raise(received);
  });
}

OnInterrupt::~OnInterrupt() {
  sem_post(&wake);
  waiter_.join();
}

}  // namespace berth
