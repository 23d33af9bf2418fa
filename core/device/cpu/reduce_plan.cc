#include "core/device/cpu/reduce_plan.h"

#include <algorithm>

#include "core/device/cpu/tile_compiler.h"
#include "core/ir/row_layouts.h"

namespace berth::cpu {
namespace {

// Tiles of an input that is read where it lies need no registers.
constexpr int64_t kInPlaceTile = 4096;

// Keeps the chains of additions down the columns of one tile short.
constexpr int64_t kMostFoldedRows = 256;

}  // namespace

ReducePlan ReducePlan::For(const Reduce& reduce, const KernelSpec& spec) {
  const auto output = static_cast<int>(spec.inputs.size());
  const size_t leader =
      std::ranges::max_element(spec.inputs, {}, DistinctElements) - spec.inputs.begin();
  std::vector<Layout> layouts = spec.inputs;
  int kept = layouts[0].rank() - reduce.axes;
  layouts.push_back(OneForEachRow(spec.outputs[0].dtype, layouts[0].shape, reduce.axes));
  layouts = OperandLayouts(reduce.expression, std::move(layouts));

  // The position that an arg combiner gives depends on the order of the reduced axes.
  const bool ordered = reduce.combiner == Combiner::kArgMin || reduce.combiner == Combiner::kArgMax;
  SortAxes(layouts, leader, 0, kept);
  if (!ordered) SortAxes(layouts, leader, kept, layouts[0].rank());
  kept = CoalesceAxes(absl::MakeSpan(layouts), kept);
  if (kept == layouts[0].rank()) InsertAxis(layouts, kept);
  if (kept == 0) InsertAxis(layouts, kept++);

  const Layout& lead = layouts[leader];
  const int last = lead.rank() - 1;
  const bool across = FastestAxis(lead, 0, last + 1) == kept - 1;
  const int column_axis = across ? kept - 1 : last;
  const int row_axis = across ? last : last - 1;
  const Yield yield = across            ? Yield::kResultPerColumn
                      : row_axis < kept ? Yield::kResultPerRow
                                        : Yield::kOneResult;

  const bool in_place =
      reduce.expression.IsIdentity() && output == 1 && lead.strides[column_axis] == 1;
  const int64_t capacity = in_place ? kInPlaceTile : TileCapacity(reduce.expression);
  const int64_t length = lead.shape[column_axis];
  const auto [rows, columns] =
      ShapeTile(length, across && length > kMaxWidth ? std::min(capacity, kMaxWidth) : capacity,
                across ? kMostFoldedRows : kMaxWidth);

  ReducePlan plan{TileGrid(layouts, {row_axis, rows}, {column_axis, columns}), yield, output};
  plan.tiles_per_unit = plan.grid.TilesFrom(kept);
  plan.result_stride = layouts[output].strides[kept - 1];
  if (in_place) {
    plan.program = {.result = {.base = 1}, .work = 1 + SizeOf(lead.dtype)};
    plan.input_row_stride = lead.strides[row_axis];
  } else {
    plan.program = CompileValues(reduce.expression, layouts, plan.grid);
  }
  return plan;
}

}  // namespace berth::cpu
