#pragma once

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "core/rpc/address.h"
#include "server/access/certificate.h"

namespace berth {

class Backend;

// Serves the pages over HTTP, or HTTPS if it has a certificate, until it is destroyed.
class WebServer {
 public:
  // `backend` must outlive it.
  static absl::StatusOr<std::unique_ptr<WebServer>> Start(
      Backend& backend, const HostAndPort& address, const std::optional<Certificate>& certificate);

  virtual ~WebServer() = default;

  virtual int port() const = 0;

  // REQUIRES: it was started with one.
  virtual void ReplaceCertificate(const Certificate& certificate) = 0;

  virtual void NoteReload(bool ok) = 0;
};

}  // namespace berth
