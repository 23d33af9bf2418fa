#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/runtime/partial_run.h"
#include "core/runtime/session.h"
#include "core/runtime/workspace.h"

namespace berth {

// The Session that an Engine makes.
class LocalSession : public Session {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr size_t kMaxPartialRuns = 1024;

  LocalSession(Machine& machine, std::string handle, std::string name,
               const SessionOptions& options);

  const std::string& handle() const override { return handle_; }
  absl::StatusOr<int64_t> Extend(const tensorflow::GraphDef& graph,
                                 std::optional<int64_t> current_version) override;
  absl::Status Validate(const StepSignature& signature) override;
  absl::StatusOr<StepResult> Run(const StepRequest& request) override;
  absl::StatusOr<StepForecast> Check(const StepRequest& request, bool assume_initialized,
                                     v1::MemoryReport* report) override;
  absl::StatusOr<std::string> StartPartialRun(const StepSignature& signature) override;
  absl::StatusOr<StepResult> ContinuePartialRun(const std::string& handle,
                                                const StepRequest& request) override;
  std::vector<VariableSummary> ListVariables() override;
  absl::StatusOr<HostTensor> ReadVariable(const std::string& name) override;
  absl::Status WriteVariable(const std::string& name, const HostTensor& value) override;
  SessionSummary Summarize() const override;

  // Zero while a call is in progress.
  Clock::duration IdleTime() const;

  // Cancels the calls in progress and refuses later ones.
  void Close();

 private:
  // Runs `work` on the workspace, as a call in progress.
  template <typename Work>
  auto Serve(Work work) -> decltype(work(std::declval<Workspace&>()));

  // The request's cancellation, which a close also triggers.
  absl::StatusOr<Cancellation> Begin(const StepRequest& request) const;

  const std::string handle_;
  const std::shared_ptr<MemoryOwner> owner_;
  const Clock::time_point created_ = Clock::now();
  std::atomic<bool> closed_ = false;
  std::atomic<int64_t> steps_ = 0;

  mutable std::mutex mutex_;
  std::shared_ptr<Workspace> workspace_;
  std::map<std::string, std::shared_ptr<PartialRun>> partial_runs_;
  int64_t partial_runs_started_ = 0;
  int64_t calls_ = 0;
  Clock::time_point last_call_ = Clock::now();
};

}  // namespace berth
