#pragma once

#include <optional>

#include "core/program/program.h"

namespace berth {

// The same Map over another index space: the one in which its operand `from` becomes `to`. Both
// views must visit each element of one buffer once, in any order. Nothing if they do not, or if
// strides cannot express the other operands in that space.
std::optional<Instruction> Reindex(const Program& program, const Instruction& map, const View& from,
                                   const View& to);

}  // namespace berth
