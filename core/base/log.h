#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

namespace berth {

// Receives events, from any thread.
using Log = std::function<void(std::string_view event)>;

// One line, whatever `event` holds: the time in UTC and the text, plain or as JSON.
std::string FormatLogLine(std::chrono::system_clock::time_point time, std::string_view event,
                          bool json);

// Libraries' warnings go there too. REQUIRES: a process calls it once.
// If nobody reads the standard error, up to 4 MiB wait, and later events are counted and dropped.
Log StandardErrorLog(bool json);

}  // namespace berth
