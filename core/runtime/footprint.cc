#include "core/runtime/footprint.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "core/memory/tag.h"

namespace berth {
namespace {

using Kind = BufferSpec::Kind;

int64_t SaturatingAdd(int64_t a, int64_t b) { return AlignedBytes(a + AlignedBytes(b)); }

// The buffer that `slot` shares, or -1.
BufferId BoxedIn(const Program& program, const Lifetimes& lifetimes, BufferId slot) {
  if (lifetimes[slot].first < 0) return -1;
  const Instruction& box = program.instructions[lifetimes[slot].first];
  if (!box.Is<Box>() || std::get<Box>(box.op).to_host) return -1;
  const BufferSpec& buffer = program.buffers[box.inputs[0].buffer];
  return buffer.kind == Kind::kShared && !buffer.on_host ? box.inputs[0].buffer : -1;
}

// For each buffer: where the program stops holding memory for it, or -1 if it never does.
std::vector<int> FindEnds(const Program& program, const Lifetimes& lifetimes,
                          const std::vector<bool>& uploaded) {
  const int count = static_cast<int>(program.instructions.size());
  std::vector<int> ends(program.buffers.size(), -1);
  std::vector<bool> is_uploaded(program.buffers.size());
  for (size_t i = 0; i < uploaded.size(); ++i) is_uploaded[program.parameters[i]] = uploaded[i];
  for (BufferId id = 0; id < std::ssize(ends); ++id) {
    const BufferSpec& buffer = program.buffers[id];
    const Lifetimes::Uses& uses = lifetimes[id];
    if (buffer.on_host || uses.first < 0 || buffer.kind == Kind::kSlot) continue;
    const Instruction& definition = program.instructions[uses.first];
    if (buffer.kind == Kind::kVariable) {
      const BufferId adopted = BoxedIn(program, lifetimes, definition.inputs[0].buffer);
      ends[adopted >= 0 ? adopted : id] = count;
    } else if (buffer.kind != Kind::kUnboxed || is_uploaded[definition.inputs[0].buffer]) {
      ends[id] = std::max(ends[id], uses.end);
    }
  }
  for (const BufferId result : program.results) {
    if (const BufferId kept = BoxedIn(program, lifetimes, result); kept >= 0) ends[kept] = count;
  }
  return ends;
}

int64_t OperandBytes(const Program& program, const Instruction& instruction) {
  absl::InlinedVector<BufferId, 8> seen;
  int64_t bytes = 0;
  for (const auto* views : {&instruction.inputs, &instruction.outputs}) {
    for (const View& view : *views) {
      const BufferSpec& buffer = program.buffers[view.buffer];
      if (buffer.on_host || buffer.kind == Kind::kSlot || std::ranges::count(seen, view.buffer) > 0)
        continue;
      seen.push_back(view.buffer);
      bytes = SaturatingAdd(bytes, buffer.bytes());
    }
  }
  return bytes;
}

}  // namespace

Footprint Footprint::Of(const Program& program, const Lifetimes& lifetimes,
                        const std::vector<bool>& uploaded) {
  Footprint footprint;
  std::vector<bool> in_branch(program.instructions.size());
  for (int at = 0; at < std::ssize(in_branch); ++at) {
    const Instruction& instruction = program.instructions[at];
    const int region = lifetimes.RegionOf(at);
    in_branch[at] = region >= 0 && (in_branch[region] || program.instructions[region].Is<If>());
    footprint.is_lower_bound |= instruction.Is<Box>() && lifetimes.RepeatsSince(-1, at);
    if (in_branch[at] || !instruction.Is<Launch>()) continue;
    footprint.largest_instruction_bytes =
        std::max(footprint.largest_instruction_bytes, OperandBytes(program, instruction));
  }

  const std::vector<int> ends = FindEnds(program, lifetimes, uploaded);
  std::vector<BufferUse> in_block;
  std::vector<BufferUse> apart;
  std::vector<BufferUse> certain;
  for (BufferId id = 0; id < std::ssize(ends); ++id) {
    const BufferSpec& buffer = program.buffers[id];
    if (buffer.kind == Kind::kVariable && lifetimes[id].first < 0) {
      footprint.variable_bytes = SaturatingAdd(footprint.variable_bytes, buffer.bytes());
    }
    if (ends[id] < 0) continue;
    const BufferUse use{buffer.bytes(), lifetimes[id].first, ends[id]};
    footprint.buffers.push_back(id);
    footprint.uses.push_back(use);
    (buffer.kind == Kind::kTemporary ? in_block : apart).push_back(use);
    if (!in_branch[use.first]) certain.push_back(use);
  }

  const MemoryPlan plan = PlanMemory(in_block);
  footprint.block_bytes = plan.block_bytes;
  footprint.planned_bytes = SaturatingAdd(plan.block_bytes, MeasurePeak(apart).live_bytes_bound);
  const MemoryPlan least = MeasurePeak(certain);
  footprint.least_bytes = least.live_bytes_bound;

  footprint.offsets.resize(program.buffers.size());
  auto offset = plan.offsets.begin();
  int64_t largest = -1;
  for (size_t i = 0; i < footprint.buffers.size(); ++i) {
    const BufferId id = footprint.buffers[i];
    const BufferUse& use = footprint.uses[i];
    if (program.buffers[id].kind == Kind::kTemporary) footprint.offsets[id] = *offset++;
    if (use.first <= least.peak_instruction && least.peak_instruction <= use.last &&
        use.bytes > largest) {
      largest = use.bytes;
      footprint.largest_at_peak = id;
    }
  }
  return footprint;
}

}  // namespace berth
