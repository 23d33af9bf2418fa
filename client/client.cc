#include "client/client.h"

#include <utility>

#include "client/servers.h"
#include "core/base/status.h"

namespace berth {

using Stub = Connection::Stub;

absl::StatusOr<Client> Client::Connect(std::string_view addresses, const Credentials& credentials) {
  BERTH_ASSIGN_OR_RETURN(std::shared_ptr<Servers> servers, Servers::Dial(addresses, credentials));
  BERTH_ASSIGN_OR_RETURN(std::shared_ptr<Connection> connection, servers->Choose());
  return Client(std::move(servers), std::move(connection));
}

Client::Client(const std::shared_ptr<grpc::Channel>& channel)
    : connection_(std::make_shared<Connection>(channel)),
      servers_(std::make_shared<Servers>(std::vector{connection_})) {}

Client::Client(std::shared_ptr<Servers> servers, std::shared_ptr<Connection> connection)
    : connection_(std::move(connection)), servers_(std::move(servers)) {}

absl::StatusOr<RemoteSession> Client::CreateSession(const tensorflow::GraphDef& graph,
                                                    const v1::CreateSessionRequest& options) const {
  v1::CreateSessionRequest request = options;
  request.clear_graph();
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Connection> server,
                         servers_->ForNewSession(options.state_name()));
  BERTH_ASSIGN_OR_RETURN(const auto created, server->Call(&Stub::CreateSession, request));
  RemoteSession session(server, created);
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

absl::StatusOr<std::vector<v1::SessionInfo>> Client::ListSaved() const {
  BERTH_ASSIGN_OR_RETURN(const auto list, connection_->Call(&Stub::ListSessions, {}));
  return std::vector(list.saved().begin(), list.saved().end());
}

absl::Status Client::KillSession(const std::string& name, const std::string& reason) const {
  v1::KillSessionRequest request;
  request.set_name(name);
  request.set_reason(reason);
  return connection_->Call(&Stub::KillSession, request).status();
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
  connection_->Authorize(context);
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
