#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "client/servers.h"
#include "core/base/lru_cache.h"
#include "core/base/mutex.h"
#include "grpcpp/support/byte_buffer.h"

namespace berth {

bool CreatesSession(std::string_view method);

// In both services a session's handle is field 1, which comes first. Empty unless the message
// starts with a string of under 128 bytes as that field.
std::string HandleIn(const grpc::ByteBuffer& message);

// Tells which server a forwarded call is for. Thread-safe.
class Router {
 public:
  explicit Router(std::shared_ptr<Servers> servers);

  // The server that has the call's session. For a call without one: that of the client's last
  // session. Failing that, and for a new session: what Servers::Choose gives.
  absl::StatusOr<std::shared_ptr<Connection>> Route(std::string_view method,
                                                    const std::string& client,
                                                    const grpc::ByteBuffer& message);

  // The server at a place in the list, which is a number.
  absl::StatusOr<std::shared_ptr<Connection>> ServerAt(std::string_view place) const;

  size_t server_count() const { return servers_->connections().size(); }

  // Of several servers, waits for one that is away, but only until it has been so for kPatience:
  // calls then fail, so that a MonitoredSession moves to another.
  static constexpr std::chrono::seconds kPatience{30};
  void AwaitReturn(const Connection& server, std::chrono::system_clock::time_point deadline);

  void NoteReply(std::string_view method, const std::string& client,
                 const grpc::ByteBuffer& message, const std::shared_ptr<Connection>& server);

 private:
  const std::shared_ptr<Servers> servers_;

  Mutex mutex_;
  std::map<const Connection*, std::chrono::system_clock::time_point> away_since_
      ABSL_GUARDED_BY(mutex_);
  LruCache<std::string, std::shared_ptr<Connection>> by_handle_ ABSL_GUARDED_BY(mutex_);
  LruCache<std::string, std::shared_ptr<Connection>> by_client_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
