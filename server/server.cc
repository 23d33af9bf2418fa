#include "server/server.h"

#include <cstdlib>
#include <thread>
#include <utility>

#include "core/base/status.h"
#include "core/frontends/tensorflow/ops/standard_ops.h"
#include "core/rpc/grpc_settings.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/generic/callback_generic_service.h"
#include "grpcpp/grpcpp.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/impl/server_builder_option.h"
#include "grpcpp/impl/server_builder_plugin.h"
#include "grpcpp/impl/service_type.h"
#include "server/access/tls_credentials.h"
#include "server/backend.h"
#include "server/berth_service.h"
#include "server/link_service.h"
#include "server/master_service.h"
#include "server/tensor_service.h"

namespace berth {
namespace {

// For the last replies to go out.
constexpr std::chrono::milliseconds kLastReplies(200);

constexpr int kMaxHealthMessageBytes = 4096;

class WithoutReflection : public grpc::ServerBuilderOption {
  void UpdateArguments(grpc::ChannelArguments*) override {}
  void UpdatePlugins(std::vector<std::unique_ptr<grpc::ServerBuilderPlugin>>* plugins) override {
    std::erase_if(*plugins,
                  [](const auto& plugin) { return plugin->name() == "proto_server_reflection"; });
  }
};

}  // namespace

// Each is a gRPC server of its own, because settings such as keep-alive are a server's.
struct Server::Port {
  std::vector<std::unique_ptr<grpc::Service>> services;
  grpc::CallbackGenericService refuser;  // gRPC starts no server that has only its own services.
  std::unique_ptr<grpc::Server> server;
  int number = 0;
};

void Server::ReadCallsOnServingThreads() {
  setenv("GRPC_EXPERIMENTS", "-event_engine_listener", /*overwrite=*/0);
}

Server::Server(std::unique_ptr<Engine> engine, Log log)
    : Server(std::move(engine), std::move(log), {}) {}

Server::Server(std::unique_ptr<Engine> engine, Log log, const BackendOptions& options)
    : backend_(
          std::make_unique<Backend>(std::move(engine), StandardOps(), std::move(log), options)) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
}

Server::~Server() {
  backend_->gate().Drain({});
  const auto deadline = std::chrono::system_clock::now() + kLastReplies;
  for (const auto& port : ports_) port->server->Shutdown(deadline);
}

absl::StatusOr<const Server::Port*> Server::AddPort(const std::optional<HostAndPort>& address,
                                                    Services services, bool with_tls) {
  auto port = std::make_unique<Port>();
  grpc::ServerBuilder builder;
  ConfigureForTensorFlow(builder);
  // Or a second server could take the same port, and half of the clients.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  if (with_tls) {
    for (const auto& [name, value] : kKeepAliveArguments) builder.AddChannelArgument(name, value);
  }
  if (services == Services::kAll) {
    port->services.push_back(MakeMasterService(*backend_));
    port->services.push_back(MakeLinkService(*backend_));
    port->services.push_back(MakeTensorService(*backend_));
    port->services.push_back(MakeBerthService(*backend_));
  } else {
    builder.SetMaxReceiveMessageSize(kMaxHealthMessageBytes);
    builder.SetOption(std::make_unique<WithoutReflection>());
    builder.RegisterCallbackGenericService(&port->refuser);
  }
  for (const auto& service : port->services) builder.RegisterService(service.get());
  if (address) {
    builder.AddListeningPort(address->ToString(),
                             with_tls ? tls_->get() : grpc::InsecureServerCredentials(),
                             &port->number);
  }
  port->server = builder.BuildAndStart();
  if (!port->server) {
    return FailedPrecondition("cannot listen on ", address ? address->ToString() : "no address");
  }
  for (const char* service : {"tensorflow.MasterService", "berth.v1.Berth"}) {
    port->server->GetHealthCheckService()->SetServingStatus(service, true);
  }
  backend_->NoteListeningPort(port->number);
  return ports_.emplace_back(std::move(port)).get();
}

absl::StatusOr<int> Server::Listen(const HostAndPort& address, Services services) {
  BERTH_ASSIGN_OR_RETURN(const Port* port, AddPort(address, services, /*with_tls=*/false));
  return port->number;
}

absl::StatusOr<int> Server::ListenWithTls(const HostAndPort& address, Certificate certificate) {
  tls_ = std::make_unique<TlsCredentials>(std::move(certificate), backend_->users());
  BERTH_ASSIGN_OR_RETURN(const Port* port, AddPort(address, Services::kAll, /*with_tls=*/true));
  return port->number;
}

absl::StatusOr<std::shared_ptr<grpc::Channel>> Server::OpenChannel() {
  BERTH_ASSIGN_OR_RETURN(const Port* port,
                         AddPort(std::nullopt, Services::kAll, /*with_tls=*/false));
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  return port->server->InProcessChannel(arguments);
}

void Server::ReplaceCertificate(Certificate certificate) { tls_->Replace(std::move(certificate)); }

void Server::Drain(std::chrono::milliseconds grace) {
  for (const auto& port : ports_) port->server->GetHealthCheckService()->SetServingStatus(false);
  backend_->gate().Drain(grace);
  std::this_thread::sleep_for(kLastReplies);
}

}  // namespace berth
