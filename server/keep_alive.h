#pragma once

#include <array>
#include <utility>

namespace berth {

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

}  // namespace berth
