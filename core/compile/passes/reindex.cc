#include "core/compile/passes/reindex.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace berth {
namespace {

// The axes of `layout` from the largest stride to the smallest.
Dims MemoryOrder(const Layout& layout) {
  Dims axes(layout.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, std::greater(), [&](int64_t axis) { return layout.strides[axis]; });
  return axes;
}

Layout Permuted(const Layout& layout, const Dims& axes) {
  Layout result{layout.dtype};
  for (const int64_t axis : axes) {
    result.shape.push_back(layout.shape[axis]);
    result.strides.push_back(layout.strides[axis]);
  }
  return result;
}

bool VisitsEachElementOnce(const Program& program, const View& view) {
  return program.IsWhole(
      {view.buffer, view.offset, Permuted(view.layout, MemoryOrder(view.layout))});
}

}  // namespace

std::optional<Instruction> Reindex(const Program& program, const Instruction& map, const View& from,
                                   const View& to) {
  if (from == to) return map;
  const bool keeps_order = from.layout.IsDense() && to.layout.IsDense();
  const bool counts =
      std::ranges::count(map.Launches<Map>()->expression.terms, ScalarOp::kIndex, &Term::op) > 0;
  if (from.layout.dtype != to.layout.dtype || (counts && !keeps_order) ||
      !VisitsEachElementOnce(program, from) || !VisitsEachElementOnce(program, to)) {
    return std::nullopt;
  }

  // All operands as functions of the position in the buffer, over as few runs as possible.
  const Dims order = MemoryOrder(from.layout);
  std::vector<Layout> runs = {Permuted(from.layout, order)};
  for (const View& input : map.inputs) runs.push_back(Permuted(input.layout, order));
  for (const View& output : map.outputs) runs.push_back(Permuted(output.layout, order));
  CoalesceAxes(absl::MakeSpan(runs));

  // Each new axis must lie within one run: `steps` of that run for each of its own.
  const Layout& position = runs[0];
  Dims run_of(to.layout.rank(), -1);
  Dims steps(to.layout.rank());
  for (int axis = 0; axis < to.layout.rank(); ++axis) {
    if (to.layout.shape[axis] == 1) continue;
    const int64_t stride = to.layout.strides[axis];
    int run = 0;
    while (position.strides[run] > stride) ++run;
    if (stride % position.strides[run] != 0 ||
        position.strides[run] * position.shape[run] % (stride * to.layout.shape[axis]) != 0) {
      return std::nullopt;
    }
    run_of[axis] = run;
    steps[axis] = stride / position.strides[run];
  }

  Instruction result = map;
  const Layout* old = &position;
  for (auto* views : {&result.inputs, &result.outputs}) {
    for (View& view : *views) {
      ++old;
      view.layout.shape = to.layout.shape;
      view.layout.strides.assign(to.layout.rank(), 0);
      for (int axis = 0; axis < to.layout.rank(); ++axis) {
        if (run_of[axis] >= 0) view.layout.strides[axis] = old->strides[run_of[axis]] * steps[axis];
      }
    }
  }
  return result;
}

}  // namespace berth
