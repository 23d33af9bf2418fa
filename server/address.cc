#include "server/address.h"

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

// The errno with which binding fails, or 0. gRPC only logs it.
int BindError(const addrinfo& address) {
  const int descriptor = socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0) return errno;
  const int on = 1;
  setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  const int error = bind(descriptor, address.ai_addr, address.ai_addrlen) == 0 ? 0 : errno;
  close(descriptor);
  return error;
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

absl::StatusOr<bool> ProbeIsLoopback(const HostAndPort& address) {
  const std::string host(absl::StripSuffix(absl::StripPrefix(address.host, "["), "]"));
  addrinfo hints = {};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(host.c_str(), absl::StrCat(address.port).c_str(), &hints, &found)) {
    return InvalidArgument("cannot listen on ", address.ToString(), ": ", gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  bool loopback = true;
  bool usable = false;
  int error = 0;
  for (const addrinfo* each = found; each != nullptr && error != EADDRINUSE; each = each->ai_next) {
    loopback &= IsLoopback(*each->ai_addr);
    error = BindError(*each);
    usable |= error == 0;
  }
  if (usable && error != EADDRINUSE) return loopback;
  return FailedPrecondition("cannot listen on ", address.ToString(), ": ",
                            std::generic_category().message(error),
                            ". Choose another address with --listen; port 0 picks a free one.");
}

}  // namespace berth
