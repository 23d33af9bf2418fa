#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/log.h"
#include "core/rpc/address.h"
#include "core/runtime/engine.h"
#include "server/access/certificate.h"

namespace grpc {
class Channel;
}

namespace berth {

class Backend;
class TlsCredentials;
struct BackendOptions;

// An engine behind gRPC: MasterService, the Berth and Link services, health and reflection. It
// serves nothing until it is told to listen, so that its users can be set first. For one thread.
class Server {
 public:
  enum class Services { kAll, kHealthOnly };

  // Lets the thread that serves a call read it too, which saves two hand-overs between threads.
  // This holds for the whole process, unless GRPC_EXPERIMENTS has chosen otherwise.
  // REQUIRES: no other thread has started, and gRPC has not been used.
  static void ReadCallsOnServingThreads();

  Server(std::unique_ptr<Engine> engine, Log log);
  Server(std::unique_ptr<Engine> engine, Log log, const BackendOptions& options);

  // Stops at once. gRPC answers the calls that are under way with Cancelled, and waits for them.
  ~Server();

  // Both give the port, which the system chooses if the address has 0. At most one port has TLS.
  absl::StatusOr<int> Listen(const HostAndPort& address, Services services = Services::kAll);
  absl::StatusOr<int> ListenWithTls(const HostAndPort& address, Certificate certificate);

  // For a client in this process.
  absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel();

  // For the connections that come from now on. REQUIRES: it listens with TLS.
  void ReplaceCertificate(Certificate certificate);

  Backend& backend() const { return *backend_; }

  // Turns health to NOT_SERVING and refuses new work, gives running calls `grace` to finish, and
  // ends the rest with Unavailable. The connections stay open.
  void Drain(std::chrono::milliseconds grace);

 private:
  struct Port;

  absl::StatusOr<const Port*> AddPort(const std::optional<HostAndPort>& address, Services services,
                                      bool with_tls);

  const std::unique_ptr<Backend> backend_;
  std::unique_ptr<TlsCredentials> tls_;
  std::vector<std::unique_ptr<Port>> ports_;
};

}  // namespace berth
