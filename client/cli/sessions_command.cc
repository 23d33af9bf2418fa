#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/server_flags.h"
#include "client/cli/session_text.h"
#include "client/memory_view/table.h"
#include "core/base/status.h"
#include "core/base/units.h"

namespace berth {
namespace {

std::string Cell(const std::string& text) {
  return text.empty() ? "-" : absl::StrReplaceAll(Printable(text), {{"\n", "\\n"}, {"\t", "\\t"}});
}

std::string Table(const std::vector<v1::SessionInfo>& sessions) {
  if (sessions.empty()) return "No sessions.";
  std::vector<TableRow> rows = {
      {"NAME", "USER", "NAMED STATE", "DOING", "MEMORY", "HOST", "STEPS", "AGE"}};
  for (const v1::SessionInfo& session : sessions) {
    rows.push_back({session.name(), Cell(session.user()), Cell(session.state_name()),
                    DescribeActivity(session), FormatBytes(session.memory_bytes()),
                    FormatBytes(session.host_memory_bytes()),
                    FormatCount(session.finished_step_count()),
                    FormatSeconds(session.age_seconds())});
  }
  std::string text(absl::StripSuffix(FormatTable(rows, 4), "\n"));
  for (const v1::SessionInfo& session : sessions) {
    if (!session.waiting_for().empty())
      absl::StrAppend(&text, "\n", session.name(), " waits for ", Cell(session.waiting_for()));
  }
  return text;
}

std::string SessionsJson(const std::vector<v1::SessionInfo>& sessions,
                         const std::vector<v1::SessionInfo>& saved) {
  const auto append = [](std::string* text, const auto& session) { *text += ToJson(session); };
  return absl::StrCat(R"({"sessions":[)", absl::StrJoin(sessions, ",", append),
                      saved.empty() ? "" : R"(],"saved":[)", absl::StrJoin(saved, ",", append),
                      "]}");
}

class SessionsCommand : public Command {
 public:
  void Declare(Flags& flags) override { server_.Declare(flags, "The server to ask"); }

  absl::StatusOr<ExitCode> Run(bool json) override {
    BERTH_ASSIGN_OR_RETURN(const Client client, server_.ConnectToOne());
    BERTH_ASSIGN_OR_RETURN(std::vector<v1::SessionInfo> sessions, client.ListSessions());
    BERTH_ASSIGN_OR_RETURN(const std::vector<v1::SessionInfo> saved, client.ListSaved());
    if (!json) sessions.insert(sessions.end(), saved.begin(), saved.end());
    PrintLine(json ? SessionsJson(sessions, saved) : Table(sessions));
    return ExitCode::kOk;
  }

 private:
  ServerFlags server_ = {.address = kDefaultAddress};
};

}  // namespace

std::unique_ptr<Command> MakeSessionsCommand() { return std::make_unique<SessionsCommand>(); }

}  // namespace berth
