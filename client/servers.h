#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "client/connection.h"
#include "client/credentials.h"

namespace berth {

// The servers that a client may open sessions on. Thread-safe.
class Servers {
 public:
  static constexpr size_t kMaxServers = 256;

  // `addresses` is one or more of "HOST:PORT", "grpc://HOST:PORT" and "grpcs://HOST:PORT", with
  // commas between them. This asks none of them anything.
  static absl::StatusOr<std::shared_ptr<Servers>> Dial(std::string_view addresses,
                                                       const Credentials& credentials);

  explicit Servers(std::vector<std::shared_ptr<Connection>> connections)
      : connections_(std::move(connections)) {}

  const std::vector<std::shared_ptr<Connection>>& connections() const { return connections_; }

  // Asks all, and gives the healthy one that has the caller's named state or, failing that, the
  // most room. Those that tie take turns. A new state needs an answer from all. The error says what
  // was wrong with each.
  absl::StatusOr<std::shared_ptr<Connection>> Choose(const std::string& state_name = "");

  // The same, but a lone server is not asked.
  absl::StatusOr<std::shared_ptr<Connection>> ForNewSession(const std::string& state_name) {
    return connections_.size() == 1 ? connections_.front() : Choose(state_name);
  }

 private:
  const std::vector<std::shared_ptr<Connection>> connections_;
  std::atomic<size_t> first_among_equals_ = 0;
};

}  // namespace berth
