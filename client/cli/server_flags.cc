#include "client/cli/server_flags.h"

#include "absl/strings/ascii.h"
#include "client/files/file.h"
#include "core/base/status.h"
#include "core/base/unicode.h"

namespace berth {

void ServerFlags::Declare(Flags& flags, const std::string& help) {
  flags.AddServer(address, help);
  DeclareCredentials(flags);
}

void ServerFlags::DeclareCredentials(Flags& flags) {
  flags.Add("--token-file", "FILE", token_file, "Holds your token (default: BERTH_TOKEN is it)");
  flags.Add("--ca", "FILE", ca_file,
            "The certificates to trust for grpcs:// (default: BERTH_CA, or the system's)");
}

absl::StatusOr<Credentials> ServerFlags::ReadCredentials() const {
  Credentials credentials = Credentials::FromEnvironment();
  if (!ca_file.empty()) credentials.ca_file = ca_file;
  if (token_file.empty()) return credentials;
  if (token_file.starts_with("berth_") && !Exists(token_file)) {
    return InvalidArgument("--token-file takes a file, and not the token itself");
  }
  BERTH_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(token_file));
  credentials.token = absl::StripAsciiWhitespace(DecodeText(bytes));
  if (credentials.token.empty()) return InvalidArgument(token_file, " has no token in it");
  return credentials;
}

absl::StatusOr<Client> ServerFlags::Connect() const {
  BERTH_ASSIGN_OR_RETURN(const Credentials credentials, ReadCredentials());
  return Client::Connect(address, credentials);
}

absl::StatusOr<Client> ServerFlags::ConnectToOne() const {
  if (address.find(',') == std::string::npos) return Connect();
  return InvalidArgument("this command is about one server. Choose one of ", address,
                         " with --server.");
}

}  // namespace berth
