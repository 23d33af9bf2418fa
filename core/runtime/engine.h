#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/device/device.h"
#include "core/runtime/session.h"

namespace berth {

class Heap;
class Storage;

struct EngineOptions {
  // By default: what the device has free, less headroom.
  std::optional<int64_t> memory_limit_bytes = std::nullopt;

  // Room for evicted buffers; 0 turns eviction off. By default: a quarter of the host's memory.
  std::optional<int64_t> host_memory_limit_bytes = std::nullopt;

  // The memory of a session that has not been used for this long goes to the host, as far as there
  // is room. Zero means only when others need the device's memory.
  std::chrono::milliseconds evict_idle_after = std::chrono::minutes(30);

  // For every session, beside those that it disables itself.
  PassSet disabled_passes = {};

  // Checks a program after each pass, and not only at the end, to name the one that is at fault.
  bool verifies_each_pass = false;

  // Where the file ops of the default account may go. Null refuses them all.
  std::shared_ptr<const Storage> storage = nullptr;

  // Receives one line for each event: what Print ops print, and warnings.
  std::function<void(std::string_view line)> log = nullptr;
};

// A device, its heap, and the sessions that share them. Thread-safe.
class Engine {
 public:
  // A named state without a session counts as one.
  static constexpr int kMaxSessions = 4096;
  static constexpr int kMaxSessionsOfUser = 1024;

  static absl::StatusOr<std::unique_ptr<Engine>> Create(std::unique_ptr<Device> device,
                                                        EngineOptions options);

  // REQUIRES: no step is running, and nobody else still holds a session.
  virtual ~Engine() = default;

  // `make` is a front end's. It must be quick, and not call the engine.
  using SessionFactory = absl::FunctionRef<std::shared_ptr<Session>(const Session::Seat&)>;
  virtual absl::StatusOr<std::shared_ptr<Session>> CreateSession(SessionOptions options,
                                                                 SessionFactory make) = 0;

  // For a session that has ended, the error says why. If `user` is not null, another user's session
  // gives UnknownSession(), as one does that never was.
  virtual absl::StatusOr<std::shared_ptr<Session>> FindSession(std::string_view handle,
                                                               const Account* user) = 0;
  static absl::Status UnknownSession();

  virtual std::vector<std::shared_ptr<Session>> ListSessions() = 0;

  // The sessions, oldest first, and then the named states that have none.
  virtual std::vector<SessionSummary> Summarize() const = 0;

  // Ends its running steps with Cancelled, and gives its memory back once they have stopped.
  virtual absl::Status CloseSession(std::string_view handle) = 0;

  // Closes the chosen sessions, then frees the chosen states that have no session, and gives both.
  // Later calls with their handles fail with the code of `reason`, whose message is a clause.
  virtual std::vector<SessionSummary> EndSessions(
      const std::function<bool(const SessionSummary&)>& chosen, const absl::Status& reason) = 0;

  // Has the sessions that were given no account.
  virtual const std::shared_ptr<Account>& default_account() const = 0;

  virtual DeviceDescription device() const = 0;
  virtual std::vector<Fallback> fallbacks() const = 0;

  // For statistics and reports (core/reports/report.h).
  virtual const Heap& heap() const = 0;

  // OK until the device is lost; then the cause, for good. Only a new process helps.
  virtual absl::Status health() const = 0;
};

}  // namespace berth
