// Finding figures in pasted text, and putting a verdict into words.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "proto/berth/v1/memory.pb.h"
#include "re2/re2.h"

namespace berth {

// The text need not be valid UTF-8. In a pattern, SIZE is a group that matches "256", "147.20MiB",
// "2.00 GiB" and "0 bytes", and NAME one that matches a node's name.
class LogPattern : public RE2 {
 public:
  explicit LogPattern(std::string_view pattern);
};

// One line, without timestamps, quoting or colours. A number that the text ends on may have been
// cut, so patterns ask for something to follow theirs; a final line end counts.
std::string FlattenLog(std::string_view text);

// What the pattern's one group first matches.
std::string FindInLog(std::string_view text, const LogPattern& pattern);

std::optional<int64_t> LoggedSize(std::string_view text);

inline std::optional<int64_t> FindSize(std::string_view text, std::string_view pattern) {
  return LoggedSize(FindInLog(text, LogPattern(pattern)));
}

inline bool LogHas(std::string_view text, std::string_view pattern) {
  return RE2::PartialMatch(text, LogPattern(pattern));
}

// No card has more.
inline constexpr int64_t kLargestCardBytes = int64_t{288} << 30;

inline constexpr char kLookForOtherProcess[] =
    "See with nvidia-smi whether another process holds the GPU.";
inline constexpr char kMakeItSmaller[] = "Use a smaller batch or model.";
inline constexpr char kLookForWrongShape[] =
    "A tensor of this size is usually a mistake: look for a broadcast, a dense layer after a large "
    "image, or a whole dataset in one batch.";

v1::MemoryVerdict MakeVerdict(v1::MemoryVerdict::Cause cause, const std::string& summary,
                              std::initializer_list<std::string_view> suggestions = {});

// `cause` is a sentence, in which "it" is the host's memory.
v1::MemoryVerdict HostVerdict(std::string_view cause);

// Its size, and its tensor and node if they are known.
std::string DescribeRequest(const v1::MemoryRequest& request);

}  // namespace berth
