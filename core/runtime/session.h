#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/compile/options.h"
#include "core/runtime/step.h"

namespace tensorflow {
class GraphDef;
}  // namespace tensorflow

namespace berth {
namespace v1 {
class MemoryReport;
}  // namespace v1

class Account;
class HostBudget;

struct SessionOptions {
  static constexpr size_t kMaxStateNameBytes = 128;

  // The share of the device's limit that this session may hold. 0 means all of it.
  double memory_fraction = 0;

  // Gathers at an index out of range give zeros and scatters skip it, as TensorFlow's GPU kernels
  // do, instead of failing the step.
  bool ignore_bad_indices = false;

  // To test the passes, or to find one that is at fault.
  PassSet disabled_passes = {};

  // A CPU ignores it, as TensorFlow's does.
  ProductPrecision precision = {};

  // Whose session it is. Null is the engine's default account.
  std::shared_ptr<Account> account = nullptr;

  // Sessions of one account that give the same name share their variables, queues and tables. These
  // outlast the sessions, until they have been idle for as long as a session may be.
  std::string state_name = "";

  // Where the client's relative paths start now, or a clause on why that is not known. For any
  // thread. If null, they start at the first storage directory.
  std::function<absl::StatusOr<std::string>()> working_directory = nullptr;
};

struct VariableSummary {
  std::string name;
  DType dtype = DType::kInvalid;
  std::optional<Shape> shape;  // Absent until it is initialized.
};

struct SessionSummary {
  std::string name;  // "session 3". Not the handle, which is a secret.
  std::string user;
  std::string state_name;
  std::string memory_owner;  // How memory reports call its state: `name`, or such as "state 3".
  bool detached = false;     // This is no session, but a named state that has none.
  int64_t nodes = 0;
  int64_t steps = 0;  // Finished.
  int64_t running_steps = 0;
  int64_t memory_bytes = 0;
  int64_t host_bytes = 0;
  std::chrono::seconds age{};
  std::chrono::milliseconds idle{};
};

// A graph, the state that its steps share, and the programs compiled for them. Made by an Engine.
//
// Thread-safe; steps run on the calling thread and may overlap. A failure carries its diagnoses
// (AttachedDiagnoses) or, when memory runs out, its report (AttachedMemoryReport).
class Session {
 public:
  virtual ~Session() = default;

  // Cannot be guessed.
  virtual const std::string& handle() const = 0;

  virtual const Account& account() const = 0;
  virtual const std::shared_ptr<HostBudget>& host_budget() const = 0;

  // Adds all of the nodes and functions, or none, and returns the graph's new version. Aborted if
  // `current_version` is given and is not the graph's. A node that cannot run is accepted; it fails
  // the steps that need it.
  virtual absl::StatusOr<int64_t> Extend(const tensorflow::GraphDef& graph,
                                         std::optional<int64_t> current_version) = 0;

  // Whether the names exist and the nodes that they need form a step, whatever is fed.
  virtual absl::Status Validate(const StepSignature& signature) = 0;

  virtual absl::StatusOr<StepResult> Run(const StepRequest& request) = 0;

  // Compiles the step as Run would, fails as Run would before it starts, and changes nothing. Only
  // the types and shapes of feeds larger than 64 KiB are looked at. With `assume_initialized`,
  // variables that have no value count as having their declared shape. If `report` is not null it
  // receives the step's planned timeline.
  virtual absl::StatusOr<StepForecast> Check(const StepRequest& request, bool assume_initialized,
                                             v1::MemoryReport* report) = 0;

  // Starts a step that is fed and fetched over several calls of ContinuePartialRun, each naming a
  // part of `signature`. Every node runs once. The handle ends when all has been fetched and run.
  virtual absl::StatusOr<std::string> StartPartialRun(const StepSignature& signature) = 0;
  virtual absl::StatusOr<StepResult> ContinuePartialRun(const std::string& handle,
                                                        const StepRequest& request) = 0;

  // The variables that the graph declares.
  virtual std::vector<VariableSummary> ListVariables() = 0;
  virtual absl::StatusOr<HostTensor> ReadVariable(const std::string& name) = 0;
  virtual absl::Status WriteVariable(const std::string& name, const HostTensor& value) = 0;

  virtual SessionSummary Summarize() const = 0;
};

}  // namespace berth
