#include "server/access/certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <ctime>
#include <memory>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"

namespace berth {
namespace {

template <auto kFree, typename Object>
auto Own(Object* object) {
  return std::unique_ptr<Object, decltype(kFree)>(object, kFree);
}

auto ReaderOf(const std::string& text) {
  return Own<BIO_free>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

// Or OpenSSL would ask on the terminal.
int NoPassphrase(char*, int, int, void*) { return -1; }

}  // namespace

absl::StatusOr<Certificate> Certificate::Parse(std::string chain, std::string key) {
  const absl::Cleanup forget_errors = ERR_clear_error;
  const auto leaf =
      Own<X509_free>(PEM_read_bio_X509(ReaderOf(chain).get(), nullptr, NoPassphrase, nullptr));
  if (leaf == nullptr) {
    return InvalidArgument(
        "--tls-cert has no certificate in PEM, which starts with -----BEGIN CERTIFICATE-----");
  }
  const auto secret = Own<EVP_PKEY_free>(
      PEM_read_bio_PrivateKey(ReaderOf(key).get(), nullptr, NoPassphrase, nullptr));
  if (secret == nullptr) {
    return InvalidArgument("--tls-key has no private key in PEM, or one with a passphrase");
  }
  if (X509_check_private_key(leaf.get(), secret.get()) != 1) {
    return InvalidArgument("--tls-key is not the key of the first certificate in --tls-cert");
  }
  const auto trial = Own<SSL_CTX_free>(SSL_CTX_new(TLS_server_method()));
  if (trial == nullptr || SSL_CTX_use_certificate(trial.get(), leaf.get()) != 1) {
    const char* reason = ERR_reason_error_string(ERR_peek_last_error());
    return InvalidArgument("OpenSSL refuses --tls-cert: ", reason ? reason : "no reason given");
  }
  std::tm expiry = {};
  ASN1_TIME_to_tm(X509_get0_notAfter(leaf.get()), &expiry);
  return Certificate{std::move(chain), std::move(key),
                     std::chrono::sys_seconds(std::chrono::seconds(timegm(&expiry)))};
}

}  // namespace berth
