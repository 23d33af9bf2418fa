#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "client/connection.h"
#include "core/base/log.h"
#include "core/base/mutex.h"
#include "core/rpc/local_peer.h"

namespace berth {

// One program's files, served to one server for as long as this lives and the program does. It
// opens its call again whenever that breaks.
class Offer;

// The files that `berth connect` offers for the programs that have sessions. Thread-safe.
class Offers {
 public:
  struct Options {
    std::vector<std::string> shared;
    bool offers_nothing = false;
    int port = 0;  // At which the programs connect.
    Log log;
  };

  explicit Offers(Options options);

  // For a session that `client`, by gRPC's name for it, is about to open on `server`.
  std::shared_ptr<Offer> For(const std::string& client, const std::shared_ptr<Connection>& server);

  static const std::string& LinkOf(const Offer& offer);

  // Keeps the offer until the session is closed, or the program has ended.
  void Opened(const std::string& handle, std::shared_ptr<Offer> offer);
  void Closed(const std::string& handle);

 private:
  void Announce(const std::string& directory) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ForgetEndedPrograms();

  const Options options_;

  Mutex mutex_;
  // By the program's socket.
  std::map<std::pair<ino_t, const Connection*>, std::weak_ptr<Offer>> offers_
      ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<Offer>> by_handle_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> announced_ ABSL_GUARDED_BY(mutex_);

  std::jthread sweeper_;
};

}  // namespace berth
