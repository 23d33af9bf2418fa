#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/mutex.h"
#include "core/frontends/tensorflow/session/background.h"
#include "core/frontends/tensorflow/session/step_request.h"
#include "core/runtime/engine.h"
#include "core/runtime/session.h"
#include "core/runtime/step.h"

namespace tensorflow {
class GraphDef;
}

namespace berth {
namespace v1 {
class MemoryReport;
}

class Archive;
class OpTable;
class PartialRun;
class SessionGraph;
class StepRunner;

struct VariableSummary {
  std::string name;
  DType dtype = DType::kInvalid;
  std::optional<Shape> shape;  // Absent until it is initialized.
};

// A session of TensorFlow: a graph, and the programs compiled for its steps.
//
// Thread-safe; steps run on the calling thread and may overlap. A failure carries its diagnoses
// (AttachedDiagnoses) or, when memory runs out, its report (AttachedMemoryReport).
class GraphSession : public Session {
 public:
  static constexpr size_t kMaxPartialRuns = 1024;

  // An empty one, whose graph has version 0 and may use `ops`, which must outlive it.
  static absl::StatusOr<std::shared_ptr<GraphSession>> Open(Engine& engine, const OpTable& ops,
                                                            SessionOptions options = {});

  GraphSession(const Seat& seat, Engine& engine, const OpTable& ops);

  // Adds all of the nodes and functions, or none, and returns the graph's new version. Aborted if
  // `current_version` is given and is not the graph's. A node that cannot run is accepted; it fails
  // the steps that need it.
  absl::StatusOr<int64_t> Extend(const tensorflow::GraphDef& definition,
                                 std::optional<int64_t> current_version);

  // Whether the names exist and the nodes that they need form a step, whatever is fed.
  absl::Status Validate(const StepSignature& signature);

  absl::StatusOr<StepResult> Run(const StepRequest& request);

  // Compiles the step as Run would, fails as Run would before it starts, and changes nothing. Only
  // the types and shapes of feeds larger than 64 KiB are looked at. With `assume_initialized`,
  // variables that have no value count as having their declared shape. If `report` is not null it
  // receives the step's planned timeline.
  absl::StatusOr<StepForecast> Check(const StepRequest& request, bool assume_initialized,
                                     v1::MemoryReport* report);

  // Starts a step that is fed and fetched over several calls of ContinuePartialRun, each naming a
  // part of `signature`. Every node runs once. The handle ends when all has been fetched and run.
  absl::StatusOr<std::string> StartPartialRun(const StepSignature& signature);
  absl::StatusOr<StepResult> ContinuePartialRun(const std::string& handle,
                                                const StepRequest& request);

  // The variables that the graph declares.
  std::vector<VariableSummary> ListVariables();
  absl::StatusOr<HostTensor> ReadVariable(const std::string& name);
  absl::Status WriteVariable(const std::string& name, const HostTensor& value);

  // These write to an archive, or read from one into a new session. Unfinished partial runs are not
  // kept. REQUIRES: no step runs, for the second in any session of the state.
  void KeepGraph(Archive& archive);
  void KeepState(Archive& archive);

  const SessionOptions& options() const { return options_; }

 private:
  void Release() override;

  // Runs `work` on the graph, as a call in progress.
  template <typename Work>
  auto Serve(Work work) -> decltype(work(std::declval<SessionGraph&>()));

  void StartLaterWork(StepRunner& finished);

  // The request's cancellation, which a close also triggers.
  absl::StatusOr<Cancellation> Begin(const StepRequest& request) const;

  // Serve() for a step, which goes into the account's usage. `work` is also given the step's
  // cancellation, and where to add the time that it waits for the device.
  template <typename Work>
  absl::StatusOr<StepResult> ServeStep(const StepRequest& request, Work work);

  const SessionOptions options_;

  mutable Mutex mutex_;
  std::shared_ptr<SessionGraph> graph_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<PartialRun>> partial_runs_ ABSL_GUARDED_BY(mutex_);
  int64_t partial_runs_started_ ABSL_GUARDED_BY(mutex_) = 0;

  Background background_;  // Last, as its work uses the rest.
};

}  // namespace berth
