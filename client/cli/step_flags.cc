#include "client/cli/step_flags.h"

#include <utility>

#include "client/cli/interrupt.h"
#include "client/cli/output.h"
#include "client/files/feeds.h"
#include "client/files/file.h"
#include "core/base/status.h"
#include "core/io/storage.h"
#include "server/server.h"

namespace berth {
namespace {

// It acts for the user alone, so it may read whatever they may.
absl::StatusOr<std::unique_ptr<Server>> StartEmbeddedServer(EngineFlags engine) {
  BERTH_ASSIGN_OR_RETURN(engine.options.storage, Storage::Create({AbsolutePath("."), "/"}));
  engine.options.log = [](std::string_view line) { PrintNote(line); };
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Engine> created, engine.CreateEngine());
  return std::make_unique<Server>(std::move(created), [](std::string_view) {});
}

}  // namespace

void StepFlags::Declare(Flags& flags) {
  flags.AddRequired("GRAPH", graph, "A GraphDef (binary or text), a .meta file or a SavedModel");
  flags.Add("--feed", "NAME=VALUE", feeds,
            "A .npy file, FILE.npz[:ARRAY] or a literal such as [[1,2]]. FILE.npz alone feeds all "
            "of its arrays by name");
  flags.Add("--fetch", "NAME", fetches, "A tensor to compute (default: the signature's outputs)");
  flags.Add("--target", "NAME", targets, "A node to run for its effects");
  flags.Add("--signature", "NAME", signature, "Of a SavedModel (default: serving_default)");
  server.Declare(flags,
                 "A running server, or several with commas (default: one inside this process)");
  engine.DeclareLimits(flags);
}

absl::StatusOr<Model> StepFlags::ReadModel() const {
  BERTH_ASSIGN_OR_RETURN(GraphFile file, ReadGraphFile(graph));
  return Model::Create(std::move(file), signature);
}

absl::StatusOr<Step> StepFlags::ReadStep(const Model& model) {
  if (fetches.empty() && targets.empty()) fetches = model.OutputNames();
  if (fetches.empty() && targets.empty()) {
    return InvalidArgument("there is nothing to compute: give --fetch, --target or --signature");
  }
  Step step = {.targets = targets};
  for (const std::string& name : fetches) step.fetches.push_back(model.Output(name));
  BERTH_ASSIGN_OR_RETURN(step.feeds, ReadFeeds(feeds, model));
  return step;
}

absl::StatusOr<ExitCode> StepFlags::WithSession(
    const Model& model, const std::function<absl::StatusOr<ExitCode>(const RemoteSession&)>& work) {
  if (server.address.empty()) {
    BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<Server> embedded, StartEmbeddedServer(engine));
    BERTH_ASSIGN_OR_RETURN(const auto channel, embedded->OpenChannel());
    BERTH_ASSIGN_OR_RETURN(const RemoteSession session,
                           Client(channel).CreateSession(model.graph()));
    return work(session);
  }
  if (engine.options.memory_limit_bytes) {
    return InvalidArgument("--memory-limit is for the embedded server, but ", server.address,
                           " has its own. Leave out --server, or unset BERTH_SERVER.");
  }
  BERTH_ASSIGN_OR_RETURN(const Client client, server.Connect());
  BERTH_ASSIGN_OR_RETURN(const RemoteSession session, client.CreateSession(model.graph()));
  const OnInterrupt close([&] { session.Close().IgnoreError(); });
  return work(session);
}

ExitCode ReportFailure(const v1::Failure& failure, bool json) {
  const absl::Status error(static_cast<absl::StatusCode>(failure.code()), failure.message());
  std::string details = R"(,"diagnoses":[)";
  for (const v1::Diagnosis& diagnosis : failure.diagnoses()) {
    absl::StrAppend(&details, details.ends_with('[') ? "" : ",", ToJson(diagnosis));
  }
  absl::StrAppend(&details, "]");
  if (failure.has_memory()) absl::StrAppend(&details, R"(,"memory":)", ToJson(failure.memory()));
  PrintError(error, json, details);
  return ExitCodeFor(error, ExitCode::kFailed);
}

void ReportWarning(const v1::Diagnosis& warning, bool json) {
  if (json) return PrintLine(absl::StrCat(R"({"warning":)", ToJson(warning), "}"));
  PrintWarning(absl::StrCat(warning.message(), warning.fix().empty() ? "" : "\n", warning.fix()));
}

}  // namespace berth
