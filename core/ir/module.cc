#include "core/ir/module.h"

#include <algorithm>
#include <numeric>

namespace berth {

static_assert(kOperationNames.size() == std::variant_size_v<Operation::Kind>);
static_assert(kPrimitiveNames.size() == std::variant_size_v<Primitive>);

std::string_view NameOf(const Operation& operation) {
  const auto* launch = std::get_if<Launch>(&operation.kind);
  return launch != nullptr ? kPrimitiveNames[launch->primitive.index()]
                           : kOperationNames[operation.kind.index()];
}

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

bool Module::IsPermutation(const Access& access) const {
  return IsWhole(access) || IsWhole({access.value, access.offset,
                                     Permuted(access.layout, MemoryOrder(access.layout))});
}

std::vector<Access> PlacementsOf(const Operation& operation) {
  const Access& whole = operation.results[0];
  std::vector<Access> places(operation.operands.size(), whole);
  if (const auto* update = std::get_if<SliceUpdate>(&operation.kind)) {
    Layout& layout = places[0].layout;
    layout.shape = operation.operands[0].layout.shape;
    for (int axis = 0; axis < layout.rank(); ++axis) {
      places[0].offset += update->starts[axis] * layout.strides[axis];
      if (layout.shape[axis] > 1) layout.strides[axis] *= update->steps[axis];
    }
    return places;
  }
  const int64_t axis = std::get<Concatenation>(operation.kind).axis;
  int64_t start = 0;
  for (size_t i = 0; i < places.size(); ++i) {
    places[i].offset += start * whole.layout.strides[axis];
    start += places[i].layout.shape[axis] = operation.operands[i].layout.shape[axis];
  }
  return places;
}

Operation CopyOperation(Access source, Access result, int32_t origin) {
  Operation copy{Launch{Map{Expression::Identity(source.layout.dtype)}}};
  copy.operands.push_back(std::move(source));
  copy.results.push_back(std::move(result));
  copy.origin = origin;
  return copy;
}

KernelSpec SpecOf(const Operation& launch) {
  KernelSpec spec{std::get<Launch>(launch.kind).primitive};
  for (const Access& operand : launch.operands) spec.inputs.push_back(operand.layout);
  if (launch.HasBase()) spec.inputs.pop_back();
  for (const Access& result : launch.results) spec.outputs.push_back(result.layout);
  return spec;
}

}  // namespace berth
