#include "server/access/tls_credentials.h"

#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include "grpc/credentials.h"
#include "grpcpp/security/auth_metadata_processor.h"
#include "grpcpp/security/server_credentials.h"
#include "server/access/tokens.h"

namespace berth {
namespace {

// The C++ API can only poll files for a new certificate, and cannot say that one was refused.
class CoreCredentials : public grpc::ServerCredentials {
 public:
  CoreCredentials(grpc_server_credentials* credentials, Users& users)
      : ServerCredentials(credentials) {
    grpc_server_credentials_set_auth_metadata_processor(
        credentials, {.process = CheckToken, .destroy = nullptr, .state = &users});
  }

 private:
  static void CheckToken(void* users, grpc_auth_context*, const grpc_metadata* headers,
                         size_t count, grpc_process_auth_metadata_done_cb done, void* call) {
    const auto view = [](const grpc_slice& slice) {
      return std::string_view(reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(slice)),
                              GRPC_SLICE_LENGTH(slice));
    };
    std::string token;
    bool is_health_check = false;
    for (const grpc_metadata& header : std::span(headers, count)) {
      if (view(header.key) == "authorization") token = TokenInAuthorization(view(header.value));
      is_health_check |=
          view(header.key) == ":path" && view(header.value).starts_with("/grpc.health.v1.Health/");
    }
    const absl::Status status = is_health_check
                                    ? absl::OkStatus()
                                    : static_cast<Users*>(users)->Authenticate(token).status();
    done(call, nullptr, 0, nullptr, 0, static_cast<grpc_status_code>(status.code()),
         std::string(status.message()).c_str());
  }
};

}  // namespace

// The certificate that gRPC has yet to fetch. It asks before each handshake.
struct TlsCredentials::Pending {
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* self, grpc_ssl_server_certificate_config** config) {
    Pending& pending = *static_cast<Pending*>(self);
    const std::lock_guard lock(pending.mutex);
    const std::optional<Certificate> next = std::exchange(pending.certificate, std::nullopt);
    if (!next) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair = {next->key.c_str(), next->chain.c_str()};
    *config = grpc_ssl_server_certificate_config_create(nullptr, &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  std::mutex mutex;
  std::optional<Certificate> certificate;
};

TlsCredentials::TlsCredentials(Certificate certificate, Users& users)
    : pending_(std::make_unique<Pending>()) {
  Replace(std::move(certificate));
  const grpc::internal::GrpcLibrary initialized;
  credentials_ = std::make_shared<CoreCredentials>(
      grpc_ssl_server_credentials_create_with_options(
          grpc_ssl_server_credentials_create_options_using_config_fetcher(
              GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE, Pending::Fetch, pending_.get())),
      users);
}

TlsCredentials::~TlsCredentials() = default;

void TlsCredentials::Replace(Certificate certificate) {
  const std::lock_guard lock(pending_->mutex);
  pending_->certificate = std::move(certificate);
}

}  // namespace berth
