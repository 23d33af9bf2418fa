#include "server/log.h"

#include <cstdio>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "core/base/utf8.h"

namespace berth {

std::string FormatLogLine(std::chrono::system_clock::time_point time, std::string_view event,
                          bool json) {
  const std::string stamp =
      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromChrono(time), absl::UTCTimeZone());
  if (json) return absl::StrCat(R"({"time":")", stamp, R"(","event":)", JsonString(event), "}\n");
  const std::string escaped = absl::Utf8SafeCHexEscape(ToValidUtf8(event));
  return absl::StrCat(stamp, " ", absl::StrReplaceAll(escaped, {{"\\\"", "\""}, {"\\'", "'"}}),
                      "\n");
}

Log StandardErrorLog(bool json) {
  return [json](std::string_view event) {
    std::fputs(FormatLogLine(std::chrono::system_clock::now(), event, json).c_str(), stderr);
  };
}

}  // namespace berth
