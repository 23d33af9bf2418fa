#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/server_flags.h"
#include "core/base/status.h"
#include "core/base/utf8.h"

namespace berth {
namespace {

class KillCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.AddRequired("NAME", name_, "As `berth sessions` lists it: session 3, state 5, or just 3");
    flags.Add("NUMBER", "", number_, "The name's second word, if it is not in quotes");
    flags.Add("--reason", "TEXT", reason_, "What the session's client is told");
    server_.Declare(flags, "The server that has it");
  }

  absl::StatusOr<ExitCode> Run(bool json) override {
    if (std::ranges::all_of(name_, absl::ascii_isdigit)) name_ = "session " + name_;
    if (!number_.empty()) absl::StrAppend(&name_, " ", number_);
    BERTH_ASSIGN_OR_RETURN(const Client client, server_.ConnectToOne());
    BERTH_RETURN_IF_ERROR(client.KillSession(ToValidUtf8(name_), ToValidUtf8(reason_)));
    PrintLine(json ? R"({"killed":)" + JsonString(name_) + "}" : "killed " + name_);
    return ExitCode::kOk;
  }

 private:
  std::string name_;
  std::string number_;
  std::string reason_;
  ServerFlags server_ = {.address = kDefaultAddress};
};

}  // namespace

std::unique_ptr<Command> MakeKillCommand() { return std::make_unique<KillCommand>(); }

}  // namespace berth
