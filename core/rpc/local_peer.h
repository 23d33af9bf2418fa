// What the system says of the other end of a TCP connection within this machine.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace berth {

struct LocalPeer {
  // `address` is "127.0.0.1:5000" or "[::1]:5000", or that as gRPC names a peer. Nothing unless
  // exactly one socket of this machine has it, and is connected to one of `ports`.
  static std::optional<LocalPeer> At(std::string_view address, std::span<const int> ports);

  // Of an accepted connection.
  static std::optional<LocalPeer> Of(int socket);

  bool IsHeldBy(int64_t process) const;

  uid_t user = 0;
  ino_t socket = 0;
};

// The working directory of the process that has a socket. Thread-safe.
class PeerDirectory {
 public:
  explicit PeerDirectory(std::optional<LocalPeer> peer) : peer_(peer) {}

  // As it is now. The message of an error is a clause.
  absl::StatusOr<std::string> Find();

  // REQUIRES: Find() has succeeded before.
  bool is_running() const;

 private:
  const std::optional<LocalPeer> peer_;
  std::atomic<pid_t> process_ = 0;  // Looked for once, since the connection may be made anew.
};

}  // namespace berth
