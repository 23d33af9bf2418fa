#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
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

// What takes the place of the instruction at each of some positions.
using Replacements = absl::flat_hash_map<int, std::vector<Instruction>>;
void ReplaceInstructions(Program& program, Replacements replacements);

// Whether the instruction is a Map that adds its two inputs and does nothing else.
bool IsAddition(const Instruction& instruction);

// Whether `read` takes the elements of `written` for what they are, and not as a Bitcast does.
inline bool KeepsType(const View& read, const View& written) {
  return read.layout.dtype == written.layout.dtype;
}

// Whether the program itself provides the buffer's memory.
inline bool IsTemporary(const BufferSpec& buffer) {
  return buffer.kind == BufferSpec::Kind::kTemporary || buffer.kind == BufferSpec::Kind::kShared;
}

}  // namespace berth
