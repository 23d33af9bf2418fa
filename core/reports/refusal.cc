// The verdict on a request that Berth refused, and the error that carries it.

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/cord.h"
#include "absl/strings/str_join.h"
#include "core/base/out_of_memory.h"
#include "core/base/status.h"
#include "core/base/units.h"
#include "core/reports/report.h"
#include "core/reports/report_tables.h"
#include "proto/berth/v1/memory.pb.h"

namespace berth {
namespace {

constexpr std::string_view kPayloadUrl = "type.googleapis.com/berth.v1.MemoryReport";
constexpr size_t kLargestTensorsNamed = 5;

// What was refused, on top of what is live.
int64_t NeededBytes(const RefusedRequest& request) {
  return AlignedBytes(std::max(request.bytes, request.step_bytes));
}

std::string WhatWasAsked(const RefusedRequest& request, const v1::MemoryReport& report) {
  std::string node =
      request.node.empty() ? "the step" : absl::StrCat("node \"", request.node, "\"");
  if (!request.op.empty()) absl::StrAppend(&node, " (", request.op, ")");
  if (request.step_bytes == 0) {
    return absl::StrCat("There is no room for the ", FormatExactBytes(request.bytes), " that ",
                        node, " asked for.");
  }
  return absl::StrCat("The step was refused before it ran. At its peak it needs ",
                      report.step().lower_bound() ? "at least " : "",
                      FormatExactBytes(request.step_bytes), " on top of what is in use, ",
                      FormatBytes(request.bytes), " of it for ", node, ".");
}

// Sets the cause, the shortfall and the suggestions that go with them. Returns why.
std::string Judge(const RefusedRequest& request, const v1::MemoryReport& report,
                  v1::MemoryVerdict& verdict) {
  const int64_t needed = NeededBytes(request);
  const std::string limit = FormatExactBytes(report.limit_bytes());
  if (const MemoryOwner* capped = request.owner ? request.owner->CappedBy(needed) : nullptr) {
    const bool own = capped == request.owner;
    verdict.set_cause(v1::MemoryVerdict::CAUSE_CAP);
    verdict.set_shortfall_bytes(capped->live_bytes() + needed - capped->cap_bytes());
    verdict.add_suggestions(own ? "Raise or unset per_process_gpu_memory_fraction."
                                : "Close a session of yours, or ask for a larger quota.");
    return absl::StrCat(own ? "This session is capped at " : "Your quota is ",
                        FormatExactBytes(capped->cap_bytes()), " of the server's limit of ", limit,
                        ", and ", FormatExactBytes(capped->live_bytes()), " of that is taken.");
  }
  if (needed <= report.free_bytes() && request.step_bytes == 0) {
    verdict.set_cause(v1::MemoryVerdict::CAUSE_DEVICE_FULL);
    verdict.add_suggestions("Stop what else uses the device, or lower --memory-limit to match.");
    return absl::StrCat("That fits in the limit of ", limit,
                        ", but the system had no memory to give: another process holds it.");
  }
  verdict.set_cause(v1::MemoryVerdict::CAUSE_TOO_LARGE);
  verdict.set_shortfall_bytes(std::max<int64_t>(needed - report.free_bytes(), 0));
  if (request.bytes > report.limit_bytes()) {
    verdict.add_suggestions(
        "A tensor must fit on the device whole: split it, or raise --memory-limit.");
    return absl::StrCat("That tensor alone is larger than the limit of ", limit, ".");
  }
  const std::string lack = absl::StrCat("Only ", FormatExactBytes(report.free_bytes()),
                                        " of the limit of ", limit, " is free, ");
  const int64_t host_room = report.host_limit_bytes() - report.evicted_bytes();
  if (report.host_limit_bytes() == 0) {
    verdict.add_suggestions(absl::StrCat("Raise --memory-limit by ",
                                         FormatBytes(verdict.shortfall_bytes()),
                                         ", or set --host-memory-limit to spill to host memory."));
    return lack + "and eviction to the host is off.";
  }
  if (host_room < verdict.shortfall_bytes()) {
    verdict.add_suggestions(absl::StrCat("Raise --memory-limit or --host-memory-limit by ",
                                         FormatBytes(verdict.shortfall_bytes() - host_room), "."));
    return absl::StrCat(lack, "and the host has room for only ", FormatBytes(host_room), " more.");
  }
  verdict.add_suggestions("Raise --memory-limit, or --host-memory-limit if the rest is idle.");
  return lack + "and the rest is needed by the same operation or is too large for the host.";
}

std::string Share(std::string_view who, int64_t bytes) {
  return absl::StrCat(who, " ", FormatBytes(bytes));
}

// The asker's memory by kind, and everyone else's as one figure.
std::vector<std::string> WhoHolds(const v1::MemoryReport& report) {
  std::vector<std::string> shares;
  int64_t server_bytes = 0;
  int64_t other_bytes = 0;
  for (const v1::MemoryHolder& holder : report.owners()) {
    if (holder.name() != report.refused().owner()) {
      (holder.name() == kServerOwnerName ? server_bytes : other_bytes) += holder.in_use_bytes();
      continue;
    }
    for (const v1::MemoryHolder::Share& share : holder.kinds()) {
      if (share.in_use_bytes() > 0)
        shares.push_back(Share(KindName(share.kind()), share.in_use_bytes()));
    }
  }
  if (other_bytes > 0) shares.push_back(Share("other sessions", other_bytes));
  if (server_bytes > 0) shares.push_back(Share("the server", server_bytes));
  return shares;
}

std::vector<std::string> LargestAtPeak(const v1::StepMemory& step) {
  std::vector<std::string> names;
  for (const v1::StepMemory::Tensor& tensor : step.tensors()) {
    if (tensor.first() > step.peak_instruction() || tensor.last() < step.peak_instruction())
      continue;
    names.push_back(Share(absl::StrCat("\"", tensor.name(), "\" ", tensor.type()), tensor.bytes()));
    if (names.size() == kLargestTensorsNamed) break;
  }
  return names;
}

std::vector<std::string> LargestInUse(const v1::MemoryReport& report) {
  std::vector<const v1::MemoryChunk*> own;
  for (const v1::MemoryChunk& chunk : report.chunks()) {
    if (chunk.owner() == report.refused().owner() && !chunk.name().empty()) own.push_back(&chunk);
  }
  std::ranges::stable_sort(own, std::greater(), &v1::MemoryChunk::bytes);
  own.resize(std::min(own.size(), kLargestTensorsNamed));
  std::vector<std::string> names;
  names.reserve(own.size());
  for (const v1::MemoryChunk* chunk : own) {
    names.push_back(Share(absl::StrCat("\"", chunk->name(), "\""), chunk->bytes()));
  }
  return names;
}

void AddDetails(const v1::MemoryReport& report, v1::MemoryVerdict& verdict) {
  const auto add = [&](std::string_view title, const std::vector<std::string>& items) {
    if (!items.empty())
      verdict.add_details(absl::StrCat(title, ": ", absl::StrJoin(items, ", "), "."));
  };
  add(absl::StrCat("In use, ", FormatBytes(report.in_use_bytes())), WhoHolds(report));
  if (report.evicted_bytes() > 0) {
    add("Evicted to the host", {absl::StrCat(FormatBytes(report.evicted_bytes()), " of ",
                                             FormatBytes(report.host_limit_bytes()))});
  }
  add("The session's largest buffers", LargestInUse(report));
  std::vector<std::string> at_peak;
  for (const v1::StepMemory::Share& share : report.step().at_peak()) {
    at_peak.push_back(Share(KindName(share.kind()), share.bytes()));
  }
  add(absl::StrCat("The step's peak, ", FormatBytes(report.step().peak_bytes())), at_peak);
  add("The largest tensors at the peak", LargestAtPeak(report.step()));
}

}  // namespace

void AddRefusal(const RefusedRequest& request, v1::MemoryReport& report) {
  v1::MemoryRequest& refused = *report.mutable_refused();
  refused.set_bytes(request.bytes);
  refused.set_node(request.node);
  refused.set_op(request.op);
  refused.set_shape(request.shape);
  refused.set_dtype(request.dtype);
  refused.set_owner(request.owner != nullptr ? request.owner->name() : kServerOwnerName);
  refused.set_step_bytes(request.step_bytes);
  refused.set_batch_size(request.batch_size);
  refused.set_largest_batch_size(request.largest_batch_size);

  v1::MemoryVerdict& verdict = *report.mutable_verdict();
  verdict.Clear();
  if (request.largest_batch_size > 0) {
    verdict.add_suggestions(absl::StrCat("A batch of ", request.largest_batch_size,
                                         " would fit; this one is ", request.batch_size, "."));
  }
  verdict.set_summary(
      absl::StrCat(WhatWasAsked(request, report), " ", Judge(request, report, verdict)));
  AddDetails(report, verdict);
}

absl::Status OutOfMemoryError(const v1::MemoryReport& report) {
  std::string text = absl::StrCat("\n", report.verdict().summary());
  for (const std::string& line : report.verdict().details()) absl::StrAppend(&text, "\n", line);
  for (const std::string& line : report.verdict().suggestions()) absl::StrAppend(&text, "\n", line);
  absl::Status status = TensorOutOfMemory(report.refused().shape(), report.refused().dtype(), text);
  status.SetPayload(kPayloadUrl, report.SerializeAsCord());
  return status;
}

absl::Status OutOfMemoryError(const Heap& heap, const RefusedRequest& request,
                              std::span<const PlannedTensor> plan, bool lower_bound) {
  v1::MemoryReport report = ReportOn(heap, request.owner ? request.owner->user() : nullptr);
  if (!plan.empty()) AddStepPlan(plan, lower_bound, report);
  AddRefusal(request, report);
  return OutOfMemoryError(report);
}

std::optional<v1::MemoryReport> AttachedMemoryReport(const absl::Status& status) {
  const std::optional<absl::Cord> payload = status.GetPayload(kPayloadUrl);
  v1::MemoryReport report;
  if (!payload || !report.ParseFromString(*payload)) return std::nullopt;
  return report;
}

}  // namespace berth
