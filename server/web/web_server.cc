// The one file that includes cpp-httplib.
#include "server/web/web_server.h"

#include <thread>
#include <utility>

#include "core/base/status.h"
#include "server/web/pages.h"

#define CPPHTTPLIB_OPENSSL_SUPPORT
#include "core/base/mutex.h"
#include "httplib.h"

namespace berth {
namespace {

constexpr size_t kIdleThreads = 2;
constexpr size_t kMostThreads = 64;
constexpr size_t kMostWaitingConnections = 64;
constexpr std::chrono::seconds kPatience(2);

std::unique_ptr<httplib::Server> MakeServer(const std::optional<Certificate>& certificate) {
  if (!certificate) return std::make_unique<httplib::Server>();
  httplib::SSLServer::PemMemory pem = {};
  pem.cert_pem = certificate->chain.data();
  pem.cert_pem_len = certificate->chain.size();
  pem.key_pem = certificate->key.data();
  pem.key_pem_len = certificate->key.size();
  return std::make_unique<httplib::SSLServer>(pem);
}

class HttplibServer : public WebServer {
 public:
  HttplibServer(Pages pages, const std::optional<Certificate>& certificate)
      : pages_(pages), server_(MakeServer(certificate)) {
    if (certificate) facts_.certificate_expiry = certificate->expiry;
    server_->new_task_queue = [] {
      return new httplib::ThreadPool(kIdleThreads, kMostThreads, kMostWaitingConnections);
    };
    // The default lets a second server take the same port.
    server_->set_socket_options([](int socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    });
    server_->set_payload_max_length(0);
    server_->set_read_timeout(kPatience);
    server_->set_keep_alive_timeout(kPatience.count());
    server_->set_pre_routing_handler([this](const auto& request, auto& response) {
      Answer(request, response);
      return httplib::Server::HandlerResponse::Handled;
    });
  }

  ~HttplibServer() override {
    server_->stop();
    if (listener_.joinable()) listener_.join();
  }

  bool Listen(const HostAndPort& address) {
    const std::string host = address.HostWithoutBrackets();
    port_ = address.port == 0 ? server_->bind_to_any_port(host) : address.port;
    if (address.port == 0 ? port_ < 0 : !server_->bind_to_port(host, port_)) return false;
    listener_ = std::thread([this] { server_->listen_after_bind(); });
    server_->wait_until_ready();
    return true;
  }

  int port() const override { return port_; }

  void ReplaceCertificate(const Certificate& certificate) override {
    static_cast<httplib::SSLServer&>(*server_).update_certs_pem(certificate.chain.c_str(),
                                                                certificate.key.c_str());
    const MutexLock lock(mutex_);
    facts_.certificate_expiry = certificate.expiry;
  }

  void NoteReload(bool ok) override {
    const MutexLock lock(mutex_);
    facts_.reload_ok = ok;
  }

 private:
  ProcessFacts facts() {
    const MutexLock lock(mutex_);
    return facts_;
  }

  void Answer(const httplib::Request& request, httplib::Response& response) {
    Page page = {.status = 405, .body = "the pages can only be read\n"};
    if (request.method == "GET" || request.method == "HEAD") {
      page = pages_.Answer({.path = request.path,
                            .host = request.get_header_value("Host"),
                            .authorization = request.get_header_value("Authorization"),
                            .address = absl::StrCat(request.remote_addr, ":", request.remote_port)},
                           facts());
    }
    response.status = page.status;
    if (page.status == 401) response.set_header("WWW-Authenticate", R"(Basic realm="Berth")");
    response.set_header("Cache-Control", "no-store");
    response.set_header("X-Content-Type-Options", "nosniff");
    response.set_header("X-Frame-Options", "DENY");
    response.set_content(std::move(page.body), page.content_type);
  }

  const Pages pages_;
  const std::unique_ptr<httplib::Server> server_;
  std::thread listener_;
  int port_ = 0;

  Mutex mutex_;
  ProcessFacts facts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<WebServer>> WebServer::Start(
    Backend& backend, const HostAndPort& address, const std::optional<Certificate>& certificate) {
  auto server = std::make_unique<HttplibServer>(Pages(backend, IsLoopback(address)), certificate);
  if (!server->Listen(address))
    return FailedPrecondition("cannot serve pages on ", address.ToString());
  backend.NoteListeningPort(server->port());
  return server;
}

}  // namespace berth
