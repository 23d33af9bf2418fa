#include <algorithm>

#include "core/device/cpu/kernels.h"
#include "core/device/cpu/tile_compiler.h"

namespace berth::cpu {
namespace {

// A copy needs no registers, so its tiles are limited only by the cache lines that they touch.
constexpr int64_t kCopyTile = 4096;

// From this length on, running each row by itself costs less than copying rows into flat tiles.
constexpr int64_t kLongRow = 256;

// The operands with as few axes as will do, but at least two, ordered as the first output is.
std::vector<Layout> Arrange(const Expression& expression, const KernelSpec& spec) {
  std::vector<Layout> layouts = spec.inputs;
  layouts.insert(layouts.end(), spec.outputs.begin(), spec.outputs.end());
  layouts = OperandLayouts(expression, std::move(layouts));
  SortAxes(layouts, spec.inputs.size(), 0, layouts[0].rank());
  CoalesceAxes(absl::MakeSpan(layouts));
  while (layouts[0].rank() < 2) InsertAxis(layouts, 0);
  return layouts;
}

TileGrid ChooseTiles(const std::vector<Layout>& layouts, int64_t capacity, bool copies_anyway) {
  const Shape& shape = layouts[0].shape;
  const int last = layouts[0].rank() - 1;
  for (const Layout& layout : layouts) {
    // An operand that is transposed needs tiles that are long in its direction too.
    const int fastest = FastestAxis(layout, 0, last + 1);
    if (fastest < 0 || fastest == last || layout.strides[last] == 0) continue;
    const int64_t side = capacity >= 1024 ? 32 : 8;
    const int64_t columns = std::min(shape[last], capacity / std::min(shape[fastest], side));
    return {layouts, {fastest, capacity / columns}, {last, columns}};
  }
  const bool by_row = shape[last] >= kLongRow && !copies_anyway;
  const auto [rows, columns] = ShapeTile(shape[last], capacity, by_row ? 1 : capacity);
  return {layouts, {last - 1, rows}, {last, columns}};
}

class MapKernel : public CpuKernel {
 public:
  MapKernel(const Expression& expression, const KernelSpec& spec,
            const std::vector<Layout>& layouts, Context& context)
      : CpuKernel(context, OnFault::kSkip),
        operands_(static_cast<int>(spec.inputs.size() + spec.outputs.size())),
        grid_(ChooseTiles(layouts, TileCapacity(expression), false)),
        program_(CompileMap(expression, layouts, static_cast<int>(spec.inputs.size()), grid_)),
        tasks_(context.TaskCount(grid_.tiles(), layouts[0].elements() * program_.work)) {}

 private:
  absl::Status Run(const LaunchArguments& arguments) override {
    context().ForEachRange(grid_.tiles(), tasks_, [&](int64_t first, int64_t last) {
      TileProgram::Scratchpad pad;
      program_.Begin(arguments.operands, operands_, pad);
      grid_.ForEachTile(first, last, pad.operands(), [&](int64_t rows, int64_t columns) {
        program_.RunTile(rows, columns, pad);
      });
    });
    return absl::OkStatus();
  }

  int operands_;
  TileGrid grid_;
  TileProgram program_;
  int64_t tasks_;
};

class CopyKernel : public CpuKernel {
 public:
  CopyKernel(const std::vector<Layout>& layouts, Context& context)
      : CpuKernel(context, OnFault::kSkip),
        grid_(ChooseTiles(layouts, kCopyTile, true)),
        copy_(FindBlockCopy(SizeOf(layouts[0].dtype))),
        from_(grid_.BlockOf(layouts[0])),
        to_(grid_.BlockOf(layouts[1])),
        tasks_(context.TaskCount(
            grid_.tiles(), layouts[0].elements() * SizeOf(layouts[0].dtype) * 2 * kByteWork)) {}

 private:
  absl::Status Run(const LaunchArguments& arguments) override {
    context().ForEachRange(grid_.tiles(), tasks_, [&](int64_t first, int64_t last) {
      uintptr_t addresses[] = {reinterpret_cast<uintptr_t>(arguments.operands[0]),
                               reinterpret_cast<uintptr_t>(arguments.operands[1])};
      grid_.ForEachTile(first, last, addresses, [&](int64_t rows, int64_t columns) {
        copy_({addresses[1], to_.row_stride, to_.column_stride},
              {addresses[0], from_.row_stride, from_.column_stride}, rows, columns);
      });
    });
    return absl::OkStatus();
  }

  TileGrid grid_;
  BlockCopy copy_;
  Block from_;
  Block to_;
  int64_t tasks_;
};

}  // namespace

KernelPtr MakeKernel(const Map& map, const KernelSpec& spec, Context& context) {
  const std::vector<Layout> layouts = Arrange(map.expression, spec);
  if (map.expression.IsIdentity() && spec.inputs.size() == 1) {
    return std::make_unique<CopyKernel>(layouts, context);
  }
  return std::make_unique<MapKernel>(map.expression, spec, layouts, context);
}

}  // namespace berth::cpu
