#include "core/program/lifetimes.h"

#include <algorithm>

namespace berth {

Lifetimes::Lifetimes(const Program& program)
    : uses_(program.buffers.size()),
      regions_(program.instructions.size()),
      closings_(program.instructions.size()),
      loops_(program.instructions.size()) {
  const int count = static_cast<int>(program.instructions.size());
  std::vector<int> open;
  for (int at = 0; at < count; ++at) {
    if (program.instructions[at].ClosesRegion()) {
      closings_[open.back()] = at;
      open.pop_back();
    }
    const int region = regions_[at] = open.empty() ? -1 : open.back();
    loops_[at] = region < 0 || program.instructions[region].Is<Loop>() ? region : loops_[region];
    if (program.instructions[at].OpensRegion()) open.push_back(at);
    if (program.instructions[at].SharesVariables()) sharings_.push_back(at);
  }
  for (size_t id = 0; id < uses_.size(); ++id) {
    uses_[id].is_variable = program.buffers[id].kind == BufferSpec::Kind::kVariable;
  }

  for (int at = 0; at < count; ++at) {
    const Instruction& instruction = program.instructions[at];
    if (instruction.ClosesRegion()) open.pop_back();
    // A branch's input is needed only by the jump, but lasts so that it is released on both paths.
    if (instruction.OpensRegion()) open.push_back(at);
    for (const View& input : instruction.inputs) Touch(input.buffer, at, /*is_write=*/false, open);
    for (const View& output : instruction.outputs) {
      Uses& uses = uses_[output.buffer];
      if (uses.last < 0 && (!uses.is_variable || instruction.Is<BindVariable>())) uses.first = at;
      Touch(output.buffer, at, /*is_write=*/true, open);
    }
  }
  for (const BufferId result : program.results) Touch(result, count, /*is_write=*/false, open);
}

void Lifetimes::Touch(BufferId buffer, int position, bool is_write, const std::vector<int>& open) {
  Uses& uses = uses_[buffer];
  if (is_write) {
    uses.writes.push_back(position);
  } else {
    ++uses.reads;
  }
  uses.last = position;
  const auto outermost = std::ranges::upper_bound(open, uses.first);
  uses.end = std::max(uses.end, outermost == open.end() ? position : closings_[*outermost]);
}

bool Lifetimes::RepeatsSince(int earlier, int position) const {
  return position < std::ssize(loops_) && loops_[position] > earlier;
}

bool Lifetimes::IsWritten(BufferId buffer, int from, int to) const {
  const auto& writes = uses_[buffer].writes;
  const auto write = std::ranges::upper_bound(writes, from);
  return write != writes.end() && *write <= to;
}

bool Lifetimes::MayChange(BufferId buffer, int from, int to) const {
  const auto sharing = std::ranges::upper_bound(sharings_, from);
  return IsWritten(buffer, from, to) ||
         (uses_[buffer].is_variable && sharing != sharings_.end() && *sharing <= to);
}

}  // namespace berth
