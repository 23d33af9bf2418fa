#pragma once

#include <algorithm>
#include <any>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/base/stop.h"
#include "core/ir/datum.h"

namespace berth {

class ClientSide;    // core/ir/client_side.h
class FileSystem;    // core/io/file_system.h
class SessionNotes;  // core/ir/session_notes.h

// What the nodes of a dataset's functions keep until its iterator starts anew, by their names.
using PassState = std::map<std::string, HostTensor>;

// What a running step does for its host instructions. Only for the thread that runs the step.
class StepServices {
 public:
  virtual ~StepServices() = default;

  // The error with which the step should stop, or OK. Long work and waits poll this.
  virtual absl::Status CheckCancelled() = 0;

  // Runs work on the host. If it takes long, other steps get the device meanwhile. Do not hold a
  // lock across this call or the next.
  virtual absl::Status Suspend(absl::FunctionRef<absl::Status()> work) = 0;

  // The same for work that waits for another step, which also gets the session's variables.
  virtual absl::Status Wait(absl::FunctionRef<absl::Status()> work) = 0;

  // Runs a function of the front end, which alone knows what `function` holds. Arguments and
  // results are host tensors and objects.
  virtual absl::StatusOr<std::vector<Datum>> CallFunction(const std::any& function,
                                                          std::vector<Datum> arguments,
                                                          PassState& pass) = 0;

  // Makes each of `calls`, which holds the arguments and then gets the results, on up to `threads`
  // threads. Their work on the host overlaps. REQUIRES: the function neither waits nor writes.
  using Outcome = absl::StatusOr<std::vector<Datum>>;
  virtual absl::Status CallFunctions(const std::any& function, absl::Span<Outcome> calls,
                                     PassState& pass, int threads) = 0;

  // Null unless this is such a call. It first waits for the calls before this one.
  virtual absl::StatusOr<PassState*> pass() = 0;

  // Leaves a wait until all else in the step, or in the function, has run. If that fails, `finish`
  // is dropped.
  virtual void AtEnd(std::function<absl::Status(StepServices&)> finish) = 0;

  // Leaves work for another thread, which starts once the step has ended, if the session has such
  // threads. It is for what can as well be done when it is needed. One `key` has one piece of it.
  using LaterWork =
      std::function<void(StepServices& services, const std::function<bool()>& should_pause)>;
  virtual void AfterStep(const void* key, LaterWork work) = 0;

  // The same for all parts of one step, a partial run's too, and for no other that is alive.
  virtual const void* identity() const = 0;

  // Where file ops may go. An error if there is no such place.
  virtual absl::StatusOr<const FileSystem*> storage() = 0;

  // Null unless the session's program can be called back.
  virtual ClientSide* program() = 0;

  // Writes one line to the server's log.
  virtual void Log(std::string_view line) = 0;

  virtual SessionNotes& notes() = 0;

  // Of the device, in bytes.
  struct MemoryUse {
    int64_t in_use = 0;  // By the session.
    int64_t peak = 0;    // Likewise.
    int64_t limit = 0;
  };
  virtual MemoryUse memory_use() const = 0;

  // The tensor in `datum`, on the host.
  virtual absl::StatusOr<HostTensor> ToHost(const Datum& datum) = 0;

  // A tensor [rows.size(), row_shape...] on the device. A row that holds nothing becomes zeros.
  // Fails unless the others are tensors of that type and shape.
  virtual absl::StatusOr<DeviceTensor> Stack(absl::Span<const Datum> rows, DType dtype,
                                             const Shape& row_shape) = 0;

  // The sum, on the device, of two numeric tensors of one type and shape.
  virtual absl::StatusOr<DeviceTensor> Add(const Datum& a, const Datum& b) = 0;
};

// One execution of a host instruction.
struct HostCall {
  // An argument that the program no longer needs has been moved here, so an object that has no
  // other owner may be changed in place.
  absl::Span<Datum> arguments;
  absl::Span<Datum> results;
  StepServices& step;

  // REQUIRES: argument i was given as a tensor.
  const HostTensor& tensor(size_t i) const { return *std::get_if<HostTensor>(&arguments[i]); }

  // Takes the outcome of a function of tensors.
  absl::Status Return(absl::StatusOr<HostTensors> outcome) {
    if (!outcome.ok()) return outcome.status();
    if (outcome->size() != results.size()) return absl::InternalError("wrong number of results");
    std::ranges::move(*outcome, results.begin());
    return absl::OkStatus();
  }
};

using HostFunction = std::function<absl::Status(HostCall& call)>;

// A function of tensors alone, for any thread. It polls `stop`, which is for any thread too.
using LongFunction =
    std::function<absl::StatusOr<HostTensors>(absl::Span<const HostTensor>, const Stop& stop)>;

// Gives `work` a Stop that follows the step's cancellation, and returns that.
inline absl::Status UntilCancelled(StepServices& step, absl::FunctionRef<void(const Stop&)> work) {
  std::mutex polling;
  absl::Status cancellation;
  work([&] {
    const std::lock_guard lock(polling);
    if (cancellation.ok()) cancellation = step.CheckCancelled();
    return !cancellation.ok();
  });
  return cancellation;
}

// `function`, run through StepServices::Suspend.
inline HostFunction Suspended(HostFunction function) {
  return [function = std::move(function)](HostCall& call) {
    return call.step.Suspend([&] { return function(call); });
  };
}

}  // namespace berth
