#include "client/cli/state_flags.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "client/files/file.h"
#include "core/base/host_limits.h"
#include "core/base/status.h"
#include "core/base/units.h"

namespace berth {
namespace {

constexpr int64_t kDefaultStateLimit = 128 * kGiB;

// Servers of one account may share a home directory, on one machine or on several. Empty if there
// is no such directory.
std::string DefaultStateDirectory(int port) {
  std::string base(absl::NullSafeStringView(std::getenv("XDG_STATE_HOME")));
  const std::string_view home = absl::NullSafeStringView(std::getenv("HOME"));
  if (base.empty() && home.empty()) return "";
  if (base.empty()) base = absl::StrCat(home, "/.local/state");
  std::array<char, HOST_NAME_MAX + 1> host = {};
  gethostname(host.data(), host.size() - 1);
  return absl::StrCat(base, "/berth/", host.data(), "-", port);
}

}  // namespace

void StateFlags::Declare(Flags& flags) {
  flags.AddDuration("--session-idle-timeout", options_.session_idle_timeout,
                    "Move sessions unused for this long to the state directory (default: 72h; 0 "
                    "is never)");
  flags.Add("--state-dir", "DIR", directory_,
            "Where sessions wait out a restart (default: ~/.local/state/berth/HOST-PORT)");
  flags.AddSize("--state-limit", limit_bytes_,
                "What each user may have there (default: 128GiB; with 0, sessions end instead)");
  flags.AddSize("--file-cache", file_cache_bytes_,
                "Host memory for clients' files (default: an eighth of the host's)");
}

BackendOptions StateFlags::backend_options() const {
  BackendOptions options = options_;
  options.file_cache_bytes = file_cache_bytes_.value_or(HostMemoryBytes() / 8);
  return options;
}

absl::Status StateFlags::OpenDirectory(Backend& backend, int port, const Log& log) const {
  const std::string path = directory_.empty() ? DefaultStateDirectory(port) : directory_;
  const int64_t limit = limit_bytes_.value_or(kDefaultStateLimit);
  if (!path.empty()) {
    BERTH_RETURN_IF_ERROR(
        backend.keeper().directory().Open({AbsolutePath(path), limit, !directory_.empty()}));
  }
  log(backend.keeper().directory().is_open()
          ? absl::StrCat("sessions are saved in ", path, ", up to ", FormatBytes(limit), " a user")
          : "sessions are not saved: that takes a --state-dir, and a --state-limit above 0");
  return absl::OkStatus();
}

}  // namespace berth
