#include "server/server.h"

#include <limits>
#include <utility>

#include "core/base/status.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/grpcpp.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/impl/service_type.h"
#include "server/backend.h"
#include "server/berth_service.h"
#include "server/master_service.h"

namespace berth {
namespace {

// The most that Protocol Buffers can parse.
constexpr int kMaxMessageBytes = std::numeric_limits<int32_t>::max();

// For the replies of cancelled calls to go out. An idle TensorFlow 1.1 never closes its end.
constexpr std::chrono::milliseconds kLastReplies(500);

// There is no keep-alive, whose pings an idle TensorFlow 1.1 does not answer.
void Configure(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // Or a second server could take the same port, and half of the clients.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // TensorFlow 1.1 logs an error for each one that is advertised.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
}

}  // namespace

Server::Server() = default;

Server::~Server() { Stop({}); }

absl::StatusOr<std::unique_ptr<Server>> Server::Start(std::unique_ptr<Engine> engine,
                                                      std::optional<HostAndPort> address, Log log) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  std::unique_ptr<Server> server(new Server);
  server->backend_ = std::make_unique<Backend>(std::move(engine), std::move(log));
  grpc::ServerBuilder builder;
  Configure(builder);
  for (const auto make : {MakeMasterService, MakeBerthService}) {
    builder.RegisterService(server->services_.emplace_back(make(*server->backend_)).get());
  }
  if (address) {
    builder.AddListeningPort(address->ToString(), grpc::InsecureServerCredentials(),
                             &server->port_);
  }
  server->server_ = builder.BuildAndStart();
  if (!server->server_) {
    return FailedPrecondition("cannot listen on ", address ? address->ToString() : "no address");
  }
  for (const char* service : {"tensorflow.MasterService", "berth.v1.Berth"}) {
    server->server_->GetHealthCheckService()->SetServingStatus(service, true);
  }
  return server;
}

std::shared_ptr<grpc::Channel> Server::InProcessChannel() const {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  return server_->InProcessChannel(arguments);
}

const Engine& Server::engine() const { return backend_->engine(); }

void Server::Stop(std::chrono::milliseconds grace) {
  if (!server_) return;
  server_->GetHealthCheckService()->SetServingStatus(false);
  backend_->gate().Drain(grace);
  server_->Shutdown(std::chrono::system_clock::now() + kLastReplies);
  server_.reset();
}

}  // namespace berth
