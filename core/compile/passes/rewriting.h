#pragma once

#include <vector>

#include "core/program/program.h"

// What several passes do to a program.

namespace berth {

// The formula of a Map or a Reduce, else null.
Expression* ExpressionOf(Instruction& instruction);

// Merges equal inputs and equal terms of a Map or Reduce, and drops those that no result needs.
void TidyExpression(Instruction& instruction);

// Removes an output of a Map. Its terms stay until TidyExpression.
void RemoveOutput(Instruction& map, size_t output);

// Removes the instructions whose flag is set.
void RemoveInstructions(Program& program, const std::vector<bool>& removed);

// Whether the program itself provides the buffer's memory.
inline bool IsTemporary(const BufferSpec& buffer) {
  return buffer.kind == BufferSpec::Kind::kTemporary || buffer.kind == BufferSpec::Kind::kShared;
}

}  // namespace berth
