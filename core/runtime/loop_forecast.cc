#include "core/runtime/loop_forecast.h"

#include <algorithm>
#include <vector>

#include "core/ir/reference/reference.h"
#include "core/program/lifetimes.h"

namespace berth {
namespace {

constexpr int64_t kMostInstructionsWalked = 1 << 22;

// Goes through a program as a run would, but computes only on the host.
class CounterWalk {
 public:
  explicit CounterWalk(const Executable& executable)
      : program_(executable.program()),
        footprint_(executable.footprint()),
        lifetimes_(program_),
        known_(program_.buffers.size()),
        boxed_(program_.buffers.size(), -1),
        is_fresh_(program_.buffers.size()) {
    for (size_t id = 0; id < known_.size(); ++id) {
      if (const auto* tensor = std::get_if<HostTensor>(&program_.buffers[id].constant))
        known_[id] = *tensor;
    }
  }

  int64_t Run() && {
    for (int64_t walked = 0;
         at_ < std::ssize(program_.instructions) && walked < kMostInstructionsWalked;
         ++at_, ++walked) {
      const Instruction& instruction = program_.instructions[at_];
      if (instruction.IsControl()) {
        Steer(instruction);
      } else {
        Perform(instruction);
      }
    }
    return std::max(most_, kept_);
  }

 private:
  void Steer(const Instruction& marker) {
    if (marker.Is<Loop>()) loops_.push_back(at_);
    if (marker.Is<EndLoop>()) at_ = loops_.back();
    if (!marker.Is<If>() && !marker.Is<BreakUnless>()) return;
    const HostTensor& condition = known_[marker.inputs[0].buffer];
    const bool expected = !marker.Is<If>() || std::get<If>(marker.op).expected;
    if (condition.valid() && (condition.IntegerAt(marker.inputs[0].offset) != 0) == expected)
      return;
    const int opening = marker.Is<If>() ? at_ : loops_.back();
    at_ = lifetimes_.EndOf(opening);
    for (int skipped = opening; !condition.valid() && skipped < at_; ++skipped)
      Forget(program_.instructions[skipped]);
    if (marker.Is<If>()) return;
    loops_.pop_back();
    if (loops_.empty() && kept_ > 0)
      most_ = std::max(most_, std::exchange(kept_, 0) + LiveAround(opening));
  }

  void Forget(const Instruction& instruction) {
    for (const View& output : instruction.outputs) known_[output.buffer] = {};
  }

  void Perform(const Instruction& instruction) {
    for (const View& output : instruction.outputs) {
      is_fresh_[output.buffer] = !loops_.empty() && instruction.Is<Launch>();
      boxed_[output.buffer] = -1;
    }
    if (const auto* box = std::get_if<Box>(&instruction.op); box != nullptr && !box->to_host) {
      boxed_[instruction.outputs[0].buffer] = instruction.inputs[0].buffer;
    } else if (const auto* host = std::get_if<HostInstruction>(&instruction.op);
               host != nullptr && host->keeps) {
      Keep(boxed_[instruction.inputs.back().buffer]);
    }
    const auto is_known = [this](const View& view) { return known_[view.buffer].valid(); };
    if (instruction.Launches<Map>() == nullptr || !program_.RunsOnHost(instruction) ||
        !std::ranges::all_of(instruction.inputs, is_known)) {
      return Forget(instruction);
    }
    std::vector<void*> addresses;
    for (const auto* views : {&instruction.inputs, &instruction.outputs}) {
      for (const View& view : *views) {
        const BufferSpec& buffer = program_.buffers[view.buffer];
        if (!is_known(view) && (!program_.IsWhole(view) || buffer.dtype == DType::kString))
          return Forget(instruction);
        if (!is_known(view)) known_[view.buffer] = HostTensor(buffer.dtype, buffer.shape);
        addresses.push_back(known_[view.buffer].data() + view.offset * SizeOf(view.layout.dtype));
      }
    }
    RunReference(SpecOf(instruction), addresses.data());
  }

  // A buffer that has not been written since it was last kept is only shared again.
  void Keep(BufferId id) {
    if (id < 0 || !is_fresh_[id] || program_.buffers[id].on_host) return;
    is_fresh_[id] = false;
    kept_ = AlignedBytes(kept_ + AlignedBytes(program_.buffers[id].bytes()));
  }

  // What is made before the loop, and needed after it.
  int64_t LiveAround(int opening) const {
    int64_t bytes = 0;
    for (const BufferUse& use : footprint_.uses) {
      if (use.first < opening && use.last >= at_ && lifetimes_.RegionOf(use.first) < 0)
        bytes = AlignedBytes(bytes + AlignedBytes(use.bytes));
    }
    return bytes;
  }

  const Program& program_;
  const Footprint& footprint_;
  const Lifetimes lifetimes_;
  std::vector<HostTensor> known_;  // By BufferId, as are the next two.
  std::vector<BufferId> boxed_;    // What a slot shares.
  std::vector<bool> is_fresh_;
  std::vector<int> loops_;
  int at_ = 0;
  int64_t kept_ = 0;  // By the outermost loop at hand.
  int64_t most_ = 0;
};

}  // namespace

int64_t BytesAtEndOfLoops(const Executable& executable) {
  return executable.footprint().is_lower_bound ? CounterWalk(executable).Run() : 0;
}

}  // namespace berth
