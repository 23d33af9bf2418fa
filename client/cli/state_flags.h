#pragma once

#include <optional>
#include <string>

#include "client/cli/flags.h"
#include "server/backend.h"

namespace berth {

// The flags of `berth serve` that say what is kept beyond the device, and where.
class StateFlags {
 public:
  void Declare(Flags& flags);

  BackendOptions backend_options() const;

  // Opens the state directory of the server that listens at `port`, and logs where it is.
  absl::Status OpenDirectory(Backend& backend, int port, const Log& log) const;

 private:
  BackendOptions options_;
  std::string directory_;
  std::optional<int64_t> limit_bytes_;
  std::optional<int64_t> file_cache_bytes_;
};

}  // namespace berth
