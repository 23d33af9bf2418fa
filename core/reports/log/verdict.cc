#include "core/reports/log/verdict.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/units.h"
#include "core/memory/compaction.h"
#include "core/reports/log/log_text.h"

namespace berth {
namespace {

using Verdict = v1::MemoryVerdict;

constexpr int64_t kSmallestCardLimit = 256 * kMiB;

// What Berth's heap, which is one region up to the limit, would move.
std::optional<Compaction> Compact(const HeapMap& map, const v1::MemoryReport& report) {
  std::vector<Extent> extents;
  const auto append = [&](int64_t bytes, Extent::State state) {
    if (extents.empty() || state != Extent::kHole || extents.back().state != Extent::kHole) {
      extents.push_back({0, state});
    }
    extents.back().bytes += bytes;
  };
  for (const v1::MemoryChunk& chunk : map.chunks) {
    append(chunk.bytes(), chunk.in_use() ? Extent::kMovable : Extent::kHole);
  }
  const int64_t untaken = report.limit_bytes() - map.in_use_bytes - map.hole_bytes;
  if (untaken > 0) append(untaken, Extent::kHole);
  return PlanCompaction(extents, report.refused().bytes());
}

Verdict Fragmentation(const HeapMap& map, const v1::MemoryReport& report) {
  Verdict verdict = MakeVerdict(
      Verdict::CAUSE_FRAGMENTATION,
      absl::StrCat("Fragmentation. TensorFlow refused ", DescribeRequest(report.refused()),
                   " while ", FormatExactBytes(report.free_bytes()),
                   " were free, but not in one piece."));
  const std::optional<Compaction> plan = map.complete ? Compact(map, report) : std::nullopt;
  if (!plan) {
    verdict.add_suggestions("Berth would serve this request by moving buffers together.");
    return verdict;
  }
  const int64_t holes = std::ranges::count(map.chunks, false, &v1::MemoryChunk::in_use);
  verdict.add_details(absl::StrCat("Holes: ", holes, ". The largest has ",
                                   FormatExactBytes(report.largest_hole_bytes()), "."));
  verdict.set_bytes_to_move(plan->moved_bytes);
  verdict.add_suggestions(
      absl::StrCat("TensorFlow cannot move a chunk. Berth would serve this request by moving ",
                   FormatExactBytes(plan->moved_bytes), "."));
  return verdict;
}

Verdict Padding(const v1::MemoryReport& report) {
  Verdict verdict = MakeVerdict(
      Verdict::CAUSE_PADDING,
      absl::StrCat("Padding. TensorFlow refused ", DescribeRequest(report.refused()), " with ",
                   FormatExactBytes(report.free_bytes()),
                   " free. It would have fitted if no chunk had been larger than was asked for."));
  verdict.set_shortfall_bytes(report.refused().bytes() - report.free_bytes());
  verdict.add_suggestions("Berth always splits a chunk, so this request would fit there.");
  return verdict;
}

Verdict TooLarge(const AllocatorLog& log, const v1::MemoryReport& report) {
  const int64_t shortfall = report.refused().bytes() - report.free_bytes();
  Verdict verdict = MakeVerdict(
      Verdict::CAUSE_TOO_LARGE,
      absl::StrCat("Truly too large. TensorFlow refused ", DescribeRequest(report.refused()),
                   " with only ", FormatExactBytes(report.free_bytes()), " free of a limit of ",
                   FormatExactBytes(report.limit_bytes()), ": ", FormatBytes(shortfall),
                   " short."));
  verdict.set_shortfall_bytes(shortfall);
  if (report.limit_bytes() < kGiB && absl::StartsWith(log.allocator, "GPU")) {
    verdict.add_suggestions(absl::StrCat("That limit is small for a GPU. ", kLookForOtherProcess));
  }
  verdict.add_suggestions(
      absl::StrCat(kMakeItSmaller, report.refused().bytes() > report.limit_bytes()
                                       ? " This tensor alone is larger than the limit."
                                       : " TensorFlow does not spill to host memory; Berth does."));
  return verdict;
}

Verdict DeviceFull(const std::string& what) {
  Verdict verdict = MakeVerdict(Verdict::CAUSE_DEVICE_FULL, "The device was full. " + what);
  verdict.add_suggestions(kLookForOtherProcess);
  return verdict;
}

Verdict Undecided(const v1::MemoryReport& report) {
  const bool known = report.refused().bytes() > 0;
  return MakeVerdict(
      Verdict::CAUSE_UNSPECIFIED,
      known
          ? absl::StrCat("TensorFlow refused ", DescribeRequest(report.refused()),
                         ", but too much of the log is missing to tell why.")
          : "TensorFlow ran out of memory, but the lines that give the request's size are missing.",
      {known ? "The lines \"Limit:\" and \"InUse:\" would decide it, and those from \"Bin (256)\" "
               "on say more. They are in the standard error, or in the terminal of a notebook."
             : "The line \"ran out of memory trying to allocate\" or \"OOM when allocating "
               "tensor\" would decide it."});
}

// The statistics alone decide if next to nothing was free.
Verdict WithoutRequest(const v1::MemoryReport& report) {
  if (report.limit_bytes() == 0 || report.free_bytes() > report.limit_bytes() / 20)
    return Undecided(report);
  return MakeVerdict(Verdict::CAUSE_TOO_LARGE,
                     absl::StrCat("Truly too large. The program had filled its limit of ",
                                  FormatExactBytes(report.limit_bytes()), ", and only ",
                                  FormatExactBytes(report.free_bytes()), " were free."),
                     {kMakeItSmaller});
}

// If the program got only a part of the card, and all of it would have done.
std::optional<Verdict> ShortOfTheCard(const AllocatorLog& log, const v1::MemoryReport& report) {
  const int64_t limit =
      report.limit_bytes() > 0 ? report.limit_bytes() : log.granted_bytes.value_or(0);
  const int64_t needed = report.in_use_bytes() + report.refused().bytes();
  if (!log.card_bytes) {
    const bool is_tiny = limit > 0 && limit < kSmallestCardLimit && needed < kGiB;
    if (!is_tiny || !absl::StartsWith(log.allocator, "GPU")) return std::nullopt;
    return DeviceFull(absl::StrCat(
        "TensorFlow got only ", FormatBytes(limit),
        " of it, so another process probably holds the rest, unless the program set that limit."));
  }
  const int64_t had = log.card_free_bytes.value_or(limit);
  if (had == 0 || had > *log.card_bytes / 2 || needed > *log.card_bytes) return std::nullopt;
  return DeviceFull(
      absl::StrCat("When the program started, it found only ", FormatBytes(had), " of the card's ",
                   FormatBytes(*log.card_bytes), ": another process held the rest",
                   log.card_free_bytes ? "." : ", unless the program set that limit."));
}

Verdict WithoutFailure(const AllocatorLog& log) {
  if (!log.warning_bytes && !log.collected_garbage) {
    return DeviceFull("The CUDA driver had no memory to give TensorFlow.");
  }
  return MakeVerdict(Verdict::CAUSE_ONLY_A_WARNING,
                     absl::StrCat("Only a warning. TensorFlow ",
                                  log.warning_bytes ? "remarked on a request for " +
                                                          FormatBytes(*log.warning_bytes)
                                                    : "gave free regions back to make a larger one",
                                  " and carried on, perhaps more slowly. Nothing here failed."));
}

Verdict Cause(const AllocatorLog& log, const HeapMap& map, const v1::MemoryReport& report) {
  const int64_t request = report.refused().bytes();
  if (log.failure_count == 0) return WithoutFailure(log);
  if (log.is_on_host) {
    return HostVerdict(request == 0 ? "TensorFlow could not allocate more of it."
                                    : absl::StrCat("TensorFlow could not allocate ",
                                                   DescribeRequest(report.refused()), " of it."));
  }
  if (std::optional<Verdict> verdict = ShortOfTheCard(log, report)) return *std::move(verdict);
  if (request == 0) return WithoutRequest(report);
  if (report.limit_bytes() == 0) {
    const std::optional<int64_t> card = log.granted_bytes ? log.granted_bytes : log.card_bytes;
    if (request > card.value_or(kLargestCardBytes)) {
      return MakeVerdict(
          Verdict::CAUSE_TOO_LARGE,
          absl::StrCat("One tensor is too large for ",
                       card ? "the card's " + FormatBytes(*card) : "any card",
                       ". TensorFlow refused ", DescribeRequest(report.refused()), "."),
          {kLookForWrongShape});
    }
    const int64_t rounding = report.free_bytes() / 1000;  // The bins gave it to two decimals.
    return request <= report.free_bytes() + rounding ? Fragmentation(map, report)
                                                     : Undecided(report);
  }
  if (report.mapped_bytes() > 0 && request <= report.limit_bytes() - report.mapped_bytes()) {
    return DeviceFull(absl::StrCat("TensorFlow refused ", DescribeRequest(report.refused()),
                                   " although its limit had room: it got no more than ",
                                   FormatBytes(report.mapped_bytes()), " from the device."));
  }
  if (request <= report.free_bytes()) return Fragmentation(map, report);
  if (request <= report.free_bytes() + report.padding_bytes()) return Padding(report);
  return TooLarge(log, report);
}

}  // namespace

Verdict JudgeLog(const AllocatorLog& log, const HeapMap& map, const v1::MemoryReport& report) {
  Verdict verdict = Cause(log, map, report);
  if (report.padding_bytes() >= kMiB) {
    verdict.add_details(
        absl::StrCat("About ", FormatBytes(report.padding_bytes()),
                     " of what is in use is padding in chunks that were not split."));
  }
  if (!map.complete && !map.chunks.empty()) {
    verdict.add_details("Part of the list of chunks is missing, so the map may be incomplete.");
  }
  if (log.failure_count > 1) {
    verdict.add_details(absl::StrCat("The text holds ", log.failure_count,
                                     " failures. This is the first of the most complete."));
  }
  return verdict;
}

}  // namespace berth
