#include "client/client.h"

#include "client/connection.h"
#include "core/base/status.h"
#include "grpcpp/create_channel.h"
#include "server/address.h"

namespace berth {

using Stub = Connection::Stub;

absl::StatusOr<Client> Client::Connect(std::string_view address) {
  BERTH_ASSIGN_OR_RETURN(const HostAndPort server, HostAndPort::Parse(address));
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // A retry would keep a copy of all that is sent, and must never repeat a step.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A web proxy in the environment is not meant for this.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const Client client(grpc::CreateCustomChannel("dns:///" + server.ToString(),
                                                grpc::InsecureChannelCredentials(), arguments));
  const absl::Status answer = client.GetServerInfo().status();
  if (answer.ok()) return client;
  return MakeError(absl::StatusCode::kUnavailable, "no Berth server answers at ", server.ToString(),
                   "; `berth serve` starts one. (", answer.message(), ")");
}

Client::Client(const std::shared_ptr<grpc::Channel>& channel)
    : connection_(std::make_shared<Connection>(channel)) {}

absl::StatusOr<RemoteSession> Client::CreateSession(const tensorflow::GraphDef& graph,
                                                    const v1::CreateSessionRequest& options) const {
  v1::CreateSessionRequest request = options;
  request.clear_graph();
  BERTH_ASSIGN_OR_RETURN(const auto created, connection_->Call(&Stub::CreateSession, request));
  RemoteSession session(connection_, created);
  BERTH_RETURN_IF_ERROR(session.Extend(graph));
  return session;
}

absl::StatusOr<v1::GetServerInfoResponse> Client::GetServerInfo() const {
  return connection_->Call(&Stub::GetServerInfo, {}, kPromptly);
}

absl::StatusOr<std::vector<v1::SessionInfo>> Client::ListSessions() const {
  BERTH_ASSIGN_OR_RETURN(const auto list, connection_->Call(&Stub::ListSessions, {}));
  return std::vector(list.sessions().begin(), list.sessions().end());
}

absl::StatusOr<v1::MemoryReport> Client::GetMemoryReport() const {
  return connection_->Call(&Stub::GetMemoryReport, {});
}

absl::Status Client::WatchMemory(
    std::chrono::milliseconds interval,
    const std::function<bool(const v1::MemoryReport&)>& on_report) const {
  v1::WatchMemoryRequest request;
  request.set_interval_ms(interval.count());
  grpc::ClientContext context;
  const auto reader = connection_->stub().WatchMemory(&context, request);
  bool wanted = true;
  for (v1::MemoryReport report; reader->Read(&report);) {
    wanted = wanted && on_report(report);
    if (!wanted) context.TryCancel();
  }
  const grpc::Status status = reader->Finish();
  return wanted ? FromGrpc(status) : absl::OkStatus();
}

}  // namespace berth
