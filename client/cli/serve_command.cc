#include <chrono>
#include <csignal>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/engine_flags.h"
#include "client/cli/output.h"
#include "core/base/status.h"
#include "core/base/units.h"
#include "core/base/utf8.h"
#include "core/checkpoint/storage.h"
#include "core/memory/heap.h"
#include "server/server.h"

namespace berth {
namespace {

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  return signals;
}

// Returns when a stop signal comes, or with the cause when the device is lost.
absl::Status WaitForTheEnd(const Engine& engine) {
  const sigset_t signals = StopSignals();
  const timespec interval = {.tv_sec = 0, .tv_nsec = 200'000'000};
  while (sigtimedwait(&signals, nullptr, &interval) < 0) BERTH_RETURN_IF_ERROR(engine.health());
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);  // A second one kills.
  return absl::OkStatus();
}

class ServeCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Add("--listen", "HOST:PORT", listen_, "Port 0 picks a free one");
    engine_.DeclareDevice(flags);
    engine_.DeclareLimits(flags);
    flags.AddDuration("--session-idle-timeout", engine_.options.session_idle_timeout,
                      "Close sessions unused for this long (default: 72h; 0 is never)");
    flags.Add("--storage", "DIR", storage_,
              "Where graphs may read and write files; may be repeated (default on loopback: this "
              "directory, your home and the temporary directory)");
    flags.AddDuration("--drain-timeout", drain_timeout_,
                      "How long running steps may go on after SIGTERM (default: 10s)");
    flags.AddSwitch("--insecure", insecure_,
                    "Allow an address that other machines reach, with no authentication");
  }

  absl::StatusOr<ExitCode> Run(bool json) override {
    // Before any thread starts, so that all inherit it.
    const sigset_t signals = StopSignals();
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    std::signal(SIGPIPE, SIG_IGN);

    const Log log = engine_.options.log = StandardErrorLog(json);
    BERTH_ASSIGN_OR_RETURN(HostAndPort address, HostAndPort::Parse(listen_));
    BERTH_RETURN_IF_ERROR(DecideAccess(address));
    BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine, engine_.CreateEngine());
    log(Describe(*engine));
    BERTH_ASSIGN_OR_RETURN(const auto server, Server::Start(std::move(engine), address, log));
    address.port = server->port();
    const std::string target = "grpc://" + address.ToString();
    PrintLine(json ? R"({"listening_on":)" + JsonString(target) + "}" : "listening on " + target);

    if (const absl::Status lost = WaitForTheEnd(server->engine()); !lost.ok()) {
      log(absl::StrCat("exiting, because the device is lost: ", lost.message()));
      server->Stop({});
      return ExitCode::kFailed;
    }
    log("draining");
    server->Stop(drain_timeout_);
    return ExitCode::kOk;
  }

 private:
  // Whether to listen there at all, and which files its clients may reach.
  absl::Status DecideAccess(const HostAndPort& address) {
    BERTH_ASSIGN_OR_RETURN(const bool loopback, ProbeIsLoopback(address));
    if (!loopback && !insecure_) {
      return InvalidArgument(
          "other machines can reach ", address.ToString(),
          ", and Berth has neither authentication nor encryption. Listen on 127.0.0.1 and let "
          "users in by SSH (ssh -L 2222:127.0.0.1:2222 HOST), or pass --insecure if everybody on "
          "the network is trusted.");
    }
    if (storage_.empty() && loopback) {
      engine_.options.storage = Storage::CreateDefault();
    } else {
      BERTH_ASSIGN_OR_RETURN(engine_.options.storage, Storage::Create(storage_));
    }
    return absl::OkStatus();
  }

  std::string Describe(const Engine& engine) const {
    const HeapStats heap = engine.heap().stats();
    const std::vector<std::string> directories = engine_.options.storage->directories();
    return absl::StrCat("serving ", engine.device().name, " with a limit of ",
                        FormatBytes(heap.limit_bytes), " and ", FormatBytes(heap.host_limit_bytes),
                        " for eviction; storage: ",
                        directories.empty() ? "none" : absl::StrJoin(directories, ", "));
  }

  std::string listen_ = kDefaultAddress;
  EngineFlags engine_;
  std::vector<std::string> storage_;
  std::chrono::milliseconds drain_timeout_ = std::chrono::seconds(10);
  bool insecure_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeServeCommand() { return std::make_unique<ServeCommand>(); }

}  // namespace berth
