#include "core/reports/log/allocator_log.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "core/base/units.h"
#include "core/memory/tag.h"
#include "core/reports/log/log_text.h"

namespace berth {
namespace {

// Together these keep every sum from overflowing.
constexpr int64_t kLargestChunkBytes = 1024 * kGiB;
constexpr size_t kMostChunks = 1 << 20;
constexpr size_t kMostBins = 64;

// Cuts the text where a second failure begins. Early versions open one with their first bin, later
// ones with the request.
std::vector<std::string_view> SplitFailures(std::string_view text) {
  const LogPattern marker(
      R"((Bin \(256\)|\) ran out of memory|Chunk at|InUse at|MaxInUse|OOM when))");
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
    log.picture = FindInLog(text, picture_);
    log.pool_bytes = LoggedSize(FindInLog(text, pool_));
    log.limit_bytes = LoggedSize(FindInLog(text, limit_));
    log.in_use_bytes = LoggedSize(FindInLog(text, in_use_));
    log.peak_bytes = LoggedSize(FindInLog(text, peak_));
    log.allocation_count = LoggedSize(FindInLog(text, allocations_));
    log.largest_allocation_bytes = LoggedSize(FindInLog(text, largest_));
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
      log.printed_request_bytes = LoggedSize(printed);
      log.rounded_request_bytes = LoggedSize(rounded);
      break;
    }
    if (!log.printed_request_bytes)
      log.printed_request_bytes = LoggedSize(FindInLog(text, bin_for_));
    RE2::PartialMatch(text, tensor_, &log.shape, &log.dtype);
    log.allocator = FindInLog(text, allocator_);
    log.is_on_host = RE2::PartialMatch(text, host_);
    log.node = FindInLog(text, node_);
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
      const auto bytes = [](const std::string& size) { return LoggedSize(size).value_or(0); };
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
      chunk.bytes = LoggedSize(size).value_or(0);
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

  const LogPattern request_{
      R"([Rr]an out of memory trying to allocate SIZE(?: \(rounded to (\d+)\))?)"
      R"((?:( with freed_by|\. The caller)|[ .r]))"};
  const LogPattern bin_for_{"Bin for SIZE was"};
  const LogPattern tensor_{R"(OOM when allocating tensor (?:with shape ?|of shape )(\[[\d, ]*\]))"
                           R"((?: and type ([a-z]+\d*))?)"};
  const LogPattern allocator_{R"((?:\(|dump for |by allocator )(\w*bfc\w*))"};
  const LogPattern host_{
      R"((?:Allocator \(|dump for |by allocator )(?:cpu|mklcpu|(?:cuda|gpu)_host_bfc)\b)"};
  const LogPattern node_{R"((?:requested by op |\[\[(?:Node: |node |\{\{node ))NAME)"};
  const LogPattern bin_{
      R"(Bin \((\d+)\): Total Chunks: \d+, Chunks in use: \d+\.? SIZE allocated for )"
      R"(chunks\. (?:\S+ client-requested for chunks\. )?SIZE in use in bin\. )"
      "SIZE client-requested"};
  // Version 1.14 prints "next" before the size.
  const LogPattern chunk_{R"(Next region of|(Chunk|InUse|Free) at (?:0x)?([0-9a-fA-F]+) )"
                          R"((?:next \d+ )?of size (\d+)(?: by op NAME)?)"};
  const LogPattern picture_{R"((?:^|[^*x_])([*x_]{100})(?:[^*x_]|$))"};
  const LogPattern pool_{R"((?:total_region_allocated_bytes_|Total bytes in pool): (\d+) )"};
  const LogPattern limit_{R"((?:Limit:|memory_limit_:) ?SIZE[^\d.])"};
  const LogPattern in_use_{R"([^x]InUse: ?SIZE[^\d.])"};
  const LogPattern peak_{R"(MaxInUse: ?SIZE[^\d.])"};
  const LogPattern allocations_{R"(NumAllocs: ?(\d+)\D)"};
  const LogPattern largest_{R"(MaxAllocSize: ?SIZE[^\d.])"};
};

int Completeness(const AllocatorLog& log) {
  return (log.printed_request_bytes || !log.shape.empty() ? 1 : 0) + (log.bins.empty() ? 0 : 1) +
         (log.chunks.empty() ? 0 : 1) + (log.in_use_bytes ? 1 : 0);
}

}  // namespace

AllocatorLog ParseAllocatorLog(std::string_view flat) {
  const FailureReader reader;
  AllocatorLog best;
  int64_t failure_count = 0;
  for (const std::string_view part : SplitFailures(flat)) {
    AllocatorLog log = reader.Read(part);
    if (Completeness(log) > 0) ++failure_count;
    if (Completeness(log) > Completeness(best)) best = std::move(log);
  }
  best.failure_count = failure_count;
  best.warning_bytes = LoggedSize(FindInLog(
      flat,
      LogPattern(
          R"((?:trying to allocate|Allocation of) SIZE(?: with freed_by|\. The caller| exceeds 10%))")));
  best.driver_refused = absl::StrContains(flat, "CUDA_ERROR_OUT_OF_MEMORY");
  best.collected_garbage = absl::StrContains(flat, "Garbage collection: deallocate free memory");
  best.card_bytes = FindSize(flat, "(?:totalMemory|Total memory|deviceMemorySize): SIZE");
  best.card_free_bytes = FindSize(flat, "(?:freeMemory|Free memory): SIZE");
  if (const auto megabytes = FindSize(flat, R"(GPU:\d+ with (\d{1,7}) MB memory)")) {
    best.granted_bytes = *megabytes * kMiB;
  }
  return best;
}

}  // namespace berth
