#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "core/runtime/engine.h"
#include "server/gate.h"
#include "server/log.h"

namespace berth {

// A call's hold on a session.
struct Visit {
  Gate::Pass pass;
  std::shared_ptr<Session> session;
};

// What the two services stand on: the engine, behind the gate. Thread-safe.
class Backend {
 public:
  Backend(std::unique_ptr<Engine> engine, Log log)
      : engine_(std::move(engine)), log_(std::move(log)) {}

  struct Opened {
    std::shared_ptr<Session> session;
    int64_t graph_version = 0;
  };

  // A new session with `graph` in it, or none if the graph is refused.
  absl::StatusOr<Opened> Open(const SessionOptions& options, const tensorflow::GraphDef& graph,
                              std::string_view peer);

  absl::StatusOr<Visit> Enter(std::string_view handle);

  absl::Status Close(std::string_view handle, std::string_view peer);

  Engine& engine() const { return *engine_; }
  Gate& gate() { return gate_; }

 private:
  const std::unique_ptr<Engine> engine_;
  const Log log_;
  Gate gate_;
};

}  // namespace berth
