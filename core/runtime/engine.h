#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

  // A session that has not been used for this long is closed. Zero means never.
  std::chrono::milliseconds session_idle_timeout = std::chrono::hours(72);

  // Where file ops may go. Null refuses them all.
  std::shared_ptr<const Storage> storage = nullptr;

  // Receives one line for each event: what Print ops print, warnings, expired sessions.
  std::function<void(std::string_view line)> log = nullptr;
};

// A device, its heap, and the sessions that share them. Thread-safe.
class Engine {
 public:
  static constexpr int kMaxSessions = 4096;

  static absl::StatusOr<std::unique_ptr<Engine>> Create(std::unique_ptr<Device> device,
                                                        EngineOptions options);

  // REQUIRES: no step is running, and nobody else still holds a session.
  virtual ~Engine() = default;

  // An empty session, whose graph has version 0.
  virtual absl::StatusOr<std::shared_ptr<Session>> CreateSession(const SessionOptions& options) = 0;

  // Aborted for a handle that is unknown, closed or expired; the message says which.
  virtual absl::StatusOr<std::shared_ptr<Session>> FindSession(std::string_view handle) = 0;

  virtual std::vector<std::shared_ptr<Session>> ListSessions() = 0;

  // Ends its running steps with Cancelled, and gives its memory back once they have stopped.
  virtual absl::Status CloseSession(std::string_view handle) = 0;

  virtual DeviceDescription device() const = 0;

  // For statistics and reports (core/memory/report.h).
  virtual const Heap& heap() const = 0;

  // OK until the device is lost; then the cause, for good. Only a new process helps.
  virtual absl::Status health() const = 0;
};

}  // namespace berth
