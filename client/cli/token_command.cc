#include <optional>
#include <string>

#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/files/edit_file.h"
#include "client/files/file.h"
#include "core/base/status.h"
#include "core/base/unicode.h"
#include "core/base/utf8.h"
#include "server/access/config_edit.h"
#include "server/access/tokens.h"

namespace berth {
namespace {

constexpr char kReloadNote[] = "A running server takes the change when it gets SIGHUP.";

class TokenCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.AddRequired("ACTION", action_, "add or revoke");
    flags.AddRequired("USER", user_, "add makes the user, and the file, if there is none");
    flags.Add("WHICH", "", which_,
              "For revoke: a token, or the first digits of its hash (default: all of the user's)");
    flags.AddRequired("--config", "FILE", path_, "The server's configuration");
    flags.Add("--role", "user|admin|monitor", role_, "Of a new user (default: user)");
  }

  absl::StatusOr<ExitCode> Run(bool json) override {
    if (action_ == "add" && which_.empty()) return Add(json);
    if (action_ == "revoke" && role_.empty()) return Revoke(json);
    return InvalidArgument(
        "write `berth token add USER [--role ROLE]` or `berth token revoke USER [WHICH]`");
  }

 private:
  absl::StatusOr<ExitCode> Add(bool json) {
    std::optional<Role> role;
    if (!role_.empty()) {
      BERTH_ASSIGN_OR_RETURN(role, ParseRole(role_));
    }
    BERTH_ASSIGN_OR_RETURN(const std::string token, NewToken());
    const std::string hash = HashToken(token);
    BERTH_RETURN_IF_ERROR(EditFile(path_, [&](const std::string& bytes) {
      return WithTokenAdded(DecodeText(bytes), path_, user_, role, hash);
    }));
    if (json) {
      PrintLine(absl::StrCat(R"({"user":)", JsonString(user_), R"(,"token":")", token,
                             R"(","hash":")", hash, "\"}"));
    } else {
      PrintLine(token);
      PrintNote(absl::StrCat("This token is shown only now. ", kReloadNote));
    }
    return ExitCode::kOk;
  }

  absl::StatusOr<ExitCode> Revoke(bool json) {
    if (!Exists(path_)) return ReadFile(path_).status();
    Revocation done;
    BERTH_RETURN_IF_ERROR(
        EditFile(path_, [&](const std::string& bytes) -> absl::StatusOr<std::string> {
          BERTH_ASSIGN_OR_RETURN(done, WithTokensRevoked(DecodeText(bytes), path_, user_, which_));
          return done.text;
        }));
    if (json) {
      PrintLine(absl::StrCat(R"({"revoked":[")", absl::StrJoin(done.hashes, R"(",")"), "\"]}"));
    } else {
      for (const std::string& hash : done.hashes) PrintLine("revoked " + hash);
      PrintNote(kReloadNote);
    }
    return ExitCode::kOk;
  }

  std::string action_;
  std::string user_;
  std::string which_;
  std::string path_;
  std::string role_;
};

}  // namespace

std::unique_ptr<Command> MakeTokenCommand() { return std::make_unique<TokenCommand>(); }

}  // namespace berth
