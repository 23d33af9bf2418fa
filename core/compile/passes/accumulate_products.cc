#include <algorithm>

#include "core/compile/passes/passes.h"
#include "core/compile/passes/rewriting.h"
#include "core/program/lifetimes.h"

namespace berth {
namespace {

// For a map "x = x + y": y. Otherwise null.
const View* AddendOf(const Instruction& instruction) {
  if (!IsAddition(instruction)) return nullptr;
  for (int i = 0; i < 2; ++i) {
    if (instruction.inputs[i] == instruction.outputs[0]) return &instruction.inputs[1 - i];
  }
  return nullptr;
}

}  // namespace

void AccumulateProducts(Program& program) {
  const Lifetimes lifetimes(program);
  std::vector<bool> removed(program.instructions.size());
  for (int at = 0; at < std::ssize(program.instructions); ++at) {
    const View* addend = AddendOf(program.instructions[at]);
    if (addend == nullptr) continue;
    const Lifetimes::Uses& uses = lifetimes[addend->buffer];
    const View total = program.instructions[at].outputs[0];
    // Unlike a map, a product writes its output even after a fault, so that cannot be a variable.
    if (!IsTemporary(program.buffers[total.buffer]) || uses.first < 0 || uses.reads != 1 ||
        uses.writes.size() != 1 || !program.IsWhole(*addend) || !total.layout.IsDense() ||
        program.buffers[total.buffer].on_host ||
        lifetimes.RegionOf(uses.first) != lifetimes.RegionOf(at)) {
      continue;
    }
    Instruction& product = program.instructions[uses.first];
    const auto changes = [&](const View& factor) {
      return factor.buffer == total.buffer || lifetimes.MayChange(factor.buffer, uses.first, at);
    };
    if (product.Launches<MatMul>() == nullptr || product.Launches<MatMul>()->accumulate ||
        !KeepsType(*addend, product.outputs[0]) || !program.IsWhole(product.outputs[0]) ||
        program.RunsOnHost(product) || std::ranges::any_of(product.inputs, changes)) {
      continue;
    }
    product.Launches<MatMul>()->accumulate = true;
    product.outputs[0].buffer = total.buffer;
    product.outputs[0].offset = total.offset;
    program.instructions[at] = std::move(product);
    removed[uses.first] = true;
  }
  RemoveInstructions(program, removed);
}

}  // namespace berth
