#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace berth {

// A host name or address, and a port.
struct HostAndPort {
  std::string host;  // An IPv6 address keeps its brackets.
  int port = 0;

  // "127.0.0.1:2222", "[::1]:0" or "localhost:2222", with or without "grpc://" in front.
  static absl::StatusOr<HostAndPort> Parse(std::string_view text);

  std::string ToString() const;
  std::string HostWithoutBrackets() const;
};

// An error names the cause, which gRPC only logs: an unknown host, a port in use.
absl::Status CheckCanListen(const HostAndPort& address);

// Whether every address of the host is this machine's loopback. False for an unknown host.
bool IsLoopback(const HostAndPort& address);

// A socket that listens on the first of the host's addresses that can be used.
struct ListeningSocket {
  int descriptor = -1;
  int port = 0;
};
absl::StatusOr<ListeningSocket> ListenOn(const HostAndPort& address);

}  // namespace berth
