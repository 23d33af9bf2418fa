// How `top` and `sessions` describe a session.
#pragma once

#include <cstdint>
#include <string>

#include "absl/time/time.h"
#include "core/base/units.h"
#include "proto/berth/v1/api.pb.h"

namespace berth {

inline std::string FormatSeconds(int64_t seconds) {
  return absl::FormatDuration(absl::Seconds(seconds));
}

// "running", "idle 5s", "detached 2h" or "saved in 1.00 GiB".
inline std::string DescribeActivity(const v1::SessionInfo& session) {
  if (session.running_step_count() > 0) return "running";
  if (session.saved_bytes() > 0) return "saved in " + FormatBytes(session.saved_bytes());
  return (session.detached() ? "detached " : "idle ") + FormatSeconds(session.idle_seconds());
}

}  // namespace berth
