#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/flags.h"
#include "core/runtime/engine.h"

namespace berth {

// What `serve`, and the commands that embed a server, are told of their engine.
struct EngineFlags {
  std::string device = "auto";
  bool allow_tf32 = false;
  EngineOptions options;

  void DeclareDevice(Flags& flags);
  void DeclareLimits(Flags& flags);

  // REQUIRES: options.log is set.
  absl::StatusOr<std::unique_ptr<Engine>> CreateEngine() const;
};

}  // namespace berth
