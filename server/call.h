// What a gRPC call says of itself, and when it should stop.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/cancellation.h"
#include "server/backend.h"

namespace grpc {
class ServerContext;
}

namespace berth {

// Empty if the call has none of that name.
std::string_view HeaderOf(const grpc::ServerContext& context, std::string_view name);

// From the Authorization header, or else a word of the user agent. Empty if none.
std::string TokenOf(const grpc::ServerContext& context);

// Names the connection that the call came over and, behind `berth connect`, the one before that.
std::string PeerOf(const grpc::ServerContext& context);

CallSource SourceOf(const grpc::ServerContext& context);

// Who makes a call that has no session's handle.
absl::StatusOr<Caller> Identify(Backend& backend, const grpc::ServerContext& context,
                                std::string_view token);

// Backend::Open() for a call, which may name a link in its metadata.
absl::StatusOr<Backend::Opened> OpenFor(Backend& backend, const grpc::ServerContext& context,
                                        const Caller& caller, SessionOptions options,
                                        const tensorflow::GraphDef& graph);

// Backend::Enter() for a call.
absl::StatusOr<Visit> EnterFor(Backend& backend, const grpc::ServerContext& context, Caller caller,
                               const std::string& handle, bool is_resumable = false);

// None unless `timeout_ms` is positive.
Cancellation::Clock::time_point DeadlineAfter(int64_t timeout_ms);

// Stops a step when its client cancels or goes away, after `timeout_ms` if that is positive, when
// its token is revoked, or when draining gives up on it. `visit` must outlive it.
Cancellation CancellationFor(const grpc::ServerContext& context, const Visit& visit,
                             int64_t timeout_ms);

}  // namespace berth
