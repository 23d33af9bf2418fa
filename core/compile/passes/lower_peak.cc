#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "core/compile/passes/passes.h"
#include "core/program/lifetimes.h"

namespace berth {
namespace {

using Kind = BufferSpec::Kind;

// For less than this, a launch is better left beside the others that use its operands.
constexpr int64_t kLeastSavedBytes = 32 << 10;

// Moves each launch as early as it can go, if it ends more memory than it begins. Memory and
// dependences look the same in reverse, so on a reversed program this makes tensors as late as
// they can be. Either way no more bytes are live at the places that a launch passes.
class Mover {
 public:
  Mover(Program& program, bool backwards)
      : program_(program), backwards_(backwards), buffers_(program.buffers.size()) {
    const Lifetimes lifetimes(program);
    const int last = static_cast<int>(program.instructions.size()) - 1;
    for (BufferId id = 0; id < std::ssize(buffers_); ++id) {
      const Lifetimes::Uses& uses = lifetimes[id];
      buffers_[id].begin = backwards ? last - uses.end : uses.first;
      buffers_[id].end = backwards ? last - uses.first : uses.end;
    }
  }

  void Run() {
    std::vector<Instruction>& code = program_.instructions;
    if (backwards_) std::ranges::reverse(code);
    std::vector<std::pair<int, int>> order;  // The place that each follows, and its old position.
    order.reserve(code.size());
    for (int at = 0; at < std::ssize(code); ++at) {
      const int place = BestPlace(at);
      Record(code[at], place);
      order.emplace_back(place, at);
    }
    if (!std::ranges::is_sorted(order)) {
      std::ranges::sort(order);
      std::vector<Instruction> old = std::exchange(code, {});
      code.reserve(old.size());
      for (const auto& [place, at] : order) code.push_back(std::move(old[at]));
    }
    if (backwards_) std::ranges::reverse(code);
  }

 private:
  struct Accesses {
    int begin = -1;
    int end = -1;
    int last_write = -1;
    int last_access = -1;
  };

  int BestPlace(int at) const {
    const Instruction& launch = program_.instructions[at];
    if (!launch.Is<Launch>() || launch.outputs.empty()) return at;
    int place = last_control_;
    absl::InlinedVector<BufferId, 8> operands;
    for (const auto* views : {&launch.inputs, &launch.outputs}) {
      for (const View& view : *views) {
        const Accesses& accesses = buffers_[view.buffer];
        place =
            std::max(place, views == &launch.inputs ? accesses.last_write : accesses.last_access);
        // Whether a variable has changed shows when a step fails or waits.
        if (program_.buffers[view.buffer].kind == Kind::kVariable) {
          place = std::max(place, last_effect_);
        } else if (std::ranges::count(operands, view.buffer) == 0) {
          operands.push_back(view.buffer);
        }
      }
    }

    int64_t saved_bytes = 0;
    for (const BufferId id : operands) {
      if (program_.buffers[id].kind != Kind::kTemporary || buffers_[id].end != at) continue;
      saved_bytes += program_.buffers[id].bytes();
      place = std::max(place, buffers_[id].last_access);
    }
    for (const BufferId id : operands) {
      const BufferSpec& buffer = program_.buffers[id];
      if (buffer.kind != Kind::kConstant && buffers_[id].begin > place)
        saved_bytes -= buffer.bytes();
    }
    return saved_bytes >= kLeastSavedBytes ? place : at;
  }

  void Record(const Instruction& instruction, int place) {
    if (instruction.IsControl()) last_control_ = place;
    if (!instruction.Is<Launch>() || instruction.outputs.empty()) last_effect_ = place;
    for (const auto* views : {&instruction.inputs, &instruction.outputs}) {
      for (const View& view : *views) {
        Accesses& accesses = buffers_[view.buffer];
        accesses.begin = std::min(accesses.begin, place);
        accesses.last_access = std::max(accesses.last_access, place);
        if (views == &instruction.outputs) accesses.last_write = place;
        if (const BufferId shared = program_.buffers[view.buffer].snapshot_of; shared >= 0) {
          buffers_[shared].last_access = std::max(buffers_[shared].last_access, place);
        }
      }
    }
  }

  Program& program_;
  const bool backwards_;
  std::vector<Accesses> buffers_;
  int last_control_ = -1;
  int last_effect_ = -1;
};

}  // namespace

void LowerPeak(Program& program) {
  for (const bool backwards : {false, true}) Mover(program, backwards).Run();
}

}  // namespace berth
