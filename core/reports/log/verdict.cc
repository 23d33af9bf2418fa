#include "core/reports/log/verdict.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/units.h"
#include "core/memory/compaction.h"

namespace berth {
namespace {

using Verdict = v1::MemoryVerdict;

constexpr char kOtherProcess[] = "See with nvidia-smi whether another process holds the GPU.";
constexpr char kMakeItSmaller[] = "Use a smaller batch or model.";

Verdict MakeVerdict(Verdict::Cause cause, const std::string& summary) {
  Verdict verdict;
  verdict.set_cause(cause);
  verdict.set_summary(summary);
  return verdict;
}

std::string Request(const v1::MemoryRequest& request) {
  std::string text = request.approximate() ? "about " + FormatBytes(request.bytes())
                                           : FormatExactBytes(request.bytes());
  if (!request.shape().empty())
    absl::StrAppend(&text, " for a ", request.dtype(), request.shape(), " tensor");
  if (!request.node().empty()) absl::StrAppend(&text, " at node \"", request.node(), "\"");
  return text;
}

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
      absl::StrCat("Fragmentation. TensorFlow refused ", Request(report.refused()), " while ",
                   FormatExactBytes(report.free_bytes()), " were free, but not in one piece."));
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
      absl::StrCat("Padding. TensorFlow refused ", Request(report.refused()), " with ",
                   FormatExactBytes(report.free_bytes()),
                   " free. It would have fitted if no chunk had been larger than was asked for."));
  verdict.set_shortfall_bytes(report.refused().bytes() - report.free_bytes());
  verdict.add_suggestions("Berth always splits a chunk, so this request would fit there.");
  return verdict;
}

Verdict TooLarge(const AllocatorLog& log, const v1::MemoryReport& report) {
  const int64_t shortfall = report.refused().bytes() - report.free_bytes();
  Verdict verdict =
      MakeVerdict(Verdict::CAUSE_TOO_LARGE,
                  absl::StrCat("Truly too large. TensorFlow refused ", Request(report.refused()),
                               " with only ", FormatExactBytes(report.free_bytes()),
                               " free of a limit of ", FormatExactBytes(report.limit_bytes()), ": ",
                               FormatBytes(shortfall), " short."));
  verdict.set_shortfall_bytes(shortfall);
  if (report.limit_bytes() < kGiB && absl::StartsWith(log.allocator, "GPU")) {
    verdict.add_suggestions(absl::StrCat("That limit is small for a GPU. ", kOtherProcess));
  }
  verdict.add_suggestions(
      absl::StrCat(kMakeItSmaller, report.refused().bytes() > report.limit_bytes()
                                       ? " This tensor alone is larger than the limit."
                                       : " TensorFlow does not spill to host memory; Berth does."));
  return verdict;
}

Verdict DeviceFull(const std::string& what) {
  Verdict verdict = MakeVerdict(Verdict::CAUSE_DEVICE_FULL, "The device was full. " + what);
  verdict.add_suggestions(kOtherProcess);
  return verdict;
}

Verdict Undecided(const v1::MemoryReport& report) {
  const bool known = report.refused().bytes() > 0;
  Verdict verdict =
      MakeVerdict(Verdict::CAUSE_UNSPECIFIED,
                  known ? absl::StrCat("TensorFlow refused ", Request(report.refused()),
                                       ", but too much of the log is missing to tell why.")
                        : "TensorFlow ran out of memory, but the lines that give the request's "
                          "size are missing.");
  verdict.add_suggestions("Give all of it, from \"Bin (256)\" to \"OOM when allocating tensor\".");
  return verdict;
}

Verdict WithoutFailure(const AllocatorLog& log) {
  if (!log.warning_bytes) return DeviceFull("The CUDA driver had no memory to give TensorFlow.");
  return MakeVerdict(Verdict::CAUSE_ONLY_A_WARNING,
                     absl::StrCat("Only a warning. TensorFlow remarked on a request for ",
                                  FormatBytes(*log.warning_bytes),
                                  " and carried on, perhaps more slowly. Nothing here failed."));
}

Verdict Cause(const AllocatorLog& log, const HeapMap& map, const v1::MemoryReport& report) {
  const int64_t request = report.refused().bytes();
  if (log.failure_count == 0) return WithoutFailure(log);
  if (request == 0) return Undecided(report);
  if (report.limit_bytes() == 0) {
    const int64_t rounding = report.free_bytes() / 1000;  // The bins gave it to two decimals.
    return request <= report.free_bytes() + rounding ? Fragmentation(map, report)
                                                     : Undecided(report);
  }
  if (report.mapped_bytes() > 0 && request <= report.limit_bytes() - report.mapped_bytes()) {
    return DeviceFull(absl::StrCat("TensorFlow refused ", Request(report.refused()),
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
