#include <algorithm>
#include <optional>

#include "core/compile/passes/passes.h"
#include "core/compile/passes/rewriting.h"
#include "core/program/lifetimes.h"

namespace berth {
namespace {

using Kind = BufferSpec::Kind;

bool CanForward(const Program& program, const Lifetimes& lifetimes, int at) {
  const Instruction& copy = program.instructions[at];
  const View& from = copy.inputs[0];
  const View& to = copy.outputs[0];
  const BufferSpec& source = program.buffers[from.buffer];
  const BufferSpec& target = program.buffers[to.buffer];
  const Lifetimes::Uses& uses = lifetimes[to.buffer];
  if (!IsTemporary(target) || uses.writes.size() != 1 || !program.IsWhole(to) ||
      !program.IsWhole(from) || lifetimes.IsWritten(from.buffer, at, uses.end)) {
    return false;
  }
  // A copy that outlives its region also outlives the iteration that made it.
  const int region = lifetimes.RegionOf(at);
  if (source.kind != Kind::kVariable && region >= 0 && uses.end > lifetimes.EndOf(region))
    return false;
  if (target.kind != Kind::kShared || source.kind == Kind::kVariable) return true;

  // A box keeps the source, which must then never change: a variable would be copied in time.
  const auto& writes = lifetimes[from.buffer].writes;
  return source.kind != Kind::kConstant && (writes.empty() || writes.back() < at) &&
         !lifetimes.RepeatsSince(-1, at);
}

// A box keeps the variable's storage, so that a step which writes meanwhile must copy it first.
std::vector<Instruction> ShareInsteadOfCopying(Program& program, const Instruction& copy) {
  const View slot = {program.AddBuffer({.kind = Kind::kSlot, .origin = copy.origin})};
  BufferSpec& target = program.buffers[copy.outputs[0].buffer];
  target.kind = Kind::kUnboxed;
  target.snapshot_of = copy.inputs[0].buffer;
  return {{Box{}, copy.inputs, {slot}, copy.origin}, {Unbox{}, {slot}, copy.outputs, copy.origin}};
}

}  // namespace

void ForwardCopies(Program& program) {
  const Lifetimes lifetimes(program);
  std::vector<BufferId> sources(program.buffers.size(), -1);
  Replacements replacements;
  for (int at = 0; at < std::ssize(program.instructions); ++at) {
    Instruction& instruction = program.instructions[at];
    for (View& input : instruction.inputs) {
      if (sources[input.buffer] >= 0) input.buffer = sources[input.buffer];
    }
    if (!instruction.IsCopy() || !CanForward(program, lifetimes, at)) continue;
    const BufferId target = instruction.outputs[0].buffer;
    if (std::get<Launch>(instruction.op).is_snapshot &&
        lifetimes.MayChange(instruction.inputs[0].buffer, at, lifetimes[target].end)) {
      replacements[at] = ShareInsteadOfCopying(program, instruction);
      continue;
    }
    BufferSpec& source = program.buffers[instruction.inputs[0].buffer];
    if (source.kind == Kind::kTemporary) source.kind = program.buffers[target].kind;
    sources[target] = instruction.inputs[0].buffer;
    replacements[at] = {};
  }
  ReplaceInstructions(program, std::move(replacements));
}

}  // namespace berth
