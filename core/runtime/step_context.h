#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "core/ir/host_call.h"
#include "core/runtime/session_state.h"
#include "core/runtime/step_turn.h"
#include "core/runtime/string_pool.h"

namespace berth {

// What one running step has: its place in the queue for the device, its strings, and the means to
// move tensors. For one thread.
class StepContext : public StepServices {
 public:
  using Reach = StepTurn::Reach;

  // What a step has in common with the functions that it calls.
  struct Shared {
    SessionState& state;
    const SessionOptions& options;
    const Cancellation& cancellation;
    const void* identity;
    StepTurn turn;
    std::shared_ptr<const FileSystem> files = nullptr;  // A reload does not take it away.

    // Set for one of several calls at once. It returns when those before this one have ended.
    std::function<void()> await_earlier_calls = nullptr;

    std::map<const void*, LaterWork> later_work = {};
  };

  // For any thread.
  using FunctionCaller =
      std::function<Outcome(Shared&, const std::any&, std::vector<Datum>, PassState&)>;

  StepContext(Shared& shared, StringPool& strings, FunctionCaller call_function,
              PassState* pass = nullptr);
  StepContext(const StepContext&) = delete;
  StepContext& operator=(const StepContext&) = delete;

  Shared& shared() const { return shared_; }
  StringPool& strings() const { return strings_; }
  Machine& machine() const { return machine_; }
  const MemoryOwner& owner() const { return *owner_; }
  const Cancellation& cancellation() const { return shared_.cancellation; }

  StepTurn& turn() const { return shared_.turn; }

  // Also fails if the device is lost.
  absl::Status AcquireTurn();

  // For the next calls of Suspend(): what to let go of, and what to do first, which may be null.
  void PrepareSuspension(Reach reach, const std::function<absl::Status()>* settle) {
    reach_ = reach;
    settle_ = settle;
  }

  // Runs what AtEnd() was given. REQUIRES: the turn is not held.
  absl::Status FinishWaits();

  // The rest needs the turn.

  // The bytes of a tensor as programs hold them, and back.
  absl::StatusOr<HostTensor> Encode(const HostTensor& tensor);
  absl::StatusOr<HostTensor> Decode(const HostTensor& encoded, DType dtype) const;

  // Copies the tensor in `datum` to `offset` bytes into `destination`, or to the host.
  absl::Status CopyToDevice(const Datum& datum, const std::shared_ptr<Buffer>& destination,
                            int64_t offset);
  absl::Status CopyToHost(const Datum& datum, void* destination);

  absl::Status CheckCancelled() override { return cancellation().Check(); }
  absl::Status Suspend(absl::FunctionRef<absl::Status()> work) override;
  absl::StatusOr<std::vector<Datum>> CallFunction(const std::any& function,
                                                  std::vector<Datum> arguments,
                                                  PassState& pass) override;
  absl::Status Wait(absl::FunctionRef<absl::Status()> work) override;
  absl::Status CallFunctions(const std::any& function, absl::Span<Outcome> calls, PassState& pass,
                             int threads) override;
  absl::StatusOr<PassState*> pass() override;
  void AtEnd(std::function<absl::Status(StepServices&)> finish) override {
    at_end_.push_back(std::move(finish));
  }
  void AfterStep(const void* key, LaterWork work) override {
    shared_.later_work[key] = std::move(work);
  }
  const void* identity() const override { return shared_.identity; }
  absl::StatusOr<const FileSystem*> storage() override;
  ClientSide* program() override;
  void Log(std::string_view line) override { machine_.Log(line); }
  SessionNotes& notes() override { return shared_.state.notes(); }
  MemoryUse memory_use() const override;
  absl::StatusOr<HostTensor> ToHost(const Datum& datum) override;
  absl::StatusOr<DeviceTensor> Stack(absl::Span<const Datum> rows, DType dtype,
                                     const Shape& row_shape) override;
  absl::StatusOr<DeviceTensor> Add(const Datum& a, const Datum& b) override;

 private:
  Shared& shared_;
  Machine& machine_;
  const std::shared_ptr<MemoryOwner> owner_;
  StringPool& strings_;
  const FunctionCaller call_function_;
  PassState* const pass_;
  std::vector<std::function<absl::Status(StepServices&)>> at_end_;
  SharedTag stack_tag_;
  Reach reach_ = Reach::kDeviceAndVariables;
  const std::function<absl::Status()>* settle_ = nullptr;
};

}  // namespace berth
