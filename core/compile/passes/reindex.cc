#include "core/compile/passes/reindex.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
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

bool UsesIndex(const Instruction& map) {
  return std::ranges::count(map.Launches<Map>()->expression.terms, ScalarOp::kIndex, &Term::op) > 0;
}

// How far the axes with strides below `limit` lead from the first element.
int64_t Reach(const Layout& layout, int64_t limit = std::numeric_limits<int64_t>::max()) {
  int64_t reach = 0;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const int64_t step = std::abs(layout.strides[axis]);
    if (step < limit) reach += (layout.shape[axis] - 1) * step;
  }
  return reach;
}

}  // namespace

std::optional<Instruction> Reindex(const Program& program, const Instruction& map, const View& from,
                                   const View& to) {
  if (from == to) return map;
  const bool keeps_order = from.layout.IsDense() && to.layout.IsDense();
  if (from.layout.dtype != to.layout.dtype || (UsesIndex(map) && !keeps_order) ||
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

std::optional<Instruction> Restrict(const Program& program, const Instruction& map,
                                    const View& slice) {
  const Layout& whole = map.outputs[0].layout;
  if (UsesIndex(map) || !program.IsWhole(map.outputs[0]) || slice.layout.dtype != whole.dtype ||
      slice.layout.rank() != whole.rank()) {
    return std::nullopt;
  }
  const Dims strides = Layout::Dense(whole.dtype, whole.shape).strides;
  Instruction part = map;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const int64_t start = slice.offset / strides[axis] % whole.shape[axis];
    const int64_t size = slice.layout.shape[axis];
    if (start + size > whole.shape[axis] ||
        (size > 1 && slice.layout.strides[axis] != strides[axis])) {
      return std::nullopt;
    }
    for (View& input : part.inputs) {
      input.offset += start * input.layout.strides[axis];
      input.layout.shape[axis] = size;
    }
  }
  part.outputs = {slice};
  return part;
}

bool Coincide(const View& a, View b) {
  if (SizeOf(a.layout.dtype) != SizeOf(b.layout.dtype)) return false;
  b.layout.dtype = a.layout.dtype;
  return a.offset == b.offset && a.layout == b.layout;
}

bool AreDisjoint(const View& a, const View& b) {
  if (a.buffer != b.buffer) return true;
  if (a.layout != b.layout) return false;
  const Layout& layout = a.layout;
  const int64_t distance = std::abs(a.offset - b.offset);
  if (distance > Reach(layout)) return true;

  // Otherwise they must lie side by side in rows that all start at multiples of one stride.
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const int64_t row = std::abs(layout.strides[axis]);
    const auto keeps_to_rows = [row](int64_t stride) {
      return std::abs(stride) < row || stride % row == 0;
    };
    if (row == 0 || !std::ranges::all_of(layout.strides, keeps_to_rows)) continue;
    const int64_t width = Reach(layout, row);
    if (distance % row > width && distance % row < row - width) return true;
  }
  return false;
}

}  // namespace berth
