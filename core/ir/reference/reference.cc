#include "core/ir/reference/reference.h"

#include <type_traits>
#include <variant>

#include "core/ir/reference/dispatch.h"
#include "core/ir/reference/primitives.h"

namespace berth {
namespace {

std::optional<RangeViolation> FindViolation(const CheckRange& range, const Layout& layout,
                                            const void* values) {
  for (int64_t position = 0, count = layout.elements(); position < count; ++position) {
    const int64_t value = IndexAt(values, layout.dtype, position);
    if (value < range.low || value >= range.high) return RangeViolation{position, value};
  }
  return std::nullopt;
}

}  // namespace

std::optional<RangeViolation> RunReference(const KernelSpec& spec, void* const* operands) {
  return std::visit(
      [&]<typename Kind>(const Kind& primitive) -> std::optional<RangeViolation> {
        if constexpr (std::is_same_v<Kind, CheckRange>) {
          return FindViolation(primitive, spec.inputs[0], operands[0]);
        } else {
          reference::Run(primitive, spec, operands);
          return std::nullopt;
        }
      },
      spec.primitive);
}

}  // namespace berth
