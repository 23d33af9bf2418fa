#pragma once

#include <optional>

#include "core/ir/module.h"

namespace berth {

// The same Map over another index space: the one in which its operand `from` becomes `to`. Both
// accesses must visit each element of one value once, in any order. Nothing if they do not, or if
// strides cannot express the other operands in that space.
std::optional<Operation> Reindex(const Module& module, const Operation& map, const Access& from,
                                 const Access& to);

// The part of a Map, which has one result, that computes `slice`. Nothing unless that result is in
// order, and the slice a range of each of its axes.
std::optional<Operation> Restrict(const Module& module, const Operation& map, const Access& slice);

}  // namespace berth
