#include <csignal>
#include <string>

#include "client/cli/announcement.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/server_flags.h"
#include "client/relay/relay.h"
#include "core/base/status.h"

namespace berth {
namespace {

class ConnectCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.AddRequired("SERVERS", server_.address,
                      "grpcs://HOST:PORT, or several with commas: each new session then opens on "
                      "the one with the most room");
    flags.Add("--listen", "HOST:PORT", listen_, "On loopback; port 0 picks a free one");
    server_.DeclareCredentials(flags);
    flags.AddSwitch("--any-user", any_user_,
                    "Let every user of this machine connect, and act with your token");
    flags.Add("--share", "DIR", shared_,
              "Offer the server this directory too, beside a program's working directory and your "
              "temporary files; may be repeated");
    flags.AddSwitch("--no-files", no_files_, "Offer the server no files");
  }

  absl::StatusOr<ExitCode> Run(bool json) override {
    std::signal(SIGPIPE, SIG_IGN);
    BERTH_ASSIGN_OR_RETURN(const Credentials credentials, server_.ReadCredentials());
    BERTH_ASSIGN_OR_RETURN(const HostAndPort address, HostAndPort::Parse(listen_));
    if (no_files_ && !shared_.empty()) return InvalidArgument("--no-files contradicts --share");
    const auto announce = [json](const HostAndPort& bound) {
      Announcement said;
      said.Add("listening on", "listening_on", "grpc", bound, bound.port);
      said.Print(json);
    };
    return RunRelay({server_.address, credentials, address, any_user_, shared_, no_files_,
                     StandardErrorLog(json), announce});
  }

 private:
  ServerFlags server_;
  std::string listen_ = kDefaultAddress;
  bool any_user_ = false;
  std::vector<std::string> shared_;
  bool no_files_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeConnectCommand() { return std::make_unique<ConnectCommand>(); }

}  // namespace berth
