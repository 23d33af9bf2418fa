// The C++ client of a Berth server.
//
//   BERTH_ASSIGN_OR_RETURN(Client client, Client::Connect("127.0.0.1:2222"));
//   BERTH_ASSIGN_OR_RETURN(RemoteSession session, client.CreateSession(graph));
//   BERTH_ASSIGN_OR_RETURN(auto fetched, session.Run({.feeds = {{"x", x}}, .fetches = {"y"}}));
//
// Calls block, and may be made from several threads at once. Tensors and graphs may be of any size.
// An error is Unavailable if the server cannot be reached, and Aborted if the session has gone.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/credentials.h"
#include "core/tensor/named_tensor.h"
#include "proto/berth/v1/api.pb.h"

namespace grpc {
class Channel;
}

namespace berth {

class Connection;
class RunCalls;
class Servers;

// What to compute. Tensors are named "node" or "node:index".
struct Step {
  std::vector<NamedTensor> feeds = {};
  std::vector<std::string> fetches = {};
  std::vector<std::string> targets = {};  // Nodes to run for their effects.
};

// A step that has finished.
struct StepOutput {
  std::vector<HostTensor> fetches;  // In the order of Step::fetches.
  v1::StepReport report;            // Its number, and the times since the last one reported.
};

struct RunOptions {
  // Runs the step this many times in one call, with the same feeds.
  int64_t step_count = 1;

  // Reports only the first step, the last, and each whose number this divides.
  int64_t report_every = 1;

  // For each step. Zero means no limit.
  std::chrono::milliseconds timeout{};

  // Called for each reported step. Returning false cancels the call, which ends with Cancelled;
  // the server may have run further steps by then.
  std::function<bool(const StepOutput&)> on_step = nullptr;

  std::function<void(const v1::Diagnosis&)> on_warning = nullptr;

  // If set, called with the server's memory after the last step.
  std::function<void(const v1::MemoryReport&)> on_memory = nullptr;
};

// A step to check. A feed may be only a dtype and a shape.
struct CheckedStep {
  struct Placeholder {
    std::string name;
    DType dtype = DType::kInvalid;
    Shape shape;
  };

  Step step;
  std::vector<Placeholder> shapes = {};

  // Takes variables that have no value yet to have their declared shape.
  bool assume_initialized = false;
  bool include_program = false;
};

// A graph and its variables on a server. Closed when it is destroyed.
class RemoteSession {
 public:
  RemoteSession(RemoteSession&&) = default;
  RemoteSession& operator=(RemoteSession&&) = delete;
  ~RemoteSession();

  // What lists and memory reports call it.
  const std::string& name() const { return name_; }

  // Where it is, such as "grpcs://gpu1:2222".
  const std::string& server() const;

  // Adds all of the nodes and functions, or none.
  absl::Status Extend(const tensorflow::GraphDef& graph) const;

  // Returns the fetches of the last step. FailureOf() gives an error's details.
  absl::StatusOr<std::vector<HostTensor>> Run(const Step& step,
                                              const RunOptions& options = {}) const;

  // Runs nothing. A step that Run would refuse is no error here: the reply has a `failure`.
  absl::StatusOr<v1::CheckResponse> Check(const CheckedStep& checked) const;

  absl::StatusOr<std::vector<v1::VariableInfo>> ListVariables() const;
  absl::StatusOr<HostTensor> ReadVariable(const std::string& name) const;
  absl::Status WriteVariable(const std::string& name, const HostTensor& value) const;

  // Cancels the session's steps and frees its memory.
  absl::Status Close() const;

 private:
  friend class Client;
  RemoteSession(std::shared_ptr<Connection> connection, const v1::CreateSessionResponse& created);

  std::shared_ptr<Connection> connection_;
  std::shared_ptr<RunCalls> runs_;
  std::string handle_;
  std::string name_;
};

// A connection to one server or several. Copies share it.
class Client {
 public:
  // Takes "HOST:PORT" or "grpc://HOST:PORT", or "grpcs://HOST:PORT" for TLS, and fails if no Berth
  // server answers in 10 seconds.
  //
  // Given several, with commas between them, each new session opens on the healthy one with the
  // most room, or with its named state, and stays there. The other calls go to the one that had the
  // most at this call.
  static absl::StatusOr<Client> Connect(
      std::string_view addresses, const Credentials& credentials = Credentials::FromEnvironment());

  // Over a channel of your own making, such as one to a server in this process.
  explicit Client(const std::shared_ptr<grpc::Channel>& channel);

  // `options.graph` is not used.
  absl::StatusOr<RemoteSession> CreateSession(const tensorflow::GraphDef& graph,
                                              const v1::CreateSessionRequest& options = {}) const;

  absl::StatusOr<v1::GetServerInfoResponse> GetServerInfo() const;
  absl::StatusOr<std::vector<v1::SessionInfo>> ListSessions() const;

  // The sessions and named states that wait in the server's state directory.
  absl::StatusOr<std::vector<v1::SessionInfo>> ListSaved() const;
  absl::StatusOr<v1::MemoryReport> GetMemoryReport() const;

  // By the name that ListSessions gives. The session's client is told `reason`.
  absl::Status KillSession(const std::string& name, const std::string& reason = "") const;

  // Calls `on_report` now and after every interval, until it returns false.
  absl::Status WatchMemory(std::chrono::milliseconds interval,
                           const std::function<bool(const v1::MemoryReport&)>& on_report) const;

 private:
  Client(std::shared_ptr<Servers> servers, std::shared_ptr<Connection> connection);

  std::shared_ptr<Connection> connection_;
  std::shared_ptr<Servers> servers_;
};

// The diagnoses or the memory report of an error from RemoteSession::Run.
std::optional<v1::Failure> FailureOf(const absl::Status& error);

}  // namespace berth
