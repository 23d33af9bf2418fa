#pragma once

#include <memory>

#include "server/access/certificate.h"
#include "server/access/users.h"

namespace grpc {
class ServerCredentials;
}

namespace berth {

// What guards a TLS port: a certificate that can be replaced, and a look at each call's token
// before any of its messages is read. It must outlive the port. Thread-safe.
class TlsCredentials {
 public:
  TlsCredentials(Certificate certificate, Users& users);
  ~TlsCredentials();

  const std::shared_ptr<grpc::ServerCredentials>& get() const { return credentials_; }

  // For the connections that come from now on.
  void Replace(Certificate certificate);

 private:
  struct Pending;

  std::unique_ptr<Pending> pending_;
  std::shared_ptr<grpc::ServerCredentials> credentials_;
};

}  // namespace berth
