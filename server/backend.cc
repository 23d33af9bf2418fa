#include "server/backend.h"

#include "core/base/status.h"

namespace berth {

absl::StatusOr<Backend::Opened> Backend::Open(const SessionOptions& options,
                                              const tensorflow::GraphDef& graph,
                                              std::string_view peer) {
  BERTH_ASSIGN_OR_RETURN(const Gate::Pass pass, gate_.Enter());
  BERTH_ASSIGN_OR_RETURN(std::shared_ptr<Session> session, engine_->CreateSession(options));
  const absl::StatusOr<int64_t> version = session->Extend(graph, std::nullopt);
  if (!version.ok()) {
    engine_->CloseSession(session->handle()).IgnoreError();
    return version.status();
  }
  log_(absl::StrCat(session->Summarize().name, " is opened by ", peer));
  return Opened{std::move(session), *version};
}

absl::StatusOr<Visit> Backend::Enter(std::string_view handle) {
  Visit visit;
  BERTH_ASSIGN_OR_RETURN(visit.pass, gate_.Enter());
  BERTH_ASSIGN_OR_RETURN(visit.session, engine_->FindSession(handle));
  return visit;
}

absl::Status Backend::Close(std::string_view handle, std::string_view peer) {
  {
    BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Session> session, engine_->FindSession(handle));
    const SessionSummary summary = session->Summarize();
    log_(absl::StrCat(summary.name, " is closed by ", peer, " after ", summary.steps, " steps"));
  }
  return engine_->CloseSession(handle);
}

}  // namespace berth
