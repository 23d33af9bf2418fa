// The fields of operations and primitives by name, for the printer and the parser alike.
#pragma once

#include <string_view>
#include <type_traits>
#include <vector>

#include "core/ir/module.h"

namespace berth {

// The names of an enumeration's values, in order.
inline std::vector<std::string_view> ValueNames(Combiner) {
  return {"sum", "product", "min", "max", "argmin", "argmax", "replace"};
}
inline std::vector<std::string_view> ValueNames(MatMul::Epilogue) {
  return {"none", "bias", "bias_relu"};
}
inline std::vector<std::string_view> ValueNames(Convolution::Kind) {
  return {"forward", "input_gradient", "filter_gradient"};
}
inline std::vector<std::string_view> ValueNames(Pool::Kind) {
  return {"max", "average", "max_gradient", "average_gradient"};
}
inline std::vector<std::string_view> ValueNames(Random::Distribution) {
  return {"uniform", "normal", "truncated_normal", "bits"};
}
inline std::vector<std::string_view> ValueNames(bool) { return {"false", "true"}; }

// Calls `visit(name, field)` for each field of `kind` that it has, but for a formula.
template <typename Kind, typename Visitor>
void VisitFields(Kind& kind, Visitor visit) {
#define BERTH_FIELD(owner, name) \
  if constexpr (requires { (owner).name; }) visit(#name, (owner).name)
  BERTH_FIELD(kind, name);
  BERTH_FIELD(kind, kind);
  BERTH_FIELD(kind, combiner);
  BERTH_FIELD(kind, combiners);
  BERTH_FIELD(kind, axes);
  BERTH_FIELD(kind, accumulate);
  BERTH_FIELD(kind, epilogue);
  BERTH_FIELD(kind.window, size);
  BERTH_FIELD(kind.window, strides);
  BERTH_FIELD(kind.window, dilations);
  BERTH_FIELD(kind.window, padding_before);
  BERTH_FIELD(kind, groups);
  BERTH_FIELD(kind, descending);
  BERTH_FIELD(kind, distribution);
  BERTH_FIELD(kind, low);
  BERTH_FIELD(kind, high);
  BERTH_FIELD(kind, axis);
  BERTH_FIELD(kind, starts);
  BERTH_FIELD(kind, steps);
  BERTH_FIELD(kind, to_host);
  BERTH_FIELD(kind, pure);
  BERTH_FIELD(kind, waits);
  BERTH_FIELD(kind, expected);
#undef BERTH_FIELD
}

// Calls `visit` with the operation's primitive, or else with its kind.
template <typename AnyOperation, typename Visitor>
void VisitKind(AnyOperation& operation, Visitor visit) {
  if (auto* launch = std::get_if<Launch>(&operation.kind)) {
    std::visit(visit, launch->primitive);
  } else {
    std::visit(visit, operation.kind);
  }
}

}  // namespace berth
