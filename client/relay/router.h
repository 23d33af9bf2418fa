#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "client/servers.h"
#include "core/base/lru_cache.h"
#include "core/base/mutex.h"
#include "grpcpp/support/byte_buffer.h"

namespace berth {

// Tells which server a forwarded call is for. Thread-safe.
class Router {
 public:
  explicit Router(std::shared_ptr<Servers> servers);

  // The server that has the call's session. For a call without one: that of the client's last
  // session. Failing that, and for a new session: what Servers::Choose gives.
  absl::StatusOr<std::shared_ptr<Connection>> Route(std::string_view method,
                                                    const std::string& client,
                                                    const grpc::ByteBuffer& message);

  void NoteReply(std::string_view method, const std::string& client,
                 const grpc::ByteBuffer& message, const std::shared_ptr<Connection>& server);

 private:
  const std::shared_ptr<Servers> servers_;

  Mutex mutex_;
  LruCache<std::string, std::shared_ptr<Connection>> by_handle_ ABSL_GUARDED_BY(mutex_);
  LruCache<std::string, std::shared_ptr<Connection>> by_client_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
