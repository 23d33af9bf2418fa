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
};

// Whether only this machine can reach every address of the host. An error names the cause if one
// cannot listen there: an unknown host, a port in use.
absl::StatusOr<bool> ProbeIsLoopback(const HostAndPort& address);

}  // namespace berth
