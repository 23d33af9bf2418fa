#include <algorithm>
#include <cstddef>

#include "core/device/cpu/kernels.h"
#include "core/device/cpu/reduce_plan.h"
#include "core/device/cpu/simd/fold.h"
#include "core/ir/reference/dispatch.h"

namespace berth::cpu {
namespace {

using Yield = ReducePlan::Yield;

// Sums are blocked for precision: rows make a tile, tiles a group, groups a segment, and segments a
// unit. Only a reduction with few units has several segments, which gives other threads work.
constexpr int64_t kTilesPerGroup = 32;
constexpr int64_t kEnoughSegments = 32;

struct alignas(kMaxVectorBytes) Totals {
  std::byte bytes[ReducePlan::kMaxWidth * sizeof(uint64_t)];
};

uintptr_t Address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

class FoldKernel : public CpuKernel {
 public:
  FoldKernel(const Reduce& reduce, const KernelSpec& spec, Context& context)
      : CpuKernel(context),
        plan_(ReducePlan::For(reduce, spec)),
        fold_(FindFold(reduce.combiner, spec.outputs[0].dtype)),
        bytes_(SizeOf(spec.outputs[0].dtype)),
        copy_(FindBlockCopy(bytes_)),
        full_width_(plan_.Width(plan_.grid.rows(), plan_.grid.columns())) {
    const int64_t work = spec.inputs[0].elements() * plan_.program.work;
    const int64_t wanted = std::min(work / kTaskWork, kEnoughSegments) / plan_.units();
    tiles_per_segment_ = CeilDiv(plan_.tiles_per_unit, std::max<int64_t>(wanted, 1));
    segments_ = CeilDiv(plan_.tiles_per_unit, tiles_per_segment_);
    tasks_ = context.TaskCount(plan_.units() * segments_, work);
  }

  int64_t workspace_bytes() const override {
    return segments_ == 1 ? 0 : plan_.units() * segments_ * full_width_ * bytes_;
  }

 private:
  // Where the totals of a unit go.
  struct Destination {
    Block results;
    int64_t width;
  };

  absl::Status Run(const LaunchArguments& arguments) override {
    if (segments_ > 1) {
      RunSegments(arguments);
      return absl::OkStatus();
    }
    context().ForEachRange(plan_.units(), tasks_, [&](int64_t first, int64_t last) {
      FoldRuns(arguments.operands, first * plan_.tiles_per_unit, last * plan_.tiles_per_unit,
               plan_.tiles_per_unit, [&](const Totals& totals, const Destination& to) {
                 copy_(to.results, {Address(&totals)}, 1, to.width);
               });
    });
    return absl::OkStatus();
  }

  void RunSegments(const LaunchArguments& arguments) {
    const auto partial = [&](int64_t segment) {
      return static_cast<std::byte*>(arguments.workspace) + segment * full_width_ * bytes_;
    };
    Destination destinations[kEnoughSegments];
    context().pool().Run(plan_.units() * segments_, [&](int64_t segment, int /*thread*/) {
      const int64_t unit = segment / segments_;
      const int64_t skipped = segment % segments_ * tiles_per_segment_;
      const int64_t first = unit * plan_.tiles_per_unit + skipped;
      const int64_t count = std::min(tiles_per_segment_, plan_.tiles_per_unit - skipped);
      FoldRuns(arguments.operands, first, first + count, count,
               [&](const Totals& totals, const Destination& to) {
                 fold_.Merge(&totals, to.width, partial(segment), false);
                 if (skipped == 0) destinations[unit] = to;
               });
    });
    for (int64_t unit = 0; unit < plan_.units(); ++unit) {
      const auto& [results, width] = destinations[unit];
      Totals totals;
      fold_.each_column(partial(unit * segments_), full_width_, segments_, width, &totals, false);
      copy_(results, {Address(&totals)}, 1, width);
    }
  }

  // Folds each run of `length` tiles in [first, last), and calls `finish` with its totals.
  template <typename Finish>
  void FoldRuns(void* const* operands, int64_t first, int64_t last, int64_t length,
                const Finish& finish) const {
    Totals totals;
    Totals group;
    int64_t done = 0;
    plan_.ForEachTile(operands, first, last, [&](const ReducePlan::Values& values, Block results) {
      const int64_t width = plan_.Width(values.rows, values.columns);
      const bool in_first_group = done < kTilesPerGroup;
      FoldTile(values, in_first_group ? totals : group, done % kTilesPerGroup != 0);
      ++done;
      if (!in_first_group && (done % kTilesPerGroup == 0 || done == length)) {
        fold_.Merge(&group, width, &totals);
      }
      if (done < length) return;
      finish(totals, Destination{results, width});
      done = 0;
    });
  }

  void FoldTile(const ReducePlan::Values& values, Totals& totals, bool accumulate) const {
    const auto [data, row_stride, rows, columns] = values;
    if (plan_.yield == Yield::kResultPerColumn) {
      fold_.each_column(data, row_stride, rows, columns, &totals, accumulate);
    } else if (plan_.yield == Yield::kResultPerRow) {
      fold_.each_row(data, row_stride, rows, columns, &totals, accumulate);
    } else if (row_stride == columns) {
      fold_.each_row(data, 0, 1, rows * columns, &totals, accumulate);
    } else {
      Totals row_totals;
      fold_.each_row(data, row_stride, rows, columns, &row_totals, false);
      fold_.each_row(&row_totals, 0, 1, rows, &totals, accumulate);
    }
  }

  ReducePlan plan_;
  Fold fold_;
  int bytes_;
  BlockCopy copy_;
  int64_t full_width_;
  int64_t tiles_per_segment_;
  int64_t segments_;  // Of each unit.
  int64_t tasks_;
};

template <typename T, typename Formula>
class ArgKernel : public CpuKernel {
 public:
  ArgKernel(const Reduce& reduce, const KernelSpec& spec, Context& context)
      : CpuKernel(context),
        plan_(ReducePlan::For(reduce, spec)),
        extreme_(FindFold(reduce.combiner == Combiner::kArgMin ? Combiner::kMin : Combiner::kMax,
                          kDTypeOf<T>)),
        copy_(FindBlockCopy(sizeof(int64_t))),
        tasks_(context.TaskCount(plan_.units(),
                                 spec.inputs[0].elements() * (plan_.program.work + 8))) {}

 private:
  struct Leaders {
    T values[ReducePlan::kMaxWidth];
    int64_t positions[ReducePlan::kMaxWidth];

    void Offer(int64_t result, T value, int64_t position) {
      if (position == 0 || Formula::Beats(value, values[result])) {
        values[result] = value;
        positions[result] = position;
      }
    }
  };

  absl::Status Run(const LaunchArguments& arguments) override {
    context().ForEachRange(plan_.units(), tasks_, [&](int64_t first, int64_t last) {
      Leaders leaders;
      int64_t done = 0;
      int64_t position = 0;
      plan_.ForEachTile(arguments.operands, first * plan_.tiles_per_unit,
                        last * plan_.tiles_per_unit,
                        [&](const ReducePlan::Values& values, Block results) {
                          const int64_t width = plan_.Width(values.rows, values.columns);
                          OfferTile(values, position, leaders);
                          position += values.rows * values.columns / width;
                          if (++done < plan_.tiles_per_unit) return;
                          copy_(results, {Address(leaders.positions)}, 1, width);
                          done = position = 0;
                        });
    });
    return absl::OkStatus();
  }

  // `position` is that of the tile's first value among those that it competes with.
  void OfferTile(const ReducePlan::Values& values, int64_t position, Leaders& leaders) const {
    for (int64_t i = 0; i < values.rows; ++i) {
      const T* const row = static_cast<const T*>(values.data) + i * values.row_stride;
      if (plan_.yield == Yield::kResultPerRow) {
        OfferRow(row, values.columns, i, position, leaders);
      } else if (plan_.yield == Yield::kOneResult) {
        OfferRow(row, values.columns, 0, position + i * values.columns, leaders);
      } else {
        for (int64_t j = 0; j < values.columns; ++j) leaders.Offer(j, row[j], position + i);
      }
    }
  }

  // Finds the row's extreme with vectors, and looks for its position only if it leads.
  void OfferRow(const T* row, int64_t count, int64_t result, int64_t position,
                Leaders& leaders) const {
    constexpr int64_t kShortRow = 8;
    T extreme{};
    if (count >= kShortRow) extreme_.each_row(row, 0, 1, count, &extreme, false);
    if (count < kShortRow || scalar::IsNan(extreme)) {
      for (int64_t i = 0; i < count; ++i) leaders.Offer(result, row[i], position + i);
    } else if (position == 0 || Formula::Beats(extreme, leaders.values[result])) {
      leaders.values[result] = extreme;
      leaders.positions[result] = position + (std::find(row, row + count - 1, extreme) - row);
    }
  }

  ReducePlan plan_;
  Fold extreme_;
  BlockCopy copy_;
  int64_t tasks_;
};

}  // namespace

KernelPtr MakeKernel(const Reduce& reduce, const KernelSpec& spec, Context& context) {
  if (reduce.combiner != Combiner::kArgMin && reduce.combiner != Combiner::kArgMax) {
    return std::make_unique<FoldKernel>(reduce, spec, context);
  }
  const DType dtype = reduce.expression.terms[reduce.expression.results[0]].dtype;
  return DispatchComputeType(dtype, [&]<typename T>(T) -> KernelPtr {
    if (reduce.combiner == Combiner::kArgMin) {
      return std::make_unique<ArgKernel<T, scalar::ArgMinCombiner>>(reduce, spec, context);
    }
    return std::make_unique<ArgKernel<T, scalar::ArgMaxCombiner>>(reduce, spec, context);
  });
}

}  // namespace berth::cpu
