#include <optional>
#include <string>

#include "client/cli/commands.h"
#include "client/cli/completion_scripts.h"
#include "client/cli/output.h"
#include "core/base/status.h"
#include "core/base/utf8.h"

namespace berth {
namespace {

class CompletionCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Add("SHELL", "bash|zsh|fish", shell_, "The shell that will read the script");
    flags_.emplace(flags);
  }

  absl::StatusOr<ExitCode> Run(bool json) override {
    BERTH_ASSIGN_OR_RETURN(const std::string script, Script(flags_->HelpOfAllCommands()));
    PrintLine(json ? R"({"script":)" + JsonString(script) + "}" : script);
    return ExitCode::kOk;
  }

 private:
  absl::StatusOr<std::string> Script(const std::vector<CommandHelp>& commands) const {
    if (shell_ == "bash") return BashCompletion(commands);
    if (shell_ == "zsh") return ZshCompletion(commands);
    if (shell_ == "fish") return FishCompletion(commands);
    return InvalidArgument("SHELL is \"", shell_, "\", and must be bash, zsh or fish");
  }

  std::string shell_ = "bash";
  std::optional<Flags> flags_;
};

}  // namespace

std::unique_ptr<Command> MakeCompletionCommand() { return std::make_unique<CompletionCommand>(); }

}  // namespace berth
