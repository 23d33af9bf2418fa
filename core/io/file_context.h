#pragma once

#include <chrono>
#include <optional>
#include <string_view>
#include <utility>

#include "core/base/cancellation.h"

namespace berth {

// On whose behalf this thread uses files. It is not an argument because an open file outlives the
// step that opened it.
struct FileContext {
  class Scope;

  // That of the innermost Scope.
  static const FileContext& Current() { return Innermost(); }

  absl::Status CheckCancelled() const {
    return cancellation == nullptr ? absl::OkStatus() : cancellation->Check();
  }

  const Cancellation* cancellation = nullptr;  // Ends a wait for another machine.

  // Within a pass over a dataset, when it began. As TensorFlow reads ahead there, a file may be
  // given as it was at any time since.
  std::optional<std::chrono::steady_clock::time_point> pass_start = std::nullopt;

  std::string_view disk = "the server's disk";  // What errors call this machine's.

 private:
  static FileContext& Innermost() {
    thread_local FileContext context;
    return context;
  }
};

class FileContext::Scope {
 public:
  explicit Scope(const FileContext& context) : outer_(std::exchange(Innermost(), context)) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { Innermost() = outer_; }

 private:
  const FileContext outer_;
};

}  // namespace berth
