#pragma once

#include <atomic>
#include <functional>

#include "core/ir/host_call.h"
#include "core/ir/session_notes.h"

namespace berth {

// A step for tests, with no device behind it.
class FakeStep : public StepServices {
 public:
  using Function = std::function<absl::StatusOr<std::vector<Datum>>(std::vector<Datum>)>;

  absl::Status CheckCancelled() override {
    return cancelled ? absl::CancelledError("the step was cancelled") : absl::OkStatus();
  }
  absl::Status Suspend(absl::FunctionRef<absl::Status()> work) override {
    suspended = true;
    suspended.notify_all();
    return work();
  }
  absl::Status Wait(absl::FunctionRef<absl::Status()> work) override { return Suspend(work); }
  absl::Status CallFunctions(const std::any&, absl::Span<Outcome> calls, PassState&, int) override {
    for (Outcome& call : calls) call = function(*std::move(call));
    return absl::OkStatus();
  }
  absl::StatusOr<PassState*> pass() override { return nullptr; }
  void AtEnd(std::function<absl::Status(StepServices&)> finish) override {
    at_end.push_back(std::move(finish));
  }
  void AfterStep(const void*, LaterWork work) override { after_step = std::move(work); }
  const void* identity() const override { return this; }
  absl::StatusOr<std::vector<Datum>> CallFunction(const std::any&, std::vector<Datum> arguments,
                                                  PassState&) override {
    return function(std::move(arguments));
  }
  absl::StatusOr<const FileSystem*> storage() override { return files; }
  ClientSide* program() override { return nullptr; }
  void Log(std::string_view) override {}
  SessionNotes& notes() override { return noted; }
  MemoryUse memory_use() const override { return {}; }
  absl::StatusOr<HostTensor> ToHost(const Datum& datum) override {
    return std::get<HostTensor>(datum);
  }
  absl::StatusOr<DeviceTensor> Stack(absl::Span<const Datum>, DType, const Shape&) override {
    return absl::UnimplementedError("there is no device");
  }
  absl::StatusOr<DeviceTensor> Add(const Datum&, const Datum&) override {
    return absl::UnimplementedError("there is no device");
  }

  std::atomic<bool> cancelled = false;
  std::atomic<bool> suspended = false;  // At any time so far.
  Function function;                    // Stands for every function of the library.
  const FileSystem* files = nullptr;
  SessionNotes noted;
  LaterWork after_step;
  std::vector<std::function<absl::Status(StepServices&)>> at_end;
};

}  // namespace berth
