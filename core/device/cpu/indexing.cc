// Gather, Scatter, Compact and CheckRange.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <utility>

#include "core/device/cpu/kernels.h"
#include "core/device/cpu/simd/fold.h"
#include "core/device/cpu/simd/weighted_rows.h"
#include "core/ir/reference/dispatch.h"
#include "core/ir/reference/reference.h"

namespace berth::cpu {
namespace {

// The work of visiting a row at an address that no prefetcher foresaw.
constexpr int64_t kRowWork = 100;

// How many rows ahead to ask the caches for one.
constexpr int64_t kLookahead = 8;

// Tasks that write to neighboring stripes of this size seldom share a cache line.
constexpr int64_t kLeastStripeBytes = 1024;

// Indices into the rows of a matrix.
struct Rows {
  DType index_type;
  int64_t indices;
  int64_t rows;
  int64_t row_bytes;

  // The offset in bytes of the row that index `i` names, or -1.
  int64_t Offset(const void* list, int64_t i) const {
    const int64_t row = IndexAt(list, index_type, i);
    return row >= 0 && row < rows ? row * row_bytes : -1;
  }

  // The processor's own prefetcher takes over after a few lines.
  void Prefetch(const std::byte* row) const {
    constexpr int64_t kLine = 64;
    for (int64_t at = 0; at < std::min(row_bytes, 4 * kLine); at += kLine)
      __builtin_prefetch(row + at);
  }

  // The offset of a row that is needed soon after row `i`, or -1.
  int64_t OffsetAhead(const void* list, int64_t i) const {
    return i + kLookahead < indices ? Offset(list, i + kLookahead) : -1;
  }

  // The commonest short rows are copied without a call.
  void Copy(std::byte* to, const std::byte* from) const {
    if (row_bytes == 4) {
      std::memcpy(to, from, 4);
    } else if (row_bytes == 8) {
      std::memcpy(to, from, 8);
    } else {
      std::memcpy(to, from, row_bytes);
    }
  }

  int64_t work() const { return indices * (kRowWork + 2 * row_bytes * kByteWork); }
};

class GatherKernel : public CpuKernel {
 public:
  GatherKernel(const Layout& source, const Layout& indices, Context& context)
      : CpuKernel(context),
        rows_{indices.dtype, indices.shape[0], source.shape[1],
              source.shape[2] * SizeOf(source.dtype)},
        count_(source.shape[0] * rows_.indices),
        tasks_(context.TaskCount(count_, source.shape[0] * rows_.work())) {}

 private:
  absl::Status Run(const LaunchArguments& arguments) override {
    context().ForEachRange(count_, tasks_, [&](int64_t first, int64_t last) {
      const Rows rows = rows_;
      const void* const list = arguments.operands[1];
      const auto* source = static_cast<const std::byte*>(arguments.operands[0]) +
                           first / rows.indices * rows.rows * rows.row_bytes;
      auto* output = static_cast<std::byte*>(arguments.operands[2]) + first * rows.row_bytes;
      for (int64_t i = first % rows.indices; first < last; ++first, output += rows.row_bytes) {
        if (const int64_t ahead = rows.OffsetAhead(list, i); ahead >= 0)
          rows.Prefetch(source + ahead);
        if (const int64_t offset = rows.Offset(list, i); offset >= 0) {
          rows.Copy(output, source + offset);
        } else {
          std::memset(output, 0, rows.row_bytes);
        }
        if (++i < rows.indices) continue;
        i = 0;
        source += rows.rows * rows.row_bytes;
      }
    });
    return absl::OkStatus();
  }

  Rows rows_;
  int64_t count_;  // Of rows in the output.
  int64_t tasks_;
};

class WeightedGatherKernel : public CpuKernel {
 public:
  WeightedGatherKernel(const KernelSpec& spec, Context& context)
      : CpuKernel(context),
        source_(spec.inputs[0].shape),
        index_type_(spec.inputs[1].dtype),
        outputs_(spec.inputs[2].shape[0]),
        taps_(spec.inputs[2].shape[1]),
        count_(source_[0] * outputs_),
        tasks_(
            context.TaskCount(count_, count_ * taps_ * (kRowWork + 8 * source_[2] * kByteWork))) {}

 private:
  absl::Status Run(const LaunchArguments& arguments) override {
    void* const* operands = arguments.operands;
    context().ForEachRange(count_, tasks_, [&](int64_t first, int64_t last) {
      for (int64_t outer = first / outputs_; first < last; first = ++outer * outputs_) {
        const float* source = static_cast<float*>(operands[0]) + outer * source_[1] * source_[2];
        sum_({source, operands[1], index_type_, static_cast<float*>(operands[2]), source_[1],
              source_[2], taps_},
             first - outer * outputs_, std::min(last - outer * outputs_, outputs_),
             static_cast<float*>(operands[3]) + first * source_[2]);
      }
    });
    return absl::OkStatus();
  }

  SumWeightedRows sum_ = FindSumWeightedRows();
  Shape source_;
  DType index_type_;
  int64_t outputs_;  // Rows for each matrix of the source.
  int64_t taps_;
  int64_t count_;
  int64_t tasks_;
};

// Each task of a Scatter owns some of the output's rows and reads all indices, so updates keep
// their order. Rows are dealt out in stripes, because in most vocabularies the frequent ones lie
// together.
class ScatterTasks {
 public:
  static constexpr int64_t kListed = 1024;  // A task sorts out so many indices at a time.

  ScatterTasks(const Rows& rows, int64_t most, Context& context)
      : rows_(rows),
        tasks_(static_cast<int64_t>(std::bit_floor<uint64_t>(context.TaskCount(
            std::min({rows.rows, most, int64_t{context.pool().threads()}}), rows.work())))),
        stripe_shift_(std::bit_width<uint64_t>(
            CeilDiv(kLeastStripeBytes, std::max<int64_t>(rows.row_bytes, 1)) - 1)) {}

  // Calls `apply(own)` in each task, with the positions of some of its indices at a time.
  template <typename Apply>
  void Run(Context& context, const void* list, const Apply& apply) const {
    context.ForEachRange(tasks_, tasks_, [&](int64_t task, int64_t /*last*/) {
      const ScatterTasks self = *this;
      const Rows& rows = self.rows_;
      for (int64_t start = 0; start < rows.indices; start += kListed) {
        // Without a branch, which would be mispredicted half of the time.
        std::array<int64_t, kListed> own;  // NOLINT(cppcoreguidelines-pro-type-member-init)
        int64_t count = 0;
        for (int64_t i = start; i < std::min(start + kListed, rows.indices); ++i) {
          const auto index = static_cast<uint64_t>(IndexAt(list, rows.index_type, i));
          const uint64_t owner = index >> self.stripe_shift_ & (self.tasks_ - 1);
          own[count] = i;
          count += static_cast<int>(std::cmp_less(index, rows.rows)) &
                   static_cast<int>(std::cmp_equal(owner, task));
        }
        apply(absl::MakeConstSpan(own.data(), count));
      }
    });
  }

 private:
  Rows rows_;
  int64_t tasks_;  // A power of two.
  int stripe_shift_;
};

Rows RowsOf(const Layout& indices, const Layout& matrix) {
  return {indices.dtype, indices.shape[0], matrix.shape[0], matrix.shape[1] * SizeOf(matrix.dtype)};
}

class ScatterKernel : public CpuKernel {
 public:
  ScatterKernel(Combiner combiner, const Layout& indices, const Layout& target, Context& context)
      : CpuKernel(context, OnFault::kSkip),
        rows_(RowsOf(indices, target)),
        columns_(target.shape[1]),
        tasks_(rows_, rows_.row_bytes / 64 + 1, context) {
    if (combiner != Combiner::kReplace) fold_ = FindFold(combiner, target.dtype);
  }

 private:
  absl::Status Run(const LaunchArguments& arguments) override {
    const void* const list = arguments.operands[0];
    const auto* const updates = static_cast<const std::byte*>(arguments.operands[1]);
    auto* const target = static_cast<std::byte*>(arguments.operands[2]);
    tasks_.Run(context(), list, [=, this, rows = rows_](absl::Span<const int64_t> own) {
      for (int64_t k = -kLookahead; k < std::ssize(own); ++k) {
        if (k + kLookahead < std::ssize(own)) {
          rows.Prefetch(target + rows.Offset(list, own[k + kLookahead]));
          rows.Prefetch(updates + own[k + kLookahead] * rows.row_bytes);
        }
        if (k < 0) continue;
        const std::byte* const update = updates + own[k] * rows.row_bytes;
        if (fold_) {
          fold_->Merge(update, columns_, target + rows.Offset(list, own[k]));
        } else {
          rows.Copy(target + rows.Offset(list, own[k]), update);
        }
      }
    });
    return absl::OkStatus();
  }

  Rows rows_;
  int64_t columns_;
  ScatterTasks tasks_;
  std::optional<Fold> fold_;
};

class WeightedScatterKernel : public CpuKernel {
 public:
  WeightedScatterKernel(const KernelSpec& spec, Context& context)
      : CpuKernel(context, OnFault::kSkip),
        targets_(RowsOf(spec.inputs[0], spec.outputs[0])),
        sources_(RowsOf(spec.inputs[2], spec.inputs[1])),
        tasks_(targets_, targets_.row_bytes / 16 + 1, context) {}

 private:
  absl::Status Run(const LaunchArguments& arguments) override {
    void* const* const operands = arguments.operands;
    tasks_.Run(context(), operands[0], [&](absl::Span<const int64_t> own) {
      const auto floats = [&](int operand, int64_t bytes) {
        return static_cast<float*>(operands[operand]) + bytes / int64_t{sizeof(float)};
      };
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
      std::array<WeightedUpdate, ScatterTasks::kListed> updates;
      int64_t count = 0;
      for (const int64_t i : own) {
        const int64_t source = sources_.Offset(operands[2], i);
        if (source < 0) continue;
        updates[count++] = {floats(1, source), floats(4, targets_.Offset(operands[0], i)),
                            floats(3, 0)[i]};
      }
      add_(updates.data(), count, targets_.row_bytes / int64_t{sizeof(float)});
    });
    return absl::OkStatus();
  }

  AddWeightedRows add_ = FindAddWeightedRows();
  Rows targets_;
  Rows sources_;
  ScatterTasks tasks_;
};

class CompactKernel : public CpuKernel {
 public:
  CompactKernel(const KernelSpec& spec, Context& context)
      : CpuKernel(context), flags_(spec.inputs[0].elements()), count_(spec.outputs[0].elements()) {}

 private:
  // Writes every position and moves on after the true ones, so that no branch depends on a flag.
  absl::Status Run(const LaunchArguments& arguments) override {
    const auto* const flags = static_cast<const uint8_t*>(arguments.operands[0]);
    auto* output = static_cast<int64_t*>(arguments.operands[1]);
    const int64_t* const end = output + count_;
    for (int64_t i = 0, size = flags_; i < size && output != end; ++i) {
      *output = i;
      output += flags[i] != 0 ? 1 : 0;
    }
    return absl::OkStatus();
  }

  int64_t flags_;
  int64_t count_;
};

class CheckRangeKernel : public CpuKernel {
 public:
  CheckRangeKernel(KernelSpec spec, Context& context)
      : CpuKernel(context, OnFault::kSkip), spec_(std::move(spec)) {}

 private:
  absl::Status Run(const LaunchArguments& arguments) override {
    if (const std::optional<RangeViolation> violation = RunReference(spec_, arguments.operands)) {
      context().fault() = Fault{arguments.tag, violation->position, violation->value};
    }
    return absl::OkStatus();
  }

  KernelSpec spec_;
};

}  // namespace

KernelPtr MakeKernel(const Gather& /*gather*/, const KernelSpec& spec, Context& context) {
  if (spec.inputs.size() == 3) return std::make_unique<WeightedGatherKernel>(spec, context);
  return std::make_unique<GatherKernel>(spec.inputs[0], spec.inputs[1], context);
}

KernelPtr MakeKernel(const Scatter& scatter, const KernelSpec& spec, Context& context) {
  if (spec.inputs.size() == 4) return std::make_unique<WeightedScatterKernel>(spec, context);
  return std::make_unique<ScatterKernel>(scatter.combiner, spec.inputs[0], spec.outputs[0],
                                         context);
}

KernelPtr MakeKernel(const Compact& /*compact*/, const KernelSpec& spec, Context& context) {
  return std::make_unique<CompactKernel>(spec, context);
}

KernelPtr MakeKernel(const CheckRange& /*range*/, const KernelSpec& spec, Context& context) {
  return std::make_unique<CheckRangeKernel>(spec, context);
}

}  // namespace berth::cpu
