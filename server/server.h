#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/runtime/engine.h"
#include "server/address.h"
#include "server/log.h"

namespace grpc {
class Channel;
class Server;
class Service;
}  // namespace grpc

namespace berth {

class Backend;

// An engine behind gRPC: MasterService, the Berth service, health and reflection.
class Server {
 public:
  // Without an address it can be reached only through InProcessChannel().
  static absl::StatusOr<std::unique_ptr<Server>> Start(std::unique_ptr<Engine> engine,
                                                       std::optional<HostAndPort> address, Log log);

  // Stops at once, if Stop() has not been called.
  ~Server();

  // The port that it listens on, which the system chose if the address had 0.
  int port() const { return port_; }

  std::shared_ptr<grpc::Channel> InProcessChannel() const;

  const Engine& engine() const;

  // Turns health to NOT_SERVING and refuses new work, gives running calls `grace` to finish, ends
  // the rest with Unavailable, and closes the connections.
  void Stop(std::chrono::milliseconds grace);

 private:
  Server();

  std::unique_ptr<Backend> backend_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<grpc::Server> server_;
  int port_ = 0;
};

}  // namespace berth
