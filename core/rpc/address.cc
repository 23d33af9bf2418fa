#include "core/rpc/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace berth {
namespace {

bool IsLoopback(const sockaddr& address) {
  if (address.sa_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
  }
  const in_addr_t number = ntohl(reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr);
  return number >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

absl::StatusOr<Addresses> Resolve(const HostAndPort& address) {
  addrinfo hints = {};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int error = getaddrinfo(address.HostWithoutBrackets().c_str(),
                                absl::StrCat(address.port).c_str(), &hints, &found);
  if (error == 0) return Addresses(found, freeaddrinfo);
  return InvalidArgument("cannot listen on ", address.ToString(), ": ", gai_strerror(error));
}

// A bound socket, or the negated errno.
int Bind(const addrinfo& address) {
  const int descriptor = socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0) return -errno;
  const int on = 1;
  setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  if (bind(descriptor, address.ai_addr, address.ai_addrlen) == 0) return descriptor;
  const int error = errno;
  close(descriptor);
  return -error;
}

absl::Status CannotListen(const HostAndPort& address, int error) {
  return FailedPrecondition("cannot listen on ", address.ToString(), ": ",
                            std::generic_category().message(error),
                            ". Choose another address; port 0 picks a free one.");
}

}  // namespace

absl::StatusOr<HostAndPort> HostAndPort::Parse(std::string_view text) {
  const std::string_view bare = absl::StripSuffix(absl::StripPrefix(text, "grpc://"), "/");
  const size_t colon = bare.rfind(':');
  HostAndPort address = {.host = std::string(bare.substr(0, colon))};
  if (colon == std::string_view::npos || colon == 0 ||
      !absl::SimpleAtoi(bare.substr(colon + 1), &address.port) || address.port < 0 ||
      address.port > UINT16_MAX ||
      (address.host.find(':') != std::string::npos && !address.host.ends_with(']'))) {
    return InvalidArgument("\"", text, "\" is not HOST:PORT, such as 127.0.0.1:2222 or [::1]:2222");
  }
  return address;
}

std::string HostAndPort::ToString() const { return absl::StrCat(host, ":", port); }

std::string HostAndPort::HostWithoutBrackets() const {
  return std::string(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
}

absl::Status CheckCanListen(const HostAndPort& address) {
  BERTH_ASSIGN_OR_RETURN(const Addresses found, Resolve(address));
  bool usable = false;
  int bound = 0;
  for (const addrinfo* each = found.get(); each != nullptr; each = each->ai_next) {
    bound = Bind(*each);
    if (bound == -EADDRINUSE) return CannotListen(address, EADDRINUSE);
    if (bound >= 0) close(bound);
    usable |= bound >= 0;
  }
  return usable ? absl::OkStatus() : CannotListen(address, -bound);
}

bool IsLoopback(const HostAndPort& address) {
  const absl::StatusOr<Addresses> found = Resolve(address);
  if (!found.ok()) return false;
  for (const addrinfo* each = found->get(); each != nullptr; each = each->ai_next) {
    if (!IsLoopback(*each->ai_addr)) return false;
  }
  return true;
}

absl::StatusOr<ListeningSocket> ListenOn(const HostAndPort& address) {
  BERTH_ASSIGN_OR_RETURN(const Addresses found, Resolve(address));
  int bound = -EADDRNOTAVAIL;
  for (const addrinfo* each = found.get(); each != nullptr && bound < 0; each = each->ai_next) {
    bound = Bind(*each);
  }
  if (bound < 0) return CannotListen(address, -bound);
  sockaddr_in6 own = {};  // The port is at the same place in an IPv4 address.
  socklen_t size = sizeof(own);
  if (listen(bound, SOMAXCONN) == 0 &&
      getsockname(bound, reinterpret_cast<sockaddr*>(&own), &size) == 0) {
    return ListeningSocket{bound, ntohs(own.sin6_port)};
  }
  const int error = errno;
  close(bound);
  return CannotListen(address, error);
}

}  // namespace berth
