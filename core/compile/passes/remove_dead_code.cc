#include <algorithm>

#include "core/compile/passes/passes.h"
#include "core/compile/passes/rewriting.h"
#include "core/program/lifetimes.h"

namespace berth {
namespace {

bool HasEffect(const Program& program, const Instruction& instruction) {
  if (const auto* host = std::get_if<HostInstruction>(&instruction.op)) return !host->pure;
  return instruction.Launches<CheckRange>() != nullptr ||
         std::ranges::any_of(instruction.outputs, [&](const View& output) {
           return program.buffers[output.buffer].kind == BufferSpec::Kind::kVariable;
         });
}

}  // namespace

void RemoveDeadCode(Program& program) {
  const Lifetimes lifetimes(program);
  const int count = static_cast<int>(program.instructions.size());
  std::vector<int> breaks(count, -1);  // By the position of their loop.
  for (int at = 0; at < count; ++at) {
    if (program.instructions[at].Is<BreakUnless>()) breaks[lifetimes.RegionOf(at)] = at;
  }

  std::vector<bool> dead(count, true);
  std::vector<bool> needed(program.buffers.size());
  std::vector<int> pending;
  const auto keep = [&](int at) {
    if (at < 0 || !dead[at]) return;
    dead[at] = false;
    pending.push_back(at);
  };
  const auto need = [&](BufferId buffer) {
    if (needed[buffer]) return;
    needed[buffer] = true;
    std::ranges::for_each(lifetimes[buffer].writes, keep);
  };
  std::ranges::for_each(program.results, need);
  for (int at = 0; at < count; ++at) {
    if (HasEffect(program, program.instructions[at])) keep(at);
  }
  while (!pending.empty()) {
    const int at = pending.back();
    pending.pop_back();
    for (const View& input : program.instructions[at].inputs) need(input.buffer);
    keep(lifetimes.RegionOf(at));
    if (program.instructions[at].OpensRegion()) {
      keep(lifetimes.EndOf(at));
      keep(breaks[at]);
    }
  }
  RemoveInstructions(program, dead);
}

}  // namespace berth
