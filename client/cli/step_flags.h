// What `run` and `check` share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "client/cli/engine_flags.h"
#include "client/cli/server_flags.h"
#include "client/files/model.h"

namespace berth {

// The graph, the step and the server that a command line names.
struct StepFlags {
  std::string graph;
  std::string signature;
  std::vector<std::string> feeds;
  std::vector<std::string> fetches;
  std::vector<std::string> targets;
  ServerFlags server;
  EngineFlags engine;

  void Declare(Flags& flags);

  absl::StatusOr<Model> ReadModel() const;

  // With neither fetches nor targets, this sets `fetches` to the outputs of the model's signature.
  absl::StatusOr<Step> ReadStep(const Model& model);

  // Hands `work` a session of the graph, on the server or else on one in this process. The session
  // is closed afterwards, and also if the user interrupts the command.
  absl::StatusOr<ExitCode> WithSession(
      const Model& model,
      const std::function<absl::StatusOr<ExitCode>(const RemoteSession&)>& work);
};

// Prints why a step failed, with its diagnoses or memory report in JSON, and gives the exit code.
ExitCode ReportFailure(const v1::Failure& failure, bool json);

void ReportWarning(const v1::Diagnosis& warning, bool json);

}  // namespace berth
