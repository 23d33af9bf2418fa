#include <algorithm>

#include "absl/container/flat_hash_set.h"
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

// A loop whose end depends on a variable may be waiting for another step.
bool Waits(const Program& program, const Lifetimes& lifetimes, int exit) {
  const int loop = lifetimes.RegionOf(exit);
  absl::flat_hash_set<BufferId> seen;
  for (std::vector<int> pending = {exit}; !pending.empty();) {
    const Instruction& instruction = program.instructions[pending.back()];
    pending.pop_back();
    for (const View& input : instruction.inputs) {
      if (program.buffers[input.buffer].kind == BufferSpec::Kind::kVariable) return true;
      if (!seen.insert(input.buffer).second) continue;
      for (const int write : lifetimes[input.buffer].writes) {
        if (write > loop && write < lifetimes.EndOf(loop)) pending.push_back(write);
      }
    }
  }
  return false;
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
    const bool waits = breaks[at] >= 0 && Waits(program, lifetimes, breaks[at]);
    if (waits || HasEffect(program, program.instructions[at])) keep(at);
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
