#include <algorithm>
#include <limits>
#include <type_traits>

#include "core/device/cpu/kernels.h"
#include "core/ir/reference/dispatch.h"
#include "hwy/contrib/sort/vqsort.h"

namespace berth::cpu {
namespace {

constexpr int64_t kSortWork = 200;

// Unsigned integers of T's size that are ordered as Sort orders the values.
template <typename T>
uint64_t Rank(T value) {
  using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    if (scalar::IsNan(value)) return ~Bits{0};
    const Bits bits = BitCast<Bits>(value);
    return (bits & kSign) != 0 ? Bits{0} - bits : bits | kSign;
  } else {
    return static_cast<Bits>(value) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

// A key holds a rank above a position, so keys are distinct and any sort of them is stable.
void SetKey(uint64_t& key, uint64_t rank, uint64_t position) { key = rank << 32 | position; }
void SetKey(hwy::uint128_t& key, uint64_t rank, uint64_t position) { key = {position, rank}; }
int64_t PositionOf(uint64_t key) { return static_cast<uint32_t>(key); }
int64_t PositionOf(const hwy::uint128_t& key) { return static_cast<int64_t>(key.lo); }

template <typename T, typename Key>
class SortKernel : public CpuKernel {
 public:
  SortKernel(const Sort& sort, const KernelSpec& spec, Context& context)
      : CpuKernel(context),
        flip_(sort.descending ? ~uint64_t{0} : 0),
        rows_(spec.inputs[0].shape[0]),
        length_(spec.inputs[0].shape[1]),
        kept_(spec.outputs[0].shape[1]),
        tasks_(context.TaskCount(std::min<int64_t>(rows_, context.pool().threads()),
                                 rows_ * length_ * kSortWork)) {}

  int64_t workspace_bytes() const override { return tasks_ * length_ * sizeof(Key); }

 private:
  absl::Status Run(const LaunchArguments& arguments) override {
    context().pool().Run(tasks_, [&](int64_t task, int /*thread*/) {
      for (int64_t row = rows_ * task / tasks_; row < rows_ * (task + 1) / tasks_; ++row) {
        SortRow(static_cast<const T*>(arguments.operands[0]) + row * length_,
                static_cast<Key*>(arguments.workspace) + task * length_,
                static_cast<T*>(arguments.operands[1]) + row * kept_,
                static_cast<int64_t*>(arguments.operands[2]) + row * kept_);
      }
    });
    return absl::OkStatus();
  }

  void SortRow(const T* row, Key* keys, T* values, int64_t* positions) const {
    for (int64_t i = 0, length = length_; i < length; ++i) SetKey(keys[i], Rank(row[i]) ^ flip_, i);
    if (kept_ * 64 <= length_) {
      // A heap of the best few turns most keys away with one comparison.
      std::partial_sort(keys, keys + kept_, keys + length_);
    } else {
      hwy::VQSort(keys, length_, hwy::SortAscending());
    }
    for (int64_t i = 0; i < kept_; ++i) {
      positions[i] = PositionOf(keys[i]);
      values[i] = row[positions[i]];
    }
  }

  uint64_t flip_;
  int64_t rows_;
  int64_t length_;
  int64_t kept_;
  int64_t tasks_;
};

}  // namespace

KernelPtr MakeKernel(const Sort& sort, const KernelSpec& spec, Context& context) {
  return DispatchComputeType(spec.inputs[0].dtype, [&]<typename T>(T) -> KernelPtr {
    if constexpr (sizeof(T) == 4) {
      if (spec.inputs[0].shape[1] <= std::numeric_limits<uint32_t>::max()) {
        return std::make_unique<SortKernel<T, uint64_t>>(sort, spec, context);
      }
    }
    return std::make_unique<SortKernel<T, hwy::uint128_t>>(sort, spec, context);
  });
}

}  // namespace berth::cpu
