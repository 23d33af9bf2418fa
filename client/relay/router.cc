#include "client/relay/router.h"

#include <utility>

namespace berth {
namespace {

constexpr int64_t kRemembered = 100'000;

bool CreatesSession(std::string_view method) { return method.ends_with("/CreateSession"); }

// Empty unless the message starts with a string of under 128 bytes as field 1.
std::string HandleIn(std::string_view message) {
  if (message.size() < 2 || message[0] != '\x0a' || (message[1] & 0x80) != 0) return "";
  return std::string(message.substr(2, message[1]));
}

}  // namespace

Router::Router(std::shared_ptr<Servers> servers)
    : servers_(std::move(servers)), by_handle_(kRemembered), by_client_(kRemembered) {}

absl::StatusOr<std::shared_ptr<Connection>> Router::Route(std::string_view method,
                                                          const std::string& client,
                                                          std::string_view message) {
  if (!CreatesSession(method)) {
    const std::lock_guard lock(mutex_);
    if (const auto* server = by_handle_.Find(HandleIn(message))) return *server;
    if (const auto* server = by_client_.Find(client)) return *server;
  }
  return servers_->ForNewSession();
}

void Router::NoteReply(std::string_view method, const std::string& client, std::string_view message,
                       const std::shared_ptr<Connection>& server) {
  if (!CreatesSession(method)) return;
  const std::lock_guard lock(mutex_);
  by_handle_.Put(HandleIn(message), server, 1);
  by_client_.Put(client, server, 1);
}

}  // namespace berth
