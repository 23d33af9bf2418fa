#include "client/servers.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <future>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/files/file.h"
#include "core/base/status.h"
#include "core/base/unicode.h"
#include "core/rpc/address.h"
#include "core/rpc/grpc_settings.h"
#include "grpcpp/create_channel.h"

namespace berth {
namespace {

// For which a silent server holds up a new session while there may be others.
constexpr std::chrono::seconds kPatienceWithOneOfSeveral(3);
constexpr int kLongestReconnectPauseMs = 1000;
constexpr size_t kMaxTokenBytes = 1024;
constexpr int64_t kHasState = std::numeric_limits<int64_t>::max();

grpc::ChannelArguments Arguments(bool with_tls) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // A retry would keep a copy of all that is sent, and must never repeat a step.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A web proxy in the environment is not meant for this.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLongestReconnectPauseMs);
  // What `berth connect` passes on to TensorFlow 1.1, whose errors have no other place.
  arguments.SetInt(GRPC_ARG_MAX_METADATA_SIZE, 1 << 16);
  if (with_tls) {
    for (const auto& [name, value] : kKeepAliveArguments) arguments.SetInt(name, value);
  }
  return arguments;
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Tls(const std::string& ca_file) {
  grpc::SslCredentialsOptions options;
  if (!ca_file.empty()) {
    BERTH_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(ca_file));
    options.pem_root_certs = DecodeText(bytes);
    if (!absl::StrContains(options.pem_root_certs, "-----BEGIN CERTIFICATE-----")) {
      return InvalidArgument(ca_file, " has no certificate in PEM");
    }
  }
  return grpc::SslCredentials(options);
}

absl::StatusOr<std::shared_ptr<Connection>> DialOne(std::string_view text, const std::string& token,
                                                    const std::string& ca_file) {
  const bool with_tls = absl::ConsumePrefix(&text, "grpcs://");
  BERTH_ASSIGN_OR_RETURN(const HostAndPort address, HostAndPort::Parse(text));
  std::shared_ptr<grpc::ChannelCredentials> transport = grpc::InsecureChannelCredentials();
  if (with_tls) {
    BERTH_ASSIGN_OR_RETURN(transport, Tls(ca_file));
  } else if (!token.empty() && !IsLoopback(address)) {
    return InvalidArgument("a token is not sent to another machine in plain text. Write grpcs://",
                           address.ToString(),
                           ", or unset BERTH_TOKEN if that server has no users.");
  }
  return std::make_shared<Connection>(
      grpc::CreateCustomChannel("dns:///" + address.ToString(), transport, Arguments(with_tls)),
      absl::StrCat(with_tls ? "grpcs://" : "grpc://", address.ToString()), token);
}

std::string Complaint(const Connection& server, const absl::Status& answer) {
  if (absl::IsUnauthenticated(answer)) return absl::StrCat(server.name(), ": ", answer.message());
  const auto mentions = [&](std::string_view words) {
    return absl::StrContainsIgnoreCase(answer.message(), words);
  };
  std::string_view advice = "`berth serve` starts one";
  if (mentions("certificate") || mentions("peer name") || mentions("hostname verif")) {
    advice =
        "its certificate must have that name, and be signed by an authority in --ca or BERTH_CA";
  } else if (!mentions("refused") && !mentions("shutting down")) {
    advice = "a server with TLS is grpcs://, and one without is grpc://";
  }
  return absl::StrCat("no Berth server answers at ", absl::StripPrefix(server.name(), "grpc://"),
                      "; ", advice, ". (", answer.message(), ")");
}

// The server's room, or kHasState if it has the caller's named state.
absl::StatusOr<int64_t> Merit(Connection& server, const std::string& state_name,
                              std::chrono::seconds patience) {
  using Stub = Connection::Stub;
  BERTH_ASSIGN_OR_RETURN(const auto info, server.Call(&Stub::GetServerInfo, {}, patience));
  if (state_name.empty()) return info.free_memory_bytes();
  BERTH_ASSIGN_OR_RETURN(const auto list, server.Call(&Stub::ListSessions, {}, patience));
  const auto is_it = [&](const v1::SessionInfo& session) {
    return session.state_name() == state_name && session.user() == info.user();
  };
  const bool has_state =
      std::ranges::any_of(list.sessions(), is_it) || std::ranges::any_of(list.saved(), is_it);
  return has_state ? kHasState : info.free_memory_bytes();
}

}  // namespace

absl::StatusOr<std::shared_ptr<Servers>> Servers::Dial(std::string_view addresses,
                                                       const Credentials& credentials) {
  // gRPC's threads free their state in OpenSSL as they end, which may be while the process exits.
  // OpenSSL's own exit handler would then free it a second time.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  const std::string token(absl::StripAsciiWhitespace(credentials.token));
  if (token.size() > kMaxTokenBytes || !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return InvalidArgument(
        "the token is not one word such as berth_0a1b..., as `berth token add` "
        "printed it");
  }
  std::vector<std::shared_ptr<Connection>> connections;
  for (const std::string_view address : absl::StrSplit(addresses, ',', absl::SkipWhitespace())) {
    if (connections.size() == kMaxServers) {
      return InvalidArgument("a list may have ", kMaxServers, " servers");
    }
    BERTH_ASSIGN_OR_RETURN(connections.emplace_back(), DialOne(absl::StripAsciiWhitespace(address),
                                                               token, credentials.ca_file));
  }
  if (connections.empty()) return HostAndPort::Parse(addresses).status();
  return std::make_shared<Servers>(std::move(connections));
}

absl::StatusOr<std::shared_ptr<Connection>> Servers::Choose(const std::string& state_name) {
  const size_t count = connections_.size();
  std::vector<std::future<absl::StatusOr<int64_t>>> answers;
  answers.reserve(count);
  for (const std::shared_ptr<Connection>& connection : connections_) {
    answers.push_back(std::async(std::launch::async, Merit, std::ref(*connection), state_name,
                                 count == 1 ? kPromptly : kPatienceWithOneOfSeveral));
  }
  const size_t first = first_among_equals_;
  size_t best = 0;
  int64_t most_merit = -1;
  absl::StatusCode code = absl::StatusCode::kUnavailable;
  std::vector<std::string> complaints;
  bool is_any_silent = false;
  for (size_t step = 0; step < count; ++step) {
    const size_t index = (first + step) % count;
    const absl::StatusOr<int64_t> answer = answers[index].get();
    if (!answer.ok()) {
      complaints.push_back(Complaint(*connections_[index], answer.status()));
      is_any_silent |= !absl::IsUnauthenticated(answer.status());
      if (absl::IsUnauthenticated(answer.status())) code = absl::StatusCode::kUnauthenticated;
    } else if (*answer > most_merit) {
      most_merit = *answer;
      best = index;
    }
  }
  if (most_merit < 0) return absl::Status(code, absl::StrJoin(complaints, "\n"));
  if (!state_name.empty() && most_merit != kHasState && is_any_silent) {
    return MakeError(
        absl::StatusCode::kUnavailable, "no server that answers has the state \"", state_name,
        "\", and one that does not may have it. To start it anew, list only those that answer.\n",
        absl::StrJoin(complaints, "\n"));
  }
  first_among_equals_ = best + 1;
  return connections_[best];
}

}  // namespace berth
