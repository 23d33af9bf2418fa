#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/frontends/tensorflow/specializer/stretch.h"

namespace berth {

// An op's own lowering, of inputs that do not grow. Nothing if it fails.
using PlainLowering =
    absl::FunctionRef<std::optional<std::vector<Value>>(absl::Span<const Value> inputs)>;

// Whether an op in a stretch needs LowerGrowing.
bool MeetsGrowth(const Stretch& stretch, std::string_view op, absl::Span<const Value> inputs);

// The outputs, each with its growth. Nothing if padding could reach what counts of them, or if the
// op fails in some iteration: the loop then needs a program for each size.
std::optional<std::vector<Value>> LowerGrowing(Stretch& stretch, std::string_view op,
                                               absl::Span<const Value> inputs, PlainLowering lower);

}  // namespace berth
