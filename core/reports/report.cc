#include "core/reports/report.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/reports/report_tables.h"
#include "proto/berth/v1/memory.pb.h"

namespace berth {
namespace {

constexpr size_t kTensorsListed = 4096;
constexpr char kOtherUsers[] = "other users";

v1::MemoryKind ToProto(BufferKind kind) {
  static_assert(static_cast<int>(BufferKind::kCache) + 1 == v1::MEMORY_KIND_CACHE);
  return static_cast<v1::MemoryKind>(static_cast<int>(kind) + 1);
}

std::string NameOf(const MemoryOwner* owner) {
  return owner == nullptr ? kServerOwnerName : owner->name();
}

bool IsOfAnotherUser(const BufferTag& tag, const MemoryOwner* user) {
  return user != nullptr && tag.owner != nullptr && tag.owner->user() != user;
}

v1::MemoryChunk ToProto(const HeapSnapshot::Entry& entry, const MemoryOwner* user) {
  v1::MemoryChunk chunk;
  chunk.set_offset(entry.offset);
  chunk.set_bytes(entry.bytes);
  if (entry.tag == nullptr) return chunk;
  chunk.set_in_use(true);
  chunk.set_requested_bytes(entry.requested_bytes);
  if (IsOfAnotherUser(*entry.tag, user)) {
    chunk.set_owner(kOtherUsers);
    return chunk;
  }
  const MemoryOwner* owner = entry.tag->owner.get();
  chunk.set_owner(NameOf(owner));
  chunk.set_kind(ToProto(entry.tag->kind));
  if (user == nullptr || owner != nullptr) chunk.set_name(entry.tag->name);
  return chunk;
}

// Neighbouring buffers of other users become one, so that the sizes of their tensors do not show.
std::vector<v1::MemoryChunk> ChunksOf(const HeapSnapshot& snapshot, const MemoryOwner* user) {
  std::vector<v1::MemoryChunk> chunks;
  chunks.reserve(snapshot.chunks.size());
  for (const HeapSnapshot::Entry& entry : snapshot.chunks) {
    v1::MemoryChunk chunk = ToProto(entry, user);
    if (chunk.owner() != kOtherUsers || chunks.empty() || chunks.back().owner() != kOtherUsers) {
      chunks.push_back(std::move(chunk));
      continue;
    }
    v1::MemoryChunk& merged = chunks.back();
    merged.set_bytes(merged.bytes() + chunk.bytes());
    merged.set_requested_bytes(merged.requested_bytes() + chunk.requested_bytes());
  }
  return chunks;
}

template <typename Totals>
void AddTo(Totals& totals, int64_t in_use_bytes, int64_t evicted_bytes) {
  totals.set_in_use_bytes(totals.in_use_bytes() + in_use_bytes);
  totals.set_evicted_bytes(totals.evicted_bytes() + evicted_bytes);
}

void SetOwners(const HeapSnapshot& snapshot, const MemoryOwner* user, v1::MemoryReport& report) {
  absl::flat_hash_map<const MemoryOwner*, v1::MemoryHolder*> holders;
  v1::MemoryHolder* other_users = nullptr;
  const auto count = [&](const BufferTag& tag, int64_t in_use_bytes, int64_t evicted_bytes) {
    const bool is_hidden = IsOfAnotherUser(tag, user);
    v1::MemoryHolder*& holder = is_hidden ? other_users : holders[tag.owner.get()];
    if (holder == nullptr) {
      holder = report.add_owners();
      holder->set_name(is_hidden ? kOtherUsers : NameOf(tag.owner.get()));
      if (!is_hidden && tag.owner != nullptr) {
        holder->set_cap_bytes(tag.owner->cap_bytes());
        if (tag.owner->user() != nullptr) holder->set_user(tag.owner->user()->name());
      }
    }
    const v1::MemoryKind kind = is_hidden ? v1::MEMORY_KIND_UNSPECIFIED : ToProto(tag.kind);
    auto& kinds = *holder->mutable_kinds();
    const auto found = std::ranges::find(kinds, kind, &v1::MemoryHolder::Share::kind);
    v1::MemoryHolder::Share& share = found == kinds.end() ? *kinds.Add() : *found;
    share.set_kind(kind);
    share.set_buffer_count(share.buffer_count() + 1);
    AddTo(share, in_use_bytes, evicted_bytes);
    AddTo(*holder, in_use_bytes, evicted_bytes);
  };
  for (const HeapSnapshot::Entry& entry : snapshot.chunks) {
    if (entry.tag != nullptr) count(*entry.tag, entry.bytes, 0);
  }
  for (const HeapSnapshot::Entry& entry : snapshot.evicted) count(*entry.tag, 0, entry.bytes);

  const auto sort = [](auto& rows) {
    std::stable_sort(rows.pointer_begin(), rows.pointer_end(), [](const auto* a, const auto* b) {
      return a->in_use_bytes() + a->evicted_bytes() > b->in_use_bytes() + b->evicted_bytes();
    });
  };
  sort(*report.mutable_owners());
  for (v1::MemoryHolder& holder : *report.mutable_owners()) sort(*holder.mutable_kinds());
}

void SetSharesAtPeak(std::span<const PlannedTensor> tensors, v1::StepMemory& step) {
  std::map<BufferKind, int64_t> totals;
  for (const PlannedTensor& tensor : tensors) {
    const BufferUse& use = tensor.use;
    if (use.bytes > 0 && use.first <= step.peak_instruction() &&
        step.peak_instruction() <= use.last) {
      totals[tensor.kind] = AlignedBytes(totals[tensor.kind] + AlignedBytes(use.bytes));
    }
  }
  std::multimap<int64_t, BufferKind, std::greater<>> largest_first;
  for (const auto& [kind, bytes] : totals) largest_first.emplace(bytes, kind);
  for (const auto& [bytes, kind] : largest_first) {
    v1::StepMemory::Share& share = *step.add_at_peak();
    share.set_kind(ToProto(kind));
    share.set_bytes(bytes);
  }
}

}  // namespace

v1::MemoryReport ReportOn(const Heap& heap, const MemoryOwner* user) {
  const HeapSnapshot snapshot = heap.Snapshot();
  const HeapStats& stats = snapshot.stats;
  v1::MemoryReport report;
  report.set_limit_bytes(stats.limit_bytes);
  report.set_in_use_bytes(stats.in_use_bytes);
  report.set_free_bytes(stats.limit_bytes - stats.in_use_bytes);
  report.set_peak_bytes(stats.peak_bytes);
  report.set_allocation_count(stats.allocation_count);
  report.set_largest_allocation_bytes(stats.largest_allocation_bytes);
  report.set_mapped_bytes(stats.mapped_bytes);
  report.set_host_limit_bytes(stats.host_limit_bytes);
  report.set_evicted_bytes(stats.evicted_bytes);
  report.set_total_moved_bytes(stats.total_moved_bytes);
  report.set_total_evicted_bytes(stats.total_evicted_bytes);
  report.set_total_restored_bytes(stats.total_restored_bytes);

  SetChunks(ChunksOf(snapshot, user), report);
  SetOwners(snapshot, user, report);
  return report;
}

void AddStepPlan(std::span<const PlannedTensor> tensors, bool lower_bound,
                 v1::MemoryReport& report) {
  v1::StepMemory& step = *report.mutable_step();
  step.Clear();
  std::vector<BufferUse> uses;
  std::vector<const PlannedTensor*> listed;
  for (const PlannedTensor& tensor : tensors) {
    uses.push_back(tensor.use);
    if (tensor.use.bytes > 0) listed.push_back(&tensor);
    step.set_instruction_count(std::max(step.instruction_count(), tensor.use.last + 1));
  }
  const MemoryPlan peak = MeasurePeak(uses);
  step.set_peak_bytes(peak.live_bytes_bound);
  step.set_peak_instruction(peak.peak_instruction);
  step.set_lower_bound(lower_bound);
  SetSharesAtPeak(tensors, step);

  std::ranges::stable_sort(listed, std::greater(),
                           [](const PlannedTensor* tensor) { return tensor->use.bytes; });
  const size_t count = std::min(listed.size(), kTensorsListed);
  step.set_omitted_tensor_count(static_cast<int64_t>(listed.size() - count));
  for (const PlannedTensor* tensor : std::span(listed).first(count)) {
    v1::StepMemory::Tensor& row = *step.add_tensors();
    row.set_name(tensor->name);
    row.set_type(tensor->type);
    row.set_kind(ToProto(tensor->kind));
    row.set_bytes(AlignedBytes(tensor->use.bytes));
    row.set_first(tensor->use.first);
    row.set_last(tensor->use.last);
  }
}

}  // namespace berth
