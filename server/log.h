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

Log StandardErrorLog(bool json);

}  // namespace berth
