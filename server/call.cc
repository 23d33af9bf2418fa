#include "server/call.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/rpc/grpc_settings.h"
#include "grpcpp/server_context.h"
#include "server/access/tokens.h"

namespace berth {
namespace {

using Clock = Cancellation::Clock;

constexpr size_t kMostClientNameBytes = 64;

// Asking gRPC whether a call is cancelled puts the thread to sleep for up to 100 microseconds.
constexpr std::chrono::milliseconds kPauseBetweenAsking(10);

// The other end of the call's connection. Empty within this process.
std::string AddressOf(const grpc::ServerContext& context) {
  const std::string peer = context.peer();
  return peer.starts_with("ipv") ? peer : "";
}

}  // namespace

CallSource SourceOf(const grpc::ServerContext& context) {
  return {AddressOf(context), !HeaderOf(context, kRelayedClientHeader).empty()};
}

std::string_view HeaderOf(const grpc::ServerContext& context, std::string_view name) {
  const auto& headers = context.client_metadata();
  const auto header = headers.find({name.data(), name.size()});
  if (header == headers.end()) return "";
  return {header->second.data(), header->second.size()};
}

std::string TokenOf(const grpc::ServerContext& context) {
  const std::string_view authorization = HeaderOf(context, "authorization");
  if (!authorization.empty()) return TokenInAuthorization(authorization);
  for (const std::string_view word : absl::StrSplit(HeaderOf(context, "user-agent"), ' ')) {
    if (word.starts_with(kTokenPrefix)) return std::string(word);
  }
  return "";
}

std::string PeerOf(const grpc::ServerContext& context) {
  const std::string_view client = HeaderOf(context, kRelayedClientHeader);
  if (client.empty()) return context.peer();
  return absl::StrCat(context.peer(), " for ", client.substr(0, kMostClientNameBytes));
}

absl::StatusOr<Caller> Identify(Backend& backend, const grpc::ServerContext& context,
                                std::string_view token) {
  BERTH_RETURN_IF_ERROR(backend.CheckUnixUser(AddressOf(context)));
  return backend.users().Authenticate(token);
}

absl::StatusOr<Backend::Opened> OpenFor(Backend& backend, const grpc::ServerContext& context,
                                        const Caller& caller, SessionOptions options,
                                        const tensorflow::GraphDef& graph) {
  if (options.link.empty()) options.link = HeaderOf(context, kLinkHeader);
  return backend.Open(caller, std::move(options), graph, PeerOf(context), SourceOf(context));
}

absl::StatusOr<Visit> EnterFor(Backend& backend, const grpc::ServerContext& context, Caller caller,
                               const std::string& handle, bool is_resumable) {
  return backend.Enter(std::move(caller), handle, [&] { return SourceOf(context); }, is_resumable);
}

Cancellation::Clock::time_point DeadlineAfter(int64_t timeout_ms) {
  if (timeout_ms <= 0 || timeout_ms >= kLongestWait.count()) return Clock::time_point::max();
  return Clock::now() + std::chrono::milliseconds(timeout_ms);
}

Cancellation CancellationFor(const grpc::ServerContext& context, const Visit& visit,
                             int64_t timeout_ms) {
  auto poll = [&visit, &context, asked = Clock::now()]() mutable {
    absl::Status status = visit.pass->CheckPatient();
    status.Update(visit.caller->Check());
    if (!status.ok() || Clock::now() - asked < kPauseBetweenAsking) return status;
    asked = Clock::now();
    return context.IsCancelled() ? absl::CancelledError("the call was cancelled") : status;
  };
  return {DeadlineAfter(timeout_ms), poll};
}

}  // namespace berth
