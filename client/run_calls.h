// The RunEach calls of one session, which stay open between steps that follow closely.
#pragma once

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "client/connection.h"
#include "core/base/mutex.h"
#include "core/tensor/named_tensor.h"

namespace berth {

// Thread-safe.
class RunCalls {
 public:
  using Listener = absl::FunctionRef<absl::Status(const v1::RunResponse&)>;

  explicit RunCalls(std::shared_ptr<Connection> connection);
  ~RunCalls();

  // Hands `listener` each event. Its first error cancels the run, and is the result.
  absl::Status Run(const v1::RunRequest& request, const std::vector<NamedTensor>& feeds,
                   Listener listener);

  // Ends the calls that are not in use.
  void Clear();

 private:
  class Call;

  std::unique_ptr<Call> Take();

  const std::shared_ptr<Connection> connection_;
  Mutex mutex_;
  std::vector<std::unique_ptr<Call>> idle_ ABSL_GUARDED_BY(mutex_);  // The most recent last.
};

}  // namespace berth
