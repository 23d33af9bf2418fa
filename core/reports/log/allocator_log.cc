#include "core/reports/log/allocator_log.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "core/base/units.h"
#include "core/memory/tag.h"
#include "re2/re2.h"

namespace berth {
namespace {

// Together these keep every sum from overflowing.
constexpr int64_t kLargestChunkBytes = 1024 * kGiB;
constexpr size_t kMostChunks = 1 << 20;
constexpr size_t kMostBins = 64;

// The text need not be valid UTF-8. In a pattern, SIZE matches "256" and "147.20MiB".
class Pattern : public RE2 {
 public:
  explicit Pattern(std::string_view pattern)
      : RE2(absl::StrReplaceAll(pattern, {{"SIZE", R"((\d+(?:\.\d+)?(?:[KMGT]iB|B)?))"},
                                          {"NAME", R"(([\w./:-]+))"}}),
            RE2::Latin1) {}
};

std::optional<int64_t> SizeOf(std::string_view text) {
  const absl::StatusOr<int64_t> bytes = ParseSize(text);
  return bytes.ok() ? std::optional(*bytes) : std::nullopt;
}

// What the pattern's one group first matches.
std::string Find(std::string_view text, const Pattern& pattern) {
  std::string found;
  RE2::PartialMatch(text, pattern, &found);
  return found;
}

// One line, without timestamps, quoting or colours. A number that the text ends on may have been
// cut, so patterns ask for something to follow theirs; a final line end counts.
std::string Flatten(std::string_view text) {
  std::string flat(text);
  RE2::GlobalReplace(&flat, Pattern(R"(\x1b\[[0-9;]*m)"), "");
  RE2::GlobalReplace(&flat, Pattern(R"(20\d\d-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?:?)"), " ");
  RE2::GlobalReplace(&flat, Pattern(R"(\s[\s>]*)"), " ");
  return flat;
}

// Cuts the text where a second failure begins. Early versions open one with their first bin, later
// ones with the request.
std::vector<std::string_view> SplitFailures(std::string_view text) {
  const Pattern marker(R"((Bin \(256\)|\) ran out of memory|Chunk at|InUse at|MaxInUse|OOM when))");
  std::vector<std::string_view> parts;
  const char* start = text.data();
  bool has_body = false;
  std::string_view found;
  for (std::string_view rest = text; RE2::FindAndConsume(&rest, marker, &found);) {
    const bool opens = found.starts_with("Bin") || found.starts_with(")");
    if (opens && has_body) {
      const std::string_view before(start, found.begin() - start);
      const size_t name = found.starts_with(")") ? before.rfind('(') : std::string_view::npos;
      const char* cut = name == std::string_view::npos ? found.data() : start + name;
      parts.emplace_back(std::exchange(start, cut), cut);
    }
    has_body = !opens;
  }
  parts.emplace_back(start, text.data() + text.size());
  return parts;
}

class FailureReader {
 public:
  AllocatorLog Read(std::string_view text) const {
    AllocatorLog log;
    ReadRequest(text, log);
    ReadBins(text, log);
    ReadChunks(text, log);
    log.has_chunk_summary = absl::StrContains(text, "Summary of in-use Chunks");
    log.picture = Find(text, picture_);
    log.pool_bytes = SizeOf(Find(text, pool_));
    log.limit_bytes = SizeOf(Find(text, limit_));
    log.in_use_bytes = SizeOf(Find(text, in_use_));
    log.peak_bytes = SizeOf(Find(text, peak_));
    log.allocation_count = SizeOf(Find(text, allocations_));
    log.largest_allocation_bytes = SizeOf(Find(text, largest_));
    return log;
  }

 private:
  void ReadRequest(std::string_view text, AllocatorLog& log) const {
    std::string printed;
    std::string rounded;
    std::string harmless;
    for (std::string_view rest = text;
         RE2::FindAndConsume(&rest, request_, &printed, &rounded, &harmless);) {
      if (!harmless.empty()) continue;
      log.printed_request_bytes = SizeOf(printed);
      log.rounded_request_bytes = SizeOf(rounded);
      break;
    }
    if (!log.printed_request_bytes) log.printed_request_bytes = SizeOf(Find(text, bin_for_));
    RE2::PartialMatch(text, tensor_, &log.shape, &log.dtype);
    log.allocator = Find(text, allocator_);
    log.node = Find(text, node_);
    // A line that followed may have been run into the name.
    if (log.node.ends_with("If") && absl::StrContains(text, log.node + " the cause")) {
      log.node.resize(log.node.size() - 2);
    }
  }

  void ReadBins(std::string_view text, AllocatorLog& log) const {
    std::string min;
    std::string total;
    std::string in_use;
    std::string requested;
    while (log.bins.size() < kMostBins &&
           RE2::FindAndConsume(&text, bin_, &min, &total, &in_use, &requested)) {
      const auto bytes = [](const std::string& size) { return SizeOf(size).value_or(0); };
      log.bins.push_back({bytes(min), std::max<int64_t>(bytes(total) - bytes(in_use), 0),
                          bytes(in_use), bytes(requested)});
    }
  }

  void ReadChunks(std::string_view text, AllocatorLog& log) const {
    std::string_view state;
    std::string_view address;
    std::string_view size;
    AllocatorLog::Chunk chunk;
    while (log.chunks.size() < kMostChunks &&
           RE2::FindAndConsume(&text, chunk_, &state, &address, &size, &chunk.op)) {
      if (state.empty()) {
        log.has_region_lines = chunk.opens_region = true;
        continue;
      }
      chunk.bytes = SizeOf(size).value_or(0);
      chunk.in_use = state != "Free";
      const bool cut = text.empty() && chunk.bytes % kBufferAlignment != 0;
      if (!cut && chunk.bytes > 0 && chunk.bytes <= kLargestChunkBytes &&
          absl::SimpleHexAtoi(address, &chunk.address)) {
        log.chunks.push_back(chunk);
      }
      chunk = {};
    }
    std::ranges::stable_sort(log.chunks, {}, &AllocatorLog::Chunk::address);
    const auto repeats = std::ranges::unique(log.chunks, {}, &AllocatorLog::Chunk::address);
    log.chunks.erase(repeats.begin(), repeats.end());
  }

  const Pattern request_{R"([Rr]an out of memory trying to allocate SIZE(?: \(rounded to (\d+)\))?)"
                         R"((?:( with freed_by|\. The caller)|[ .r]))"};
  const Pattern bin_for_{"Bin for SIZE was"};
  const Pattern tensor_{R"(OOM when allocating tensor (?:with shape|of shape )(\[[\d,]*\]))"
                        R"((?: and type ([a-z]+\d*))?)"};
  const Pattern allocator_{R"((?:\(|dump for |by allocator )(\w*bfc\w*))"};
  const Pattern node_{R"((?:requested by op |\[\[(?:Node: |node |\{\{node ))NAME)"};
  const Pattern bin_{
      R"(Bin \((\d+)\): Total Chunks: \d+, Chunks in use: \d+\.? SIZE allocated for )"
      R"(chunks\. (?:\S+ client-requested for chunks\. )?SIZE in use in bin\. )"
      "SIZE client-requested"};
  // Version 1.14 prints "next" before the size.
  const Pattern chunk_{R"(Next region of|(Chunk|InUse|Free) at (?:0x)?([0-9a-fA-F]+) )"
                       R"((?:next \d+ )?of size (\d+)(?: by op NAME)?)"};
  const Pattern picture_{R"((?:^|[^*x_])([*x_]{100})(?:[^*x_]|$))"};
  const Pattern pool_{R"((?:total_region_allocated_bytes_|Total bytes in pool): (\d+) )"};
  const Pattern limit_{R"((?:Limit:|memory_limit_:) ?SIZE[^\d.])"};
  const Pattern in_use_{R"([^x]InUse: ?SIZE[^\d.])"};
  const Pattern peak_{R"(MaxInUse: ?SIZE[^\d.])"};
  const Pattern allocations_{R"(NumAllocs: ?(\d+)\D)"};
  const Pattern largest_{R"(MaxAllocSize: ?SIZE[^\d.])"};
};

int Completeness(const AllocatorLog& log) {
  return (log.printed_request_bytes || !log.shape.empty() ? 1 : 0) + (log.bins.empty() ? 0 : 1) +
         (log.chunks.empty() ? 0 : 1) + (log.in_use_bytes ? 1 : 0);
}

}  // namespace

AllocatorLog ParseAllocatorLog(std::string_view text) {
  const std::string flat = Flatten(text);
  const FailureReader reader;
  AllocatorLog best;
  int64_t failure_count = 0;
  for (const std::string_view part : SplitFailures(flat)) {
    AllocatorLog log = reader.Read(part);
    if (Completeness(log) > 0) ++failure_count;
    if (Completeness(log) > Completeness(best)) best = std::move(log);
  }
  best.failure_count = failure_count;
  best.warning_bytes = SizeOf(Find(
      flat,
      Pattern(
          R"((?:trying to allocate|Allocation of) SIZE(?: with freed_by|\. The caller| exceeds 10%))")));
  best.driver_refused = absl::StrContains(flat, "CUDA_ERROR_OUT_OF_MEMORY");
  return best;
}

}  // namespace berth
