#include "core/device/cuda/primitives/pair_sorter.h"

#include <algorithm>
#include <limits>

namespace berth::cuda {

absl::StatusOr<PairSorter> PairSorter::Create(const Stream& stream, int64_t count,
                                              std::initializer_list<int> bit_counts,
                                              WorkspacePlan& plan) {
  if (count > std::numeric_limits<int>::max()) {
    return ResourceExhausted("cannot sort or scatter ", count,
                             " elements at once on a GPU: the limit is 2^31 - 1");
  }
  BERTH_RETURN_IF_ERROR(stream.MakeCurrent());
  PairSorter sorter;
  sorter.stream_ = &stream;
  sorter.count_ = static_cast<int>(count);
  for (const int bits : bit_counts) {
    SortBuffers none = {.count = sorter.count_};
    size_t bytes = 0;
    BERTH_RETURN_IF_ERROR(Check(RadixSort(nullptr, bytes, none, bits, stream.handle()), "sort"));
    sorter.scratch_bytes_ = std::max(sorter.scratch_bytes_, bytes);
  }
  for (auto& part : sorter.keys_) part = plan.Add(count * sizeof(uint64_t));
  for (auto& part : sorter.values_) part = plan.Add(count * sizeof(uint32_t));
  sorter.scratch_ = plan.Add(sorter.scratch_bytes_);
  return sorter;
}

SortBuffers PairSorter::Buffers(const LaunchArguments& launch) const {
  SortBuffers buffers = {.count = count_};
  for (int i = 0; i < 2; ++i) {
    buffers.keys[i] = static_cast<unsigned long long*>(keys_[i].In(launch));
    buffers.values[i] = static_cast<unsigned*>(values_[i].In(launch));
  }
  return buffers;
}

absl::Status PairSorter::Sort(const LaunchArguments& launch, SortBuffers& buffers, int bits) const {
  BERTH_RETURN_IF_ERROR(stream_->MakeCurrent());
  size_t bytes = scratch_bytes_;
  return Check(RadixSort(scratch_.In(launch), bytes, buffers, bits, stream_->handle()), "sort");
}

}  // namespace berth::cuda
