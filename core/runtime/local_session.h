#pragma once

#include <atomic>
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
  static constexpr size_t kMaxPartialRuns = 1024;

  LocalSession(std::string handle, std::string name, const std::shared_ptr<SessionState>& state,
               const SessionOptions& options);

  const Account& account() const override { return *account_; }
  const std::shared_ptr<HostBudget>& host_budget() const override { return host_budget_; }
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

  const std::string& state_name() const { return state_name_; }

  // REQUIRES: it has not been closed.
  std::shared_ptr<SessionState> state() const;

  // Cancels the calls in progress and refuses later ones, with `message`. Call it once.
  void Close(std::string_view message);

 private:
  // Runs `work` on the workspace, as a call in progress.
  template <typename Work>
  auto Serve(Work work) -> decltype(work(std::declval<Workspace&>()));

  // The request's cancellation, which a close also triggers.
  absl::StatusOr<Cancellation> Begin(const StepRequest& request) const;

  // Serve() for a step, which goes into the account's usage. `work` is also given the step's
  // cancellation, and where to add the time that it waits for the device.
  template <typename Work>
  absl::StatusOr<StepResult> ServeStep(const StepRequest& request, Work work);

  const std::string handle_;
  const std::string name_;
  const std::string state_name_;
  const std::shared_ptr<Account> account_;
  const std::shared_ptr<MemoryOwner> owner_;
  const std::shared_ptr<HostBudget> host_budget_;
  Activity activity_;
  std::atomic<int64_t> nodes_ = 0;
  std::atomic<int64_t> steps_ = 0;
  absl::Status closing_;  // Does not change once `closed_` is set.
  std::atomic<bool> closed_ = false;

  mutable std::mutex mutex_;
  std::shared_ptr<Workspace> workspace_;
  std::map<std::string, std::shared_ptr<PartialRun>> partial_runs_;
  int64_t partial_runs_started_ = 0;
};

}  // namespace berth
