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
  if (std::holds_alternative<Map>(spec.primitive) && IsComplex(spec.outputs[0].dtype)) {
    KernelSpec of_parts = spec;
    for (Term& term : std::get<Map>(of_parts.primitive).expression.terms)
      term.dtype = PartType(term.dtype);
    for (Layout& layout : of_parts.inputs) layout = layout.Parts();
    for (Layout& layout : of_parts.outputs) layout = layout.Parts();
    return RunReference(of_parts, operands);
  }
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
