#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/cancellation.h"
#include "core/base/mutex.h"
#include "core/runtime/engine.h"
#include "core/runtime/session.h"

namespace berth {
namespace v1 {
class TensorRequest;
}

class Archive;

// A session of PyTorch: storages, and the recordings that run on them. Thread-safe; its requests
// are applied one at a time.
class TensorSession : public Session {
 public:
  static constexpr int kMaxPrograms = 256;

  static absl::StatusOr<std::shared_ptr<TensorSession>> Open(Engine& engine,
                                                             SessionOptions options = {});

  static std::vector<std::string> OpNames();

  explicit TensorSession(const Seat& seat);

  // Gets the pieces of a read, without the device turn. False if the client has gone.
  using Sink = absl::FunctionRef<bool(std::string piece, bool is_last)>;

  // Applies the commands, and serves the read if there is one. The error is the read's, or the
  // first of the commands since the read before. Takes the recordings out of `request`.
  absl::Status Apply(v1::TensorRequest& request, const Cancellation& cancellation, Sink sink);

  // Writes it to an archive, or reads it from one into a new session.
  void Keep(Archive& archive);

 private:
  class Contents;

  void Release() override;

  // Runs `work` as a call in progress.
  absl::Status Serve(absl::FunctionRef<absl::Status(Contents&)> work);

  Mutex mutex_;
  std::shared_ptr<Contents> contents_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
