// What the server, the client and `berth connect` ask of gRPC.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <utility>

#include "grpcpp/server_builder.h"

namespace berth {

// The most that Protocol Buffers can parse.
inline constexpr int kMaxMessageBytes = std::numeric_limits<int32_t>::max();

inline void ConfigureForTensorFlow(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // TensorFlow 1.1 logs an error for each one that is advertised.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
}

// The gRPC arguments with which both ends of a TLS connection notice, within a minute, that the
// other's machine or network has gone. A plain port has none: an idle TensorFlow 1.1 answers no
// ping.
inline constexpr auto kKeepAliveArguments = std::to_array<std::pair<const char*, int>>({
    {"grpc.keepalive_time_ms", 20'000},
    {"grpc.keepalive_timeout_ms", 20'000},
    {"grpc.http2.ping_timeout_ms", 20'000},
    {"grpc.http2.max_pings_without_data", 0},
    {"grpc.http2.min_ping_interval_without_data_ms", 10'000},
});

// What `berth connect` tells a server about the client whose call it forwards.
inline constexpr char kRelayedClientHeader[] = "berth-client";
inline constexpr char kRelayedUserAgentHeader[] = "berth-user-agent";
inline constexpr char kLinkHeader[] = "berth-link";

// Tells `berth connect` which of its servers a call is for, by its place in their list. The
// metadata of the reply has their number under the same name.
inline constexpr char kServerHeader[] = "berth-server";

// The most bytes of a file in one message of a link.
inline constexpr int64_t kLinkBlockBytes = 1 << 20;

}  // namespace berth
