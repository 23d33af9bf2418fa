#include <chrono>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "client/cli/access_flags.h"
#include "client/cli/announcement.h"
#include "client/cli/commands.h"
#include "client/cli/engine_flags.h"
#include "client/cli/output.h"
#include "client/cli/state_flags.h"
#include "core/base/status.h"
#include "core/base/units.h"
#include "core/io/storage.h"
#include "core/memory/heap.h"
#include "server/backend.h"
#include "server/server.h"
#include "server/web/web_server.h"

namespace berth {
namespace {

sigset_t SetOf(std::initializer_list<int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  return signals;
}

// Nothing for an empty flag.
absl::StatusOr<std::optional<HostAndPort>> FreeAddress(const std::string& flag) {
  if (flag.empty()) return std::nullopt;
  BERTH_ASSIGN_OR_RETURN(const HostAndPort address, HostAndPort::Parse(flag));
  BERTH_RETURN_IF_ERROR(CheckCanListen(address));
  return address;
}

class ServeCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Add("--listen", "HOST:PORT", listen_, "Port 0 picks a free one");
    flags.Add("--http", "HOST:PORT", http_, "Serve a live page, /metrics and /healthz");
    flags.Add("--listen-local", "HOST:PORT", listen_local_,
              "A second port, on loopback and without TLS, for TensorFlow on this machine");
    flags.Add("--listen-health", "HOST:PORT", listen_health_,
              "A port without TLS that has only gRPC's health service");
    access_.Declare(flags);
    engine_.DeclareDevice(flags);
    engine_.DeclareLimits(flags);
    flags.AddDuration("--evict-idle-after", engine_.options.evict_idle_after,
                      "Move an unused session's memory to the host (default: 30m; 0 is only when "
                      "others need the room)");
    state_.Declare(flags);
    flags.AddDuration("--drain-timeout", drain_timeout_,
                      "How long running steps may go on after SIGTERM (default: 10s)");
  }

  absl::StatusOr<ExitCode> Run(bool json) override {
    // Before any thread starts, so that all inherit it.
    const sigset_t signals = SetOf({SIGINT, SIGTERM, SIGHUP});
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    std::signal(SIGPIPE, SIG_IGN);
    Server::ReadCallsOnServingThreads();
    log_ = engine_.options.log = StandardErrorLog(json);

    BERTH_ASSIGN_OR_RETURN(const Addresses addresses, ReadAddresses());
    BERTH_ASSIGN_OR_RETURN(const AccessFlags::Files files, access_.ReadFiles());
    BERTH_ASSIGN_OR_RETURN(engine_.options.storage, access_.OpenStorage(*addresses.main));
    BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine, engine_.CreateEngine());
    server_ = std::make_unique<Server>(std::move(engine), log_, state_.backend_options());
    if (access_.admits_any_unix_user()) server_->backend().AdmitAnyUnixUser();
    if (files.config) BERTH_RETURN_IF_ERROR(Configure(*files.config));
    log_(Describe(files.config));
    BERTH_ASSIGN_OR_RETURN(const Announcement announcement, Listen(addresses, files.certificate));
    announcement.Print(json);

    const absl::Status lost = WaitForTheEnd(signals);
    log_(lost.ok() ? "draining"
                   : absl::StrCat("exiting, because the device is lost: ", lost.message()));
    server_->Drain(lost.ok() ? drain_timeout_ : std::chrono::milliseconds(0));
    server_->backend().SaveAll();
    // A client takes a connection that closes for UNAVAILABLE, and tries again. gRPC's own shutdown
    // would answer CANCELLED, which ends a MonitoredSession, and would wait for a suspended client.
    std::quick_exit(static_cast<int>(lost.ok() ? ExitCode::kOk : ExitCode::kFailed));
  }

 private:
  struct Addresses {
    std::optional<HostAndPort> main;
    std::optional<HostAndPort> http;
    std::optional<HostAndPort> local;
    std::optional<HostAndPort> health;
  };

  absl::StatusOr<Addresses> ReadAddresses() const {
    Addresses addresses;
    BERTH_RETURN_IF_ERROR(HostAndPort::Parse(listen_).status());
    BERTH_ASSIGN_OR_RETURN(addresses.main, FreeAddress(listen_));
    BERTH_ASSIGN_OR_RETURN(addresses.http, FreeAddress(http_));
    BERTH_ASSIGN_OR_RETURN(addresses.local, FreeAddress(listen_local_));
    BERTH_ASSIGN_OR_RETURN(addresses.health, FreeAddress(listen_health_));
    BERTH_RETURN_IF_ERROR(access_.CheckExposure(*addresses.main));
    if (addresses.http) BERTH_RETURN_IF_ERROR(access_.CheckExposure(*addresses.http));
    if (addresses.local && !IsLoopback(*addresses.local)) {
      return InvalidArgument("--listen-local has no TLS, so it must be on loopback");
    }
    return addresses;
  }

  absl::StatusOr<Announcement> Listen(const Addresses& at,
                                      const std::optional<Certificate>& certificate) {
    Announcement said;
    // Clients of the last server may call as soon as a known port is open.
    const auto open_state = [&](int port) {
      return state_.OpenDirectory(server_->backend(), port, log_);
    };
    if (at.main->port != 0) BERTH_RETURN_IF_ERROR(open_state(at.main->port));
    BERTH_ASSIGN_OR_RETURN(int port, certificate ? server_->ListenWithTls(*at.main, *certificate)
                                                 : server_->Listen(*at.main));
    if (at.main->port == 0) BERTH_RETURN_IF_ERROR(open_state(port));
    said.Add("listening on", "listening_on", certificate ? "grpcs" : "grpc", *at.main, port);
    if (at.http) {
      BERTH_ASSIGN_OR_RETURN(web_server_,
                             WebServer::Start(server_->backend(), *at.http, certificate));
      said.Add("serving pages on", "pages_on", certificate ? "https" : "http", *at.http,
               web_server_->port());
    }
    if (at.local) {
      BERTH_ASSIGN_OR_RETURN(port, server_->Listen(*at.local));
      said.Add("listening locally on", "local_on", "grpc", *at.local, port);
    }
    if (at.health) {
      BERTH_ASSIGN_OR_RETURN(port, server_->Listen(*at.health, Server::Services::kHealthOnly));
      said.Add("serving health on", "health_on", "grpc", *at.health, port);
    }
    return said;
  }

  // Returns when a stop signal comes, or with the cause when the device is lost.
  absl::Status WaitForTheEnd(const sigset_t& signals) {
    const timespec interval = {.tv_sec = 0, .tv_nsec = 200'000'000};
    for (int number = 0; number != SIGINT && number != SIGTERM;) {
      BERTH_RETURN_IF_ERROR(server_->backend().engine().health());
      number = sigtimedwait(&signals, nullptr, &interval);
      if (number == SIGHUP) Reload();
    }
    const sigset_t stops = SetOf({SIGINT, SIGTERM});
    pthread_sigmask(SIG_UNBLOCK, &stops, nullptr);  // A second one kills.
    return absl::OkStatus();
  }

  void Reload() {
    if (!access_.has_files()) return log_("there is no --config or --tls-cert to reload");
    const absl::StatusOr<AccessFlags::Files> files = access_.ReadFiles();
    absl::Status status = files.status();
    if (status.ok() && files->config) status = Configure(*files->config);
    if (status.ok() && files->certificate) {
      server_->ReplaceCertificate(*files->certificate);
      if (web_server_) web_server_->ReplaceCertificate(*files->certificate);
    }
    if (web_server_) web_server_->NoteReload(status.ok());
    log_(status.ok() ? "reloaded"
                     : absl::StrCat("the reload is refused, and the old settings stay: ",
                                    status.message()));
  }

  absl::Status Configure(const Config& config) {
    return server_->backend().Configure(config, access_.storage_rules());
  }

  std::string Describe(const std::optional<Config>& config) const {
    const Engine& engine = server_->backend().engine();
    const HeapStats heap = engine.heap().stats();
    const std::vector<std::string> directories = engine_.options.storage->directories();
    return absl::StrCat(
        "serving ", engine.device().name, " with a limit of ", FormatBytes(heap.limit_bytes),
        " and ", FormatBytes(heap.host_limit_bytes), " for eviction; ", config ? "default " : "",
        "storage: ", directories.empty() ? "none" : absl::StrJoin(directories, ", "),
        config ? absl::StrCat("; users: ", config->users.size()) : "");
  }

  std::string listen_ = kDefaultAddress;
  std::string http_;
  std::string listen_local_;
  std::string listen_health_;
  AccessFlags access_;
  EngineFlags engine_;
  StateFlags state_;
  std::chrono::milliseconds drain_timeout_ = std::chrono::seconds(10);

  Log log_;
  std::unique_ptr<Server> server_;
  std::unique_ptr<WebServer> web_server_;  // After the server, whose backend it uses.
};

}  // namespace

std::unique_ptr<Command> MakeServeCommand() { return std::make_unique<ServeCommand>(); }

}  // namespace berth
