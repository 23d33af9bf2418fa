#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace berth {

inline constexpr int64_t kKiB = int64_t{1} << 10;
inline constexpr int64_t kMiB = int64_t{1} << 20;
inline constexpr int64_t kGiB = int64_t{1} << 30;

// Reads "4096", "6GiB", "1.5 GB" and the like, in any case. KiB to TiB count in 1024s and kB to TB
// in 1000s. A bare "6G" could be either and is refused.
absl::StatusOr<int64_t> ParseSize(std::string_view text);

// Reads "250ms", "90s", "1.5h", "1h30m" or "2d". Only "0" needs no unit.
absl::StatusOr<std::chrono::milliseconds> ParseDuration(std::string_view text);

// "512 B" or "775.72 MiB". Always binary units.
std::string FormatBytes(int64_t bytes);

// "512 bytes" or "775.72 MiB (813,400,064 bytes)".
std::string FormatExactBytes(int64_t bytes);

// "813,400,064".
std::string FormatCount(int64_t count);

}  // namespace berth
