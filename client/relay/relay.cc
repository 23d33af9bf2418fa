#include "client/relay/relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "client/relay/forwarded_call.h"
#include "core/base/status.h"
#include "core/io/storage.h"
#include "core/rpc/grpc_settings.h"
#include "core/rpc/local_peer.h"
#include "grpcpp/server_builder.h"
#include "grpcpp/server_posix.h"

namespace berth {
namespace {

constexpr std::chrono::milliseconds kPauseAfterFailedAccept(100);

void ForwardCalls(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& arrivals,
                  Router& router, Offers& offers) {
  while (true) {
    auto call = std::make_unique<ForwardedCall>(service, arrivals, router, offers);
    void* tag = nullptr;
    if (bool ok = false; !arrivals.Next(&tag, &ok) || !ok) return;
    std::thread([call = std::move(call)] { call->Run(); }).detach();
  }
}

// Whoever connects acts with this user's token, and every user of the machine reaches loopback.
bool MayConnect(int socket, const RelayOptions& options) {
  if (options.allow_any_user) return true;
  const std::optional<LocalPeer> peer = LocalPeer::Of(socket);
  if (peer && peer->user == geteuid()) return true;
  options.log(absl::StrCat("refused a connection from ",
                           peer ? absl::StrCat("user ", peer->user) : "an unknown user",
                           "; --any-user would let it act with your token"));
  return false;
}

[[noreturn]] void AcceptConnections(int listener, grpc::Server& server,
                                    const RelayOptions& options) {
  while (true) {
    const int socket = accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket < 0) {
      std::this_thread::sleep_for(kPauseAfterFailedAccept);
    } else if (MayConnect(socket, options)) {
      const int on = 1;
      setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
      grpc::AddInsecureChannelFromFd(&server, socket);
    } else {
      close(socket);
    }
  }
}

}  // namespace

absl::Status RunRelay(RelayOptions options) {
  if (!IsLoopback(options.address)) {
    return InvalidArgument("whoever reaches ", options.address.ToString(),
                           " would act with your token, so --listen must be on loopback");
  }
  BERTH_RETURN_IF_ERROR(Storage::CreateOffer("/", options.shared).status());
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Servers> servers,
                         Servers::Dial(options.servers, options.credentials));
  BERTH_RETURN_IF_ERROR(servers->Choose().status());
  BERTH_ASSIGN_OR_RETURN(const ListeningSocket listener, ListenOn(options.address));

  grpc::AsyncGenericService service;
  grpc::ServerBuilder builder;
  ConfigureForTensorFlow(builder);
  builder.RegisterAsyncGenericService(&service);
  const std::unique_ptr<grpc::ServerCompletionQueue> arrivals = builder.AddCompletionQueue();
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) return Internal("gRPC did not start");

  Router router(servers);
  Offers offers({options.shared, options.offers_no_files, listener.port, options.log});
  const std::jthread forwarder([&] { ForwardCalls(service, *arrivals, router, offers); });
  options.address.port = listener.port;
  options.on_ready(options.address);
  AcceptConnections(listener.descriptor, *server, options);
}

}  // namespace berth
