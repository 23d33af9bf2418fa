#pragma once

#include <optional>

#include "core/program/program.h"

namespace berth {

// The same Map over another index space: the one in which its operand `from` becomes `to`. Both
// views must visit each element of one buffer once, in any order. Nothing if they do not, or if
// strides cannot express the other operands in that space.
std::optional<Instruction> Reindex(const Program& program, const Instruction& map, const View& from,
                                   const View& to);

// The part of a Map, which has one output, that computes `slice`. Nothing unless that output is a
// whole buffer, and the slice a range of each of its axes.
std::optional<Instruction> Restrict(const Program& program, const Instruction& map,
                                    const View& slice);

// True only if the views share no element. It tells apart buffers, and equal parts of one buffer.
bool AreDisjoint(const View& a, const View& b);

// Whether the two views put each element at the same place in their buffers.
bool Coincide(const View& a, View b);

}  // namespace berth
