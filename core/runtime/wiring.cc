#include "core/runtime/wiring.h"

#include <algorithm>
#include <utility>

namespace berth {
namespace {

using Code = Wiring::Action::Code;
using Kind = BufferSpec::Kind;

constexpr int64_t kElementsPerWork = 64;
constexpr int64_t kMostWork = 1 << 20;

class Wirer {
 public:
  Wirer(const Program& program, const Lifetimes& lifetimes, const Footprint* footprint)
      : program_(program),
        lifetimes_(lifetimes),
        footprint_(footprint),
        registers_(program.buffers.size()),
        releases_(program.instructions.size() + 1) {
    wiring_.places.assign(program.buffers.size(), -1);
    wiring_.block_bytes = footprint == nullptr ? 0 : footprint->block_bytes;
    for (BufferId id = 0; id < std::ssize(program.buffers); ++id) Place(id);
  }

  Wiring Run(const std::vector<Routine>& routines) && {
    for (int at = 0; at < std::ssize(program_.instructions); ++at) {
      const Instruction& instruction = program_.instructions[at];
      if (instruction.IsControl()) {
        WireControl(at);
      } else {
        WireWork(at, routines[at]);
      }
    }
    FindNextUses();
    FindWhereVariablesAreKept();
    return std::move(wiring_);
  }

 private:
  void Place(BufferId id) {
    const BufferSpec& buffer = program_.buffers[id];
    const bool is_constant = !std::holds_alternative<std::monostate>(buffer.constant);
    if (buffer.kind == Kind::kSlot) {
      wiring_.places[id] = wiring_.slot_count++;
      if (is_constant) wiring_.constant_slots.push_back(id);
    } else if (buffer.on_host) {
      registers_[id] = std::exchange(wiring_.register_bytes,
                                     wiring_.register_bytes + (buffer.bytes() + 7) / 8 * 8);
    } else if (!is_constant && (buffer.kind != Kind::kTemporary || footprint_ == nullptr)) {
      AddBase(id);
    }
    if (wiring_.places[id] >= 0 && !is_constant && buffer.kind != Kind::kVariable &&
        lifetimes_[id].end >= 0) {
      releases_[lifetimes_[id].end].push_back(id);
    }
  }

  void AddBase(BufferId id) {
    wiring_.places[id] = Wiring::kFirstBuffer + static_cast<int32_t>(wiring_.base_buffers.size());
    wiring_.base_buffers.push_back(id);
  }

  Wiring::Operand OperandOf(const View& view, int at, bool reads_host) {
    const BufferId id = view.buffer;
    const BufferSpec& buffer = program_.buffers[id];
    if (buffer.kind == Kind::kSlot) {
      const Lifetimes::Uses& uses = lifetimes_[id];
      const bool dies = uses.last == at && !lifetimes_.RepeatsSince(uses.first, at);
      return {wiring_.places[id], dies ? 0 : 1};
    }
    const auto offset = static_cast<uintptr_t>(view.offset * SizeOf(view.layout.dtype));
    if (buffer.on_host) return {Wiring::kRegisters, 0, registers_[id] + offset};
    if (buffer.kind == Kind::kConstant) {
      const auto address =
          reinterpret_cast<uintptr_t>(std::get<HostTensor>(buffer.constant).data());
      if (reads_host) return {Wiring::kAbsolute, 0, address + offset};
      if (wiring_.places[id] < 0) AddBase(id);
    }
    if (wiring_.places[id] >= 0) return {wiring_.places[id], 0, offset};
    return {Wiring::kBlock, 0, footprint_->offsets[id] + offset};
  }

  Wiring::Action& Add(Code code, int at) {
    const auto first = static_cast<int32_t>(wiring_.operands.size());
    return wiring_.actions.emplace_back(
        Wiring::Action{.code = code, .instruction = at, .first_operand = first});
  }

  int32_t next_action() const { return static_cast<int32_t>(wiring_.actions.size()); }

  void WireWork(int at, const Routine& routine) {
    const Instruction& instruction = program_.instructions[at];
    const bool on_host = routine.scalar != nullptr || routine.reference != nullptr;
    Wiring::Action& action = Add(routine.kernel != nullptr   ? Code::kKernel
                                 : routine.scalar != nullptr ? Code::kScalar
                                 : on_host                   ? Code::kReference
                                                             : Code::kOther,
                                 at);
    action.routine = &routine;
    action.checks = instruction.Launches<CheckRange>() != nullptr;
    int64_t elements = action.code == Code::kOther ? 16 * kElementsPerWork : 0;
    for (size_t i = 0; i < instruction.inputs.size(); ++i) {
      const bool by_value = routine.kernel != nullptr && IsPassedByValue(program_, instruction, i);
      wiring_.operands.push_back(OperandOf(instruction.inputs[i], at, on_host || by_value));
      elements = std::max(elements, instruction.inputs[i].layout.elements());
    }
    for (const View& output : instruction.outputs) {
      const Wiring::Operand& operand =
          wiring_.operands.emplace_back(OperandOf(output, at, on_host));
      elements = std::max(elements, output.layout.elements());
      action.writes_shared |= operand.place >= Wiring::kFirstBuffer &&
                              (instruction.Is<Launch>() || instruction.Is<Transfer>());
    }
    action.operand_count = static_cast<int32_t>(wiring_.operands.size()) - action.first_operand;
    action.work += static_cast<int32_t>(std::min(elements / kElementsPerWork, kMostWork));
    action.releases = std::move(releases_[at]);
  }

  void WireControl(int at) {
    const Instruction& instruction = program_.instructions[at];
    if (instruction.Is<Loop>()) {
      loop_starts_.push_back(next_action());
      return;
    }
    if (!instruction.ClosesRegion()) {
      const bool skips_if_true = instruction.Is<If>() && !std::get<If>(instruction.op).expected;
      forward_jumps_.push_back(next_action());
      Add(skips_if_true ? Code::kJumpIfTrue : Code::kJumpIfFalse, at).operand_count = 1;
      wiring_.operands.push_back(OperandOf(instruction.inputs[0], at, /*reads_host=*/true));
      return;
    }
    if (instruction.Is<EndLoop>()) {
      Add(Code::kJump, at).target = loop_starts_.back();
      loop_starts_.pop_back();
    }
    wiring_.actions[forward_jumps_.back()].target = next_action();
    forward_jumps_.pop_back();
    if (!releases_[at].empty()) Add(Code::kNothing, at).releases = std::move(releases_[at]);
  }

  // From each place that shares the variables up to their last use before the next such place. So
  // an update is whole, and a read that has been forwarded finds what it would have copied.
  void FindWhereVariablesAreKept() {
    const auto is_variable = [&](const View& view) { return lifetimes_[view.buffer].is_variable; };
    std::vector<bool> kept(program_.instructions.size());
    bool is_used_later = false;
    for (size_t at = kept.size(); at-- > 0;) {
      const Instruction& instruction = program_.instructions[at];
      is_used_later = !instruction.SharesVariables() &&
                      (is_used_later || std::ranges::any_of(instruction.inputs, is_variable) ||
                       std::ranges::any_of(instruction.outputs, is_variable));
      kept[at] = is_used_later;
    }
    for (Wiring::Action& action : wiring_.actions) {
      action.keeps_variables = kept[action.instruction];
    }
  }

  // After its last use a base is next used by the next run of the program.
  void FindNextUses() {
    std::vector<int32_t>& next = wiring_.first_uses;
    next.resize(Wiring::kFirstBuffer + wiring_.base_buffers.size());
    for (const int32_t lap : {next_action(), 0}) {
      for (int32_t at = next_action(); at-- > 0;) {
        const Wiring::Action& action = wiring_.actions[at];
        const Instruction& instruction = program_.instructions[action.instruction];
        if (!instruction.Is<Launch>()) continue;
        const auto operands =
            absl::MakeSpan(wiring_.operands).subspan(action.first_operand, action.operand_count);
        for (Wiring::Operand& operand : operands) operand.next_use = next[operand.place];
        for (const Wiring::Operand& operand : operands) next[operand.place] = lap + at;
      }
    }
  }

  const Program& program_;
  const Lifetimes& lifetimes_;
  const Footprint* footprint_;
  Wiring wiring_;
  std::vector<int64_t> registers_;
  std::vector<std::vector<BufferId>> releases_;  // By instruction.
  std::vector<int32_t> loop_starts_;
  std::vector<int32_t> forward_jumps_;
};

}  // namespace

Wiring Wiring::Of(const Program& program, const Lifetimes& lifetimes,
                  const std::vector<Routine>& routines, const Footprint* footprint) {
  return Wirer(program, lifetimes, footprint).Run(routines);
}

bool IsPassedByValue(const Program& program, const Instruction& launch, size_t input) {
  const View& view = launch.inputs[input];
  const BufferSpec& buffer = program.buffers[view.buffer];
  if (launch.Launches<Random>() != nullptr) return true;
  const bool takes_scalars =
      launch.Is<Launch>() && FormulaOf(std::get<Launch>(launch.op).primitive) != nullptr;
  return takes_scalars && view.layout.IsUniform() &&
         (buffer.on_host || buffer.kind == Kind::kConstant);
}

}  // namespace berth
