#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/credentials.h"
#include "core/base/log.h"
#include "core/rpc/address.h"

namespace berth {

struct RelayOptions {
  std::string servers;  // As Client::Connect takes them.
  Credentials credentials;
  HostAndPort address;

  // Otherwise only the processes of this process's user may connect.
  bool allow_any_user = false;

  // Directories that every program offers beside its own, or that it offers none at all.
  std::vector<std::string> shared;
  bool offers_no_files = false;

  Log log;
  std::function<void(const HostAndPort& address)> on_ready;
};

// Takes plain gRPC calls on loopback, and forwards them with TLS and a token. Serves the callers'
// files to their sessions. Returns only if it cannot start, which includes that no server accepts
// the token.
absl::Status RunRelay(RelayOptions options);

}  // namespace berth
