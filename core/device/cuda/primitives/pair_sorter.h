#pragma once

#include <array>

#include "core/device/cuda/driver/device_code.h"
#include "core/device/cuda/primitives/compose.h"

namespace berth::cuda {

// CUB's stable radix sort of (key, value) pairs that lie in a kernel's workspace.
class PairSorter {
 public:
  // For sorts by any of `bit_counts` low bits. Adds what it needs to `plan`.
  static absl::StatusOr<PairSorter> Create(const Stream& stream, int64_t count,
                                           std::initializer_list<int> bit_counts,
                                           WorkspacePlan& plan);

  // The caller fills the current keys and values.
  SortBuffers Buffers(const LaunchArguments& launch) const;

  absl::Status Sort(const LaunchArguments& launch, SortBuffers& buffers, int bits) const;

 private:
  const Stream* stream_ = nullptr;
  int count_ = 0;
  std::array<WorkspacePlan::Part, 2> keys_;
  std::array<WorkspacePlan::Part, 2> values_;
  WorkspacePlan::Part scratch_;
  size_t scratch_bytes_ = 0;
};

}  // namespace berth::cuda
