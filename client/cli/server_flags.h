#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "client/cli/flags.h"
#include "client/client.h"

namespace berth {

// The server that a command line names, and the credentials for it.
struct ServerFlags {
  std::string address;
  std::string token_file = "";
  std::string ca_file = "";

  void Declare(Flags& flags, const std::string& help);
  void DeclareCredentials(Flags& flags);

  // The flags', or else the environment's.
  absl::StatusOr<Credentials> ReadCredentials() const;

  absl::StatusOr<Client> Connect() const;

  // For a command that is about one server: refuses a list.
  absl::StatusOr<Client> ConnectToOne() const;
};

}  // namespace berth
