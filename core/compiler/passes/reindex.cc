#include "core/compiler/passes/reindex.h"

#include <algorithm>
#include <vector>

namespace berth {
namespace {

bool UsesIndex(const Operation& map) {
  return std::ranges::count(map.Launches<Map>()->expression.terms, ScalarOp::kIndex, &Term::op) > 0;
}

}  // namespace

std::optional<Operation> Reindex(const Module& module, const Operation& map, const Access& from,
                                 const Access& to) {
  if (from == to) return map;
  const bool keeps_order = from.layout.IsDense() && to.layout.IsDense();
  if ((UsesIndex(map) && !keeps_order) || !module.IsPermutation(from) ||
      !module.IsPermutation(to)) {
    return std::nullopt;
  }

  // All operands as functions of the position in the value, over as few runs as possible.
  const Dims order = MemoryOrder(from.layout);
  std::vector<Layout> runs = {Permuted(from.layout, order)};
  for (const Access& input : map.operands) runs.push_back(Permuted(input.layout, order));
  for (const Access& output : map.results) runs.push_back(Permuted(output.layout, order));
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

  Operation result = map;
  const Layout* old = &position;
  for (auto* accesses : {&result.operands, &result.results}) {
    for (Access& access : *accesses) {
      ++old;
      access.layout.shape = to.layout.shape;
      access.layout.strides.assign(to.layout.rank(), 0);
      for (int axis = 0; axis < to.layout.rank(); ++axis) {
        if (run_of[axis] >= 0)
          access.layout.strides[axis] = old->strides[run_of[axis]] * steps[axis];
      }
    }
  }
  return result;
}

std::optional<Operation> Restrict(const Module& module, const Operation& map, const Access& slice) {
  const Layout& whole = map.results[0].layout;
  if (UsesIndex(map) || !module.IsWhole(map.results[0]) || slice.layout.rank() != whole.rank()) {
    return std::nullopt;
  }
  const Dims strides = Layout::Dense(whole.dtype, whole.shape).strides;
  Operation part = map;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const int64_t start = slice.offset / strides[axis] % whole.shape[axis];
    const int64_t size = slice.layout.shape[axis];
    if (start + size > whole.shape[axis] ||
        (size > 1 && slice.layout.strides[axis] != strides[axis])) {
      return std::nullopt;
    }
    for (Access& input : part.operands) {
      input.offset += start * input.layout.strides[axis];
      input.layout.shape[axis] = size;
    }
  }
  part.results = {slice};
  return part;
}

}  // namespace berth
