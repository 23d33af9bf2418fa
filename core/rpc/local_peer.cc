#include "core/rpc/local_peer.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"

namespace berth {
namespace {

namespace fs = std::filesystem;

// The columns of /proc/net/tcp.
constexpr size_t kOwnEnd = 1;
constexpr size_t kOtherEnd = 2;
constexpr size_t kState = 3;
constexpr size_t kUser = 7;
constexpr size_t kInode = 9;
constexpr std::string_view kEstablished = "01";

// As /proc/net/tcp6 writes it, or empty. An IPv4 address is mapped, as a socket of both families
// has it.
std::string AsInTable(std::string_view address) {
  const std::string plain = absl::StrReplaceAll(
      address, {{"ipv4:", ""}, {"ipv6:", ""}, {"%5B", ""}, {"%5D", ""}, {"[", ""}, {"]", ""}});
  const size_t colon = plain.rfind(':');
  const std::string host = plain.substr(0, colon);
  std::array<uint32_t, 4> words = {0, 0, htonl(0xffff), 0};
  int port = 0;
  if (!absl::SimpleAtoi(plain.substr(colon + 1), &port) ||
      (inet_pton(AF_INET, host.c_str(), &words[3]) != 1 &&
       inet_pton(AF_INET6, host.c_str(), words.data()) != 1)) {
    return "";
  }
  return absl::StrFormat("%08X%08X%08X%08X:%04X", words[0], words[1], words[2], words[3], port);
}

// `prefix` turns the table's addresses into those of /proc/net/tcp6.
void FindIn(const char* table, const std::string& prefix, const std::string& own,
            std::span<const int> ports, std::vector<LocalPeer>& found) {
  std::ifstream rows(table);
  for (std::string row; std::getline(rows, row);) {
    const std::vector<std::string> cells = absl::StrSplit(row, ' ', absl::SkipEmpty());
    if (cells.size() <= kInode || prefix + cells[kOwnEnd] != own) continue;
    const auto is_other_end = [&](int port) {
      return cells[kOtherEnd].ends_with(absl::StrFormat(":%04X", port));
    };
    LocalPeer peer;
    if (cells[kState] == kEstablished && std::ranges::any_of(ports, is_other_end) &&
        absl::SimpleAtoi(cells[kUser], &peer.user) &&
        absl::SimpleAtoi(cells[kInode], &peer.socket) &&
        std::ranges::count(found, peer.socket, &LocalPeer::socket) == 0) {
      found.push_back(peer);
    }
  }
}

// Empty if it cannot be read. What changes meanwhile ends it early.
std::vector<fs::path> EntriesOf(const fs::path& directory) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(directory, error); entry != fs::end(entry);
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  return entries;
}

// 0 if there is none that this user may look into. Of a process and its forks, the oldest.
bool HasSocket(const fs::path& process, ino_t socket) {
  const fs::path wanted = absl::StrCat("socket:[", socket, "]");
  for (const fs::path& descriptor : EntriesOf(process / "fd")) {
    if (std::error_code gone; fs::read_symlink(descriptor, gone) == wanted) return true;
  }
  return false;
}

pid_t ProcessWith(ino_t socket) {
  for (const fs::path& directory : EntriesOf("/proc")) {
    pid_t process = 0;
    if (!absl::SimpleAtoi(directory.filename().native(), &process)) continue;
    if (HasSocket(directory, socket)) return process;
  }
  return 0;
}

}  // namespace

std::optional<LocalPeer> LocalPeer::At(std::string_view address, std::span<const int> ports) {
  const std::string own = AsInTable(address);
  std::vector<LocalPeer> found;
  FindIn("/proc/net/tcp6", "", own, ports, found);
  FindIn("/proc/net/tcp", absl::StrFormat("%016X%08X", 0, htonl(0xffff)), own, ports, found);
  return found.size() == 1 ? std::optional(found[0]) : std::nullopt;
}

std::optional<LocalPeer> LocalPeer::Of(int socket) {
  sockaddr_in6 ours = {};  // Its port lies where that of IPv4 does.
  sockaddr_in6 theirs = {};
  socklen_t our_size = sizeof(ours);
  socklen_t their_size = sizeof(theirs);
  std::array<char, NI_MAXHOST> host = {};
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&ours), &our_size) != 0 ||
      getpeername(socket, reinterpret_cast<sockaddr*>(&theirs), &their_size) != 0 ||
      getnameinfo(reinterpret_cast<sockaddr*>(&theirs), their_size, host.data(), host.size(),
                  nullptr, 0, NI_NUMERICHOST) != 0) {
    return std::nullopt;
  }
  const int port = ntohs(ours.sin6_port);
  return At(absl::StrCat(host.data(), ":", ntohs(theirs.sin6_port)), {&port, 1});
}

bool PeerDirectory::is_running() const { return kill(process_, 0) == 0; }

bool LocalPeer::IsHeldBy(int64_t process) const {
  return HasSocket(absl::StrCat("/proc/", process), socket);
}

absl::StatusOr<std::string> PeerDirectory::Find() {
  if (!peer_) return NotFound("the client is on another machine, or behind `berth connect`");
  if (process_ == 0) process_ = ProcessWith(peer_->socket);
  const fs::path link = absl::StrCat("/proc/", process_.load(), "/cwd");
  std::error_code error;
  const fs::path directory = fs::read_symlink(link, error);
  // In another container, the same path may be another directory.
  if (!error && fs::equivalent(link, directory, error)) return directory.native();
  return NotFound("the server cannot see the client's working directory");
}

}  // namespace berth
