#include "client/relay/router.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "core/rpc/tf_options.h"

namespace berth {
namespace {

constexpr int64_t kRemembered = 100'000;

// An empty one if it is malformed, which the server will say.
template <typename Request>
Request Parse(grpc::ByteBuffer message) {
  Request request;
  return grpc::SerializationTraits<Request>::Deserialize(&message, &request).ok() ? request
                                                                                  : Request();
}

std::string StateNameIn(std::string_view method, const grpc::ByteBuffer& request) {
  if (!method.starts_with("/tensorflow."))
    return Parse<v1::CreateSessionRequest>(request).state_name();
  const auto options = SessionOptionsFrom(Parse<tensorflow::CreateSessionRequest>(request));
  return options.ok() ? options->session.state_name : "";
}

}  // namespace

bool CreatesSession(std::string_view method) { return method.ends_with("/CreateSession"); }

std::string HandleIn(const grpc::ByteBuffer& message) {
  constexpr size_t kBytesLookedAt = 130;
  std::string start;
  std::vector<grpc::Slice> slices;
  if (!message.Valid() || !message.Dump(&slices).ok()) return "";
  for (const grpc::Slice& slice : slices) {
    const size_t wanted = std::min(slice.size(), kBytesLookedAt - start.size());
    start.append(reinterpret_cast<const char*>(slice.begin()), wanted);
  }
  if (start.size() < 2 || start[0] != '\x0a' || (start[1] & 0x80) != 0) return "";
  return start.substr(2, start[1]);
}

Router::Router(std::shared_ptr<Servers> servers)
    : servers_(std::move(servers)), by_handle_(kRemembered), by_client_(kRemembered) {}

absl::StatusOr<std::shared_ptr<Connection>> Router::Route(std::string_view method,
                                                          const std::string& client,
                                                          const grpc::ByteBuffer& message) {
  if (servers_->connections().size() == 1) return servers_->connections().front();
  if (CreatesSession(method)) return servers_->Choose(StateNameIn(method, message));
  {
    const MutexLock lock(mutex_);
    if (const auto* server = by_handle_.Find(HandleIn(message))) return *server;
    if (const auto* server = by_client_.Find(client)) return *server;
  }
  return servers_->Choose();
}

absl::StatusOr<std::shared_ptr<Connection>> Router::ServerAt(std::string_view place) const {
  size_t index = 0;
  if (!absl::SimpleAtoi(place, &index)) return absl::InvalidArgumentError("no such server");
  if (index >= servers_->connections().size()) return absl::OutOfRangeError("no such server");
  return servers_->connections()[index];
}

void Router::AwaitReturn(const Connection& server, std::chrono::system_clock::time_point deadline) {
  MutexLock lock(mutex_);
  const auto since =
      away_since_.try_emplace(&server, std::chrono::system_clock::now()).first->second;
  lock.Unlock();
  const bool is_there = server.channel()->WaitForConnected(std::min(deadline, since + kPatience));
  lock.Relock();
  if (is_there) away_since_.erase(&server);
}

void Router::NoteReply(std::string_view method, const std::string& client,
                       const grpc::ByteBuffer& message, const std::shared_ptr<Connection>& server) {
  if (!CreatesSession(method)) return;
  const MutexLock lock(mutex_);
  by_handle_.Put(HandleIn(message), server, 1);
  by_client_.Put(client, server, 1);
}

}  // namespace berth
