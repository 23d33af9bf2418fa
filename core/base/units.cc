#include "core/base/units.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "core/base/status.h"

namespace berth {
namespace {

struct Unit {
  std::string_view name;
  double scale;
};

constexpr auto kSizeUnits = std::to_array<Unit>({{"", 1},
                                                 {"B", 1},
                                                 {"bytes", 1},
                                                 {"kB", 1e3},
                                                 {"MB", 1e6},
                                                 {"GB", 1e9},
                                                 {"TB", 1e12},
                                                 {"KiB", 0x1p10},
                                                 {"MiB", 0x1p20},
                                                 {"GiB", 0x1p30},
                                                 {"TiB", 0x1p40}});
constexpr auto kDurationUnits = std::to_array<Unit>(
    {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}, {"d", 86400e3}});

// A double holds every whole number up to here.
constexpr double kLargestSize = 0x1p53;
// A hundred years, which still fits in a clock's 64 bits of nanoseconds.
constexpr double kLargestMilliseconds = 100 * 365 * 86400e3;

// Removes and returns the leading run of `characters`, and the spaces after it.
template <typename Predicate>
std::string_view TakeWhile(std::string_view& text, Predicate characters) {
  const std::string_view run(text.begin(), std::ranges::find_if_not(text, characters));
  text = absl::StripLeadingAsciiWhitespace(text.substr(run.size()));
  return run;
}

// Removes a number and its unit from the front of `text` and returns their product.
std::optional<double> TakeQuantity(std::string_view& text, std::span<const Unit> units) {
  const std::string_view digits =
      TakeWhile(text, [](char c) { return absl::ascii_isdigit(c) || c == '.'; });
  const std::string_view name = TakeWhile(text, absl::ascii_isalpha);
  double number = 0;
  if (!absl::SimpleAtod(digits, &number)) return std::nullopt;
  for (const Unit& unit : units) {
    if (absl::EqualsIgnoreCase(name, unit.name)) return number * unit.scale;
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<int64_t> ParseSize(std::string_view text) {
  std::string_view rest = absl::StripAsciiWhitespace(text);
  const std::optional<double> bytes = TakeQuantity(rest, kSizeUnits);
  if (!bytes || !rest.empty()) {
    return InvalidArgument("\"", text,
                           "\" is not a size: give bytes, or a number with KiB, MiB, GiB or TiB "
                           "(powers of 1024) or with kB, MB, GB or TB (powers of 1000)");
  }
  if (*bytes > kLargestSize) return InvalidArgument("\"", text, "\" is more than 8192 TiB");
  return std::llround(*bytes);
}

absl::StatusOr<std::chrono::milliseconds> ParseDuration(std::string_view text) {
  std::string_view rest = absl::StripAsciiWhitespace(text);
  if (rest == "0") return std::chrono::milliseconds(0);
  double total = 0;
  do {
    const std::optional<double> part = TakeQuantity(rest, kDurationUnits);
    if (!part) {
      return InvalidArgument("\"", text,
                             "\" is not a duration: give a number with ms, s, m, h or d, as in "
                             "90s or 1h30m");
    }
    total += *part;
  } while (!rest.empty());
  if (total > kLargestMilliseconds) return InvalidArgument("\"", text, "\" is more than 100 years");
  // Zero often means "never", so a short time must not round to it.
  return std::chrono::milliseconds(total > 0 ? std::max(1LL, std::llround(total)) : 0);
}

std::string FormatBytes(int64_t bytes) {
  constexpr auto kNames = std::to_array<const char*>({"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"});
  if (bytes > -kKiB && bytes < kKiB) return absl::StrCat(bytes, " B");
  double value = static_cast<double>(bytes) / kKiB;
  size_t unit = 0;
  for (; std::abs(value) >= 1023.995; ++unit) value /= kKiB;
  return absl::StrFormat("%.2f %s", value, kNames[unit]);
}

std::string FormatExactBytes(int64_t bytes) {
  if (bytes < kKiB) return absl::StrCat(FormatCount(bytes), bytes == 1 ? " byte" : " bytes");
  return absl::StrCat(FormatBytes(bytes), " (", FormatCount(bytes), " bytes)");
}

std::string FormatCount(int64_t count) {
  std::string text = absl::StrCat(count);
  const size_t sign = count < 0 ? 1 : 0;
  for (size_t end = text.size(); end > sign + 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

}  // namespace berth
