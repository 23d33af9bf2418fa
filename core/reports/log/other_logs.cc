#include "core/reports/log/other_logs.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/units.h"
#include "core/reports/log/log_text.h"

namespace berth {
namespace {

using Finding = v1::MemoryVerdict;

// What a process takes of a card beside its allocator's pool.
constexpr int64_t kMostContextBytes = 1536 * kMiB;
constexpr size_t kHoldersListed = 5;
constexpr size_t kMostListedRows = 1000;

// A card at the time of a failure.
struct CardUse {
  std::string_view who;
  int64_t request = 0;
  int64_t capacity = 0;
  int64_t allowed = 0;  // To this process: at most the capacity.
  int64_t allocated = 0;
  int64_t cached = 0;  // In its pool, but not allocated.
  int64_t free = 0;
  int64_t foreign = 0;  // Of other processes.
};

Finding JudgeCard(const CardUse& use, const v1::MemoryRequest& request) {
  const std::string refused = absl::StrCat(use.who, " refused ", DescribeRequest(request));
  const std::string held = absl::StrCat(" with ", FormatBytes(use.allocated), " allocated");
  if (use.request > use.capacity) {
    return MakeVerdict(Finding::CAUSE_TOO_LARGE,
                       absl::StrCat("One tensor is too large. ", refused,
                                    ", and the whole card has ", FormatBytes(use.capacity), "."),
                       {kLookForWrongShape});
  }
  const bool is_allowed = use.allocated + use.request <= use.allowed;
  const int64_t room = use.free + use.cached;
  if (is_allowed && use.foreign > use.cached && use.request <= room + use.foreign) {
    return MakeVerdict(
        Finding::CAUSE_DEVICE_FULL,
        absl::StrCat("The device was full: another process holds about ", FormatBytes(use.foreign),
                     " of its ", FormatBytes(use.capacity), ". ", refused, held, "."),
        {kLookForOtherProcess, "On Berth, programs share a card, and idle ones give way."});
  }
  if (is_allowed && use.request <= room && use.cached < use.request / 100) {
    return MakeVerdict(Finding::CAUSE_UNSPECIFIED,
                       absl::StrCat(refused, " although the card had ", FormatBytes(use.free),
                                    " free. Another process may have taken that for a moment, or "
                                    "the driver was short of the host's memory."),
                       {"Give what nvidia-smi and free -h print while the program runs."});
  }
  if (is_allowed && use.request <= room) {
    return MakeVerdict(Finding::CAUSE_FRAGMENTATION,
                       absl::StrCat("Fragmentation. ", refused, " while ", FormatBytes(room),
                                    " were unused, but not in one piece."),
                       {"Berth would serve this request by moving buffers together."});
  }
  Finding verdict = MakeVerdict(
      Finding::CAUSE_TOO_LARGE,
      absl::StrCat("Truly too large. ", refused, held, " of ",
                   use.allowed < use.capacity ? "a limit of " : "", FormatBytes(use.allowed), "."),
      {kMakeItSmaller});
  verdict.set_shortfall_bytes(
      std::max(use.request - room - use.foreign, use.allocated + use.request - use.allowed));
  return verdict;
}

void ReportCard(const CardUse& use, bool is_approximate, v1::MemoryReport& report) {
  report.mutable_refused()->set_bytes(use.request);
  report.mutable_refused()->set_approximate(is_approximate);
  report.set_limit_bytes(use.allowed);
  report.set_in_use_bytes(use.allocated);
  report.set_mapped_bytes(use.allocated + use.cached);
  report.set_free_bytes(std::max<int64_t>(use.allowed - use.allocated, 0));
  *report.mutable_verdict() = JudgeCard(use, report.refused());
}

// For a request of which nothing but its size is known.
Finding JudgeSize(std::string_view who, const v1::MemoryRequest& request,
                  std::string_view missing) {
  const std::string refused = absl::StrCat(who, " could not allocate ", DescribeRequest(request));
  if (request.bytes() > kLargestCardBytes) {
    return MakeVerdict(Finding::CAUSE_TOO_LARGE,
                       absl::StrCat("Too large for any card. ", refused, "."),
                       {kLookForWrongShape});
  }
  return MakeVerdict(Finding::CAUSE_UNSPECIFIED,
                     refused + ", but the text does not say what held the card.", {missing});
}

}  // namespace

bool ExplainPyTorch(std::string_view text, v1::MemoryReport& report) {
  std::string size;
  std::string_view message;
  if (!RE2::PartialMatch(
          text, LogPattern(R"(out of memory\. Tried to allocate (?:more than )?SIZE(.{0,1000}))"),
          &size, &message)) {
    return false;
  }
  message = message.substr(0, message.find("Tried to allocate"));
  const auto find = [&](std::string_view old, std::string_view recent) {
    const std::optional<int64_t> found = FindSize(message, old);
    return found ? found : FindSize(message, recent);
  };
  const auto capacity = find("SIZE total capacity", "total capaci?ty of SIZE ");
  const auto allocated = find("SIZE already allocated", "SIZE is allocated by PyTorch");
  const auto free = find("SIZE free", "SIZE is free");
  const auto reserved = FindSize(message, "SIZE reserved in total");
  const auto cached = reserved && allocated
                          ? std::max<int64_t>(*reserved - *allocated, 0)
                          : find("SIZE cached", "SIZE is reserved by PyTorch but");
  CardUse use = {
      .who = "PyTorch",
      .request = message.starts_with("EB") ? kLargestCardBytes + 1 : LoggedSize(size).value_or(0)};
  report.set_device("PyTorch");
  if (!capacity || (use.request <= *capacity && !(allocated && free && cached))) {
    report.mutable_refused()->set_bytes(use.request);
    report.mutable_refused()->set_approximate(true);
    *report.mutable_verdict() = JudgeSize(
        use.who, report.refused(), "Give the whole message, up to what is reserved by PyTorch.");
    return true;
  }
  use.capacity = *capacity;
  use.allowed = std::min(*capacity, FindSize(message, "SIZE allowed").value_or(*capacity));
  use.allocated = allocated.value_or(0);
  use.cached = cached.value_or(0);
  use.free = free.value_or(0);
  const auto own = FindSize(message, "this process has SIZE memory in use");
  const int64_t rest = use.capacity - use.free - own.value_or(use.allocated + use.cached);
  // A small card has a small context, and a desktop on it.
  const int64_t noise =
      own ? 256 * kMiB : std::min(kMostContextBytes + use.capacity / 50, use.capacity * 2 / 5);
  use.foreign = rest > noise ? rest : 0;
  ReportCard(use, /*is_approximate=*/true, report);
  if (report.verdict().cause() == Finding::CAUSE_FRAGMENTATION) {
    report.mutable_verdict()->add_suggestions(
        "In PyTorch, try PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.");
  }
  return true;
}

bool ExplainAsyncAllocator(std::string_view text, v1::MemoryReport& report) {
  const size_t start = text.find("cuMemAllocAsync failed to allocate");
  if (start == std::string_view::npos) return false;
  text.remove_prefix(start);
  CardUse use = {.who = "cuda_malloc_async",
                 .request = FindSize(text, "failed to allocate SIZE").value_or(0)};
  const auto free = FindSize(text, R"(Free memory/Total memory: (\d+)/)");
  const auto capacity = FindSize(text, R"(Free memory/Total memory: \d+/(\d+)\D)");
  const auto allocated = FindSize(text, R"([^x]InUse: ?(\d+)\D)");
  report.set_device(use.who);
  if (!free || !capacity || (!allocated && use.request <= *capacity)) {
    report.mutable_refused()->set_bytes(use.request);
    *report.mutable_verdict() =
        JudgeSize(use.who, report.refused(),
                  "Give the lines after it, from \"Reported by CUDA\" to \"MaxAllocSize\".");
    return true;
  }
  use.capacity = *capacity;
  use.allowed = std::min(*capacity, FindSize(text, R"(Limit: ?(\d+)\D)").value_or(*capacity));
  use.allocated = allocated.value_or(0);
  use.free = *free;
  const int64_t pool = FindSize(text, R"(RESERVED_MEM_CURRENT: (\d+)\D)").value_or(use.allocated);
  use.cached = std::max<int64_t>(pool - use.allocated, 0);
  const int64_t rest = use.capacity - use.free - use.allocated - use.cached;
  use.foreign = rest > kMostContextBytes + use.capacity / 50 ? rest : 0;
  ReportCard(use, /*is_approximate=*/false, report);
  return true;
}

bool ExplainXla(std::string_view text, v1::MemoryReport& report) {
  const auto request = FindSize(
      text,
      R"((?:Out of memory while trying to allocate|Failed to allocate request for|Out of memory allocating) SIZE)");
  if (!request) return false;
  report.set_device("XLA");
  report.mutable_refused()->set_bytes(*request);
  Finding& verdict = *report.mutable_verdict() =
      JudgeSize("XLA", report.refused(),
                "Give the allocator's lines before it, with \"Limit:\" and \"InUse:\", or the line "
                "\"Created device\".");
  const auto total = FindSize(text, "total allocation: SIZE");
  const auto megabytes = FindSize(text, R"(with (\d{1,7}) MB memory)");
  const int64_t limit =
      FindSize(text, R"(Limit: ?SIZE[^\d.])").value_or(megabytes.value_or(0) * kMiB);
  if (const int64_t needed = std::max(*request, total.value_or(0)); limit > 0 && needed > limit) {
    verdict = MakeVerdict(
        Finding::CAUSE_TOO_LARGE,
        absl::StrCat("Truly too large. The program that XLA compiled needs ", FormatBytes(needed),
                     ", and the limit is ", FormatBytes(limit), "."),
        {kMakeItSmaller});
    verdict.set_shortfall_bytes(needed - limit);
  }
  if (total) {
    verdict.add_details(
        absl::StrCat("The program needs ", FormatBytes(*total), " at once. Its temporaries, ",
                     FormatBytes(FindSize(text, "preallocated temp allocation: SIZE").value_or(0)),
                     ", must be in one piece."));
  }
  return true;
}

bool ExplainHostFailure(std::string_view text, v1::MemoryReport& report) {
  const auto pinned = FindSize(text, R"((?:failed to alloc(?:ate)? SIZE on host))");
  const auto pinned_again = FindSize(text, "could not allocate pinned host memory of size: SIZE");
  const auto plain = FindSize(
      text,
      R"((?:DefaultCPUAllocator: .{0,40}you tried to allocate|MemoryError: Unable to allocate) SIZE)");
  std::string cause;
  if (pinned || pinned_again) {
    report.mutable_refused()->set_bytes(pinned ? *pinned : *pinned_again);
    cause = absl::StrCat("The driver could not pin ", DescribeRequest(report.refused()), " of it.");
  } else if (plain) {
    report.mutable_refused()->set_bytes(*plain);
    cause = absl::StrCat("The program could not allocate ", FormatBytes(*plain), " of it.");
  } else if (
      LogHas(
          text,
          R"((?i)oom[-_]kill event|exceeded (job|step) memory limit|exceeded memory limit|task \d+: Out Of Memory|(?-i)\bOUT_OF_ME(MORY|\+))")) {
    cause = "Slurm killed the job for passing its limit, which --mem sets.";
  } else if (LogHas(text, R"(OOMKilled|[Oo]ut of memory: Kill|oom-kill|oom_reaper)")) {
    cause = "The kernel killed the process to free some, or at its container's limit.";
  } else if (
      LogHas(
          text,
          R"(std::bad_alloc|\bMemoryError\b|Cannot allocate memory|crashed after using all available RAM)")) {
    cause = "The program could not allocate more of it.";
  } else if (LogHas(text, R"(\bKilled\b|SIGKILL|exit(ed with)? (code|status):? (137|-9)\b)") &&
             !LogHas(text, "DUE TO (TIME LIMIT|PREEMPTION)")) {
    cause =
        "The process was killed, as the kernel does then. If nobody ran kill -9, `dmesg -T | grep "
        "-i kill` confirms it.";
  } else {
    return false;
  }
  report.set_device("host");
  *report.mutable_verdict() = HostVerdict(cause);
  return true;
}

bool ExplainSymptom(std::string_view text, v1::MemoryReport& report) {
  constexpr char kWhatDecides[] =
      "The allocator's lines before it, from \"ran out of memory\" to \"MaxAllocSize\", or what "
      "nvidia-smi prints, would tell who held the card.";
  if (LogHas(text, "Dst tensor is not initialized")) {
    *report.mutable_verdict() =
        MakeVerdict(Finding::CAUSE_UNSPECIFIED,
                    "The card had no room for an input that was being copied to it.",
                    {"Keras's fit() copies a NumPy array whole. Give it batches, from a generator "
                     "or a dataset made on the CPU.",
                     kWhatDecides});
  } else if (
      LogHas(
          text,
          R"(CUDA (runtime )?error(:| \(2\) :) out of memory|CU(BLAS|DNN|SOLVER)_STATUS_ALLOC_FAILED|cudaErrorMemoryAllocation|initialization on GPU:\d+ failed. Status: out of memory)")) {
    *report.mutable_verdict() = MakeVerdict(
        Finding::CAUSE_DEVICE_FULL,
        "The device was full. CUDA or one of its libraries found no memory outside the framework's "
        "pool.",
        {kLookForOtherProcess,
         "If none does, let the framework take less of the card, as allow_growth does."});
  } else {
    return false;
  }
  return true;
}

void AddLargestHolders(std::string_view text, Finding& verdict) {
  std::map<std::string, std::pair<int64_t, int>> holders;  // Bytes, and tensors.
  const auto gather = [&](std::string_view rest, const LogPattern& row) {
    std::string size;
    std::string name;
    for (size_t i = 0; i < kMostListedRows && RE2::FindAndConsume(&rest, row, &size, &name); ++i) {
      holders[name].first += LoggedSize(size).value_or(0);
      ++holders[name].second;
    }
  };
  if (const size_t start = text.find("Current usage from device");
      start != std::string_view::npos) {
    const std::string_view listing = text.substr(start);
    gather(listing.substr(0, listing.find("Remaining")), LogPattern(" SIZE from NAME"));
  }
  if (const size_t start = text.find("Peak buffers"); start != std::string_view::npos) {
    const std::string_view listing = text.substr(start);
    gather(listing.substr(0, listing.find("Peak buffers", 1)),
           LogPattern(R"re(Size: SIZE Operator: (?:op_type="\w*" )?op_name="([ !#-~]{1,300})")re"));
  }
  std::vector<std::pair<std::string, std::pair<int64_t, int>>> largest(holders.begin(),
                                                                       holders.end());
  std::ranges::stable_sort(largest, std::greater(),
                           [](const auto& row) { return row.second.first; });
  largest.resize(std::min(largest.size(), kHoldersListed));
  for (const auto& [name, share] : largest) {
    verdict.add_details(
        absl::StrCat("\"", name, "\" holds ", FormatBytes(share.first),
                     share.second > 1 ? absl::StrCat(" in ", share.second, " tensors") : "", "."));
  }
}

}  // namespace berth
