#include <algorithm>

#include "core/compile/passes/passes.h"
#include "core/compile/passes/rewriting.h"
#include "core/program/lifetimes.h"

namespace berth {
namespace {

class OutputForwarder {
 public:
  explicit OutputForwarder(Program& program)
      : program_(program), lifetimes_(program), last_access_(program.buffers.size(), -1) {}

  void Run() {
    std::vector<bool> removed(program_.instructions.size());
    for (int at = 0; at < std::ssize(removed); ++at) {
      const Instruction& instruction = program_.instructions[at];
      removed[at] = instruction.IsCopy() && Forward(at);
      for (const View& input : instruction.inputs) last_access_[input.buffer] = at;
      for (const View& output : instruction.outputs) last_access_[output.buffer] = at;
    }
    RemoveInstructions(program_, removed);
  }

 private:
  // Whether the two positions lie directly in neighbouring Ifs that test one value.
  bool TestOneCondition(int a, int b, bool same_outcome) const {
    const int first = lifetimes_.RegionOf(std::min(a, b));
    const int second = lifetimes_.RegionOf(std::max(a, b));
    if (first < 0 || second < 0 || lifetimes_.RegionOf(first) != lifetimes_.RegionOf(second))
      return false;
    const Instruction& one = program_.instructions[first];
    const Instruction& other = program_.instructions[second];
    return one.Is<If>() && other.Is<If>() && one.inputs == other.inputs &&
           (std::get<If>(one.op).expected == std::get<If>(other.op).expected) == same_outcome &&
           !lifetimes_.IsWritten(one.inputs[0].buffer, first, second);
  }

  // Whether nobody could tell if the target of the copy at `at` were written at `earlier`.
  bool CanWriteEarly(int earlier, int at, BufferId target) const {
    if (lifetimes_.RegionOf(earlier) == lifetimes_.RegionOf(at))
      return last_access_[target] <= earlier;
    // The result of a Merge, of which only one write runs.
    const auto& writes = lifetimes_[target].writes;
    return writes.size() == 2 && TestOneCondition(writes[0], writes[1], /*same_outcome=*/false) &&
           TestOneCondition(earlier, at, /*same_outcome=*/true);
  }

  bool Forward(int at) {
    const View& from = program_.instructions[at].inputs[0];
    const View& to = program_.instructions[at].outputs[0];
    const BufferSpec& source = program_.buffers[from.buffer];
    const BufferSpec& target = program_.buffers[to.buffer];
    const Lifetimes::Uses& uses = lifetimes_[from.buffer];
    if (!IsTemporary(source) || !IsTemporary(target) || source.on_host != target.on_host ||
        uses.reads != 1 || uses.writes.size() != 1 || !program_.IsWhole(from) ||
        !to.layout.IsDense() || !CanWriteEarly(uses.first, at, to.buffer)) {
      return false;
    }
    Instruction& producer = program_.instructions[uses.first];
    const auto output = std::ranges::find(producer.outputs, from.buffer, &View::buffer);
    if (output == producer.outputs.end() || output->layout.dtype != from.layout.dtype) return false;
    const View moved{to.buffer, to.offset + output->offset, output->layout};
    const auto clashes = [&](const View& input) {
      return input.buffer == to.buffer && (producer.Launches<Map>() == nullptr || input != moved);
    };
    if (std::ranges::any_of(producer.inputs, clashes) ||
        std::ranges::count(producer.outputs, to.buffer, &View::buffer) > 0) {
      return false;
    }
    *output = moved;
    return true;
  }

  Program& program_;
  const Lifetimes lifetimes_;
  std::vector<int> last_access_;
};

}  // namespace

void ForwardOutputs(Program& program) { OutputForwarder(program).Run(); }

}  // namespace berth
