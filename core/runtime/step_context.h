#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "core/program/host_call.h"
#include "core/runtime/session_state.h"
#include "core/runtime/string_pool.h"

namespace berth {

// What one running step has: its place in the queue for the device, its strings, and the means to
// move tensors. For one thread.
class StepContext : public StepServices {
 public:
  using FunctionCaller =
      std::function<absl::StatusOr<std::vector<Datum>>(const FunctionRef&, std::vector<Datum>)>;

  // Time spent waiting for the turn is added to `waited`, unless that is null.
  StepContext(const SessionState& state, const Cancellation& cancellation, StringPool& strings,
              FunctionCaller call_function, std::chrono::nanoseconds* waited = nullptr);
  StepContext(const StepContext&) = delete;
  StepContext& operator=(const StepContext&) = delete;
  ~StepContext() override { ReleaseTurn(); }

  Machine& machine() const { return machine_; }
  const MemoryOwner& owner() const { return *owner_; }
  const Cancellation& cancellation() const { return cancellation_; }

  absl::Status AcquireTurn();
  void ReleaseTurn();
  bool has_turn() const { return has_turn_; }

  // Counts the times that the step got the turn. Others may have moved anything in between.
  int64_t turns() const { return turns_; }

  // Whether the step has had its share of time while others wait.
  bool ShouldYield() const { return has_turn_ && machine_.turn().ShouldYield(); }

  // The rest needs the turn.

  // The bytes of a tensor as programs hold them, and back.
  absl::StatusOr<HostTensor> Encode(const HostTensor& tensor);
  absl::StatusOr<HostTensor> Decode(const HostTensor& encoded, DType dtype) const;

  // Copies the tensor in `datum` to `offset` bytes into `destination`, or to the host.
  absl::Status CopyToDevice(const Datum& datum, const std::shared_ptr<Buffer>& destination,
                            int64_t offset);
  absl::Status CopyToHost(const Datum& datum, void* destination);

  absl::Status CheckCancelled() override { return cancellation_.Check(); }
  absl::Status Suspend(absl::FunctionRef<absl::Status()> work) override;
  absl::StatusOr<std::vector<Datum>> CallFunction(const FunctionRef& function,
                                                  std::vector<Datum> arguments) override;
  absl::StatusOr<const Storage*> storage() override;
  void Log(std::string_view line) override { machine_.Log(line); }
  absl::StatusOr<HostTensor> ToHost(const Datum& datum) override;
  absl::StatusOr<DeviceTensor> Stack(absl::Span<const Datum> rows, DType dtype,
                                     const Shape& row_shape) override;
  absl::StatusOr<DeviceTensor> Add(const Datum& a, const Datum& b) override;

 private:
  absl::Status WaitForTurn(const Cancellation& cancellation);

  Machine& machine_;
  Account& account_;
  const std::shared_ptr<MemoryOwner> owner_;
  const Cancellation& cancellation_;
  StringPool& strings_;
  const FunctionCaller call_function_;
  std::chrono::nanoseconds* const waited_;
  SharedTag stack_tag_;
  std::shared_ptr<const Storage> storage_;  // A reload does not take it from under the step.

  bool has_turn_ = false;
  int64_t turns_ = 0;
};

}  // namespace berth
