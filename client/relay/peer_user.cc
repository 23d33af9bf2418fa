#include "client/relay/peer_user.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"

namespace berth {
namespace {

// The columns of /proc/net/tcp.
constexpr size_t kOwnEnd = 1;
constexpr size_t kOtherEnd = 2;
constexpr size_t kState = 3;
constexpr size_t kUser = 7;
constexpr std::string_view kEstablished = "01";

// As /proc/net/tcp6 writes it. An IPv4 address is mapped, as a socket of both families has it.
std::string AsInTable(const sockaddr_storage& address) {
  std::array<uint32_t, 4> words = {0, 0, htonl(0xffff), 0};
  const auto& v6 = reinterpret_cast<const sockaddr_in6&>(address);
  if (address.ss_family == AF_INET6) {
    std::memcpy(words.data(), &v6.sin6_addr, sizeof(words));
  } else {
    words[3] = reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr;
  }
  return absl::StrFormat("%08X%08X%08X%08X:%04X", words[0], words[1], words[2], words[3],
                         ntohs(v6.sin6_port));
}

// `prefix` turns the table's addresses into those of /proc/net/tcp6.
std::optional<uid_t> FindIn(const char* table, const std::string& prefix, const std::string& own,
                            const std::string& other) {
  std::ifstream rows(table);
  for (std::string row; std::getline(rows, row);) {
    const std::vector<std::string> cells = absl::StrSplit(row, ' ', absl::SkipEmpty());
    uid_t user = 0;
    if (cells.size() > kUser && prefix + cells[kOwnEnd] == own &&
        prefix + cells[kOtherEnd] == other && cells[kState] == kEstablished &&
        absl::SimpleAtoi(cells[kUser], &user)) {
      return user;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<uid_t> UserAtOtherEnd(int socket) {
  sockaddr_storage ours = {};
  sockaddr_storage theirs = {};
  socklen_t our_size = sizeof(ours);
  socklen_t their_size = sizeof(theirs);
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&ours), &our_size) != 0 ||
      getpeername(socket, reinterpret_cast<sockaddr*>(&theirs), &their_size) != 0) {
    return std::nullopt;
  }
  const std::string mapped = absl::StrFormat("%016X%08X", 0, htonl(0xffff));
  const std::optional<uid_t> user =
      FindIn("/proc/net/tcp6", "", AsInTable(theirs), AsInTable(ours));
  return user ? user : FindIn("/proc/net/tcp", mapped, AsInTable(theirs), AsInTable(ours));
}

}  // namespace berth
