#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/ir/module.h"

namespace berth {

using BufferId = int32_t;

// A place that instructions read and write.
struct BufferSpec {
  enum class Kind : uint8_t {
    kTemporary,  // Planned: a range of the program's one block.
    kShared,     // Allocated at its first write, so that a Box can keep it.
    kUnboxed,    // Whatever an Unbox finds. Never written.
    kConstant,   // Never written.
    kVariable,   // A variable's storage, copied before a write if a Box still holds it.
    kSlot,       // Holds a Datum instead of elements.
  };

  Kind kind = Kind::kTemporary;
  bool on_host = false;  // A host register instead of device memory.
  DType dtype = DType::kInvalid;
  Shape shape = {};
  int32_t origin = -1;  // What the front end made it for.

  Datum constant = {};                           // Of a kConstant, or of a slot that never changes.
  std::shared_ptr<Variable> variable = nullptr;  // Of a kVariable.

  int64_t bytes() const { return NumElements(shape) * SizeOf(dtype); }
};

// Elements of a buffer, or a whole slot.
struct View {
  BufferId buffer = -1;
  int64_t offset = 0;  // Of the first element, in elements.
  Layout layout = {};

  bool operator==(const View&) const = default;
};

// True only if the views share no element. It tells apart buffers, and blocks of one buffer.
bool AreDisjoint(const View& a, const View& b);

// Whether the two views put each element at the same place in their buffers.
bool Coincide(const View& a, View b);

// Copies a whole buffer between the host and the device.
struct Transfer {};

// Gives a slot the contents of another.
struct PassOn {
  bool consumes = false;  // It empties the other.
};

// The other ops are those of core/ir/module.h, but over buffers:
//  - A Launch runs on the host if its outputs are there. It finds a base in its output.
//  - A Box shares the buffer of a tensor on the device, and an Unbox fills a kUnboxed buffer.
//  - The output of a BindVariable or a FillVariable is a kVariable buffer.
//  - Regions pass nothing on. The input of an If or a BreakUnless is a bool on the host.
struct Instruction {
  using Op = std::variant<Launch, Transfer, Box, Unbox, PassOn, BindVariable, FillVariable,
                          HostInstruction, If, EndIf, Loop, BreakUnless, EndLoop>;
  using Views = std::vector<View>;

  Op op;
  Views inputs = {};
  Views outputs = {};
  int32_t origin = -1;

  template <typename T>
  bool Is() const {
    return std::holds_alternative<T>(op);
  }

  // The primitive that it launches, or null if that is no T.
  template <typename T>
  T* Launches() {
    auto* launch = std::get_if<Launch>(&op);
    return launch == nullptr ? nullptr : std::get_if<T>(&launch->primitive);
  }
  template <typename T>
  const T* Launches() const {
    const auto* launch = std::get_if<Launch>(&op);
    return launch == nullptr ? nullptr : std::get_if<T>(&launch->primitive);
  }

  bool OpensRegion() const { return Is<If>() || Is<Loop>(); }
  bool ClosesRegion() const { return Is<EndIf>() || Is<EndLoop>(); }

  // Whether the session's other steps may change its variables here. Between two such places a step
  // has them to itself.
  bool SharesVariables() const {
    const auto* host = std::get_if<HostInstruction>(&op);
    return Is<Loop>() || Is<EndLoop>() || (host != nullptr && host->waits);
  }

  bool IsControl() const { return OpensRegion() || ClosesRegion() || Is<BreakUnless>(); }
};

// What a program computes more than once, to save memory.
struct Recomputation {
  int64_t bytes = 0;
  double extra_work = 0;  // An estimate, as a share of the rest.
  bool meets_budget = true;
};

// Compiled code for fixed shapes: a list of instructions over buffers.
struct Program {
  std::vector<BufferSpec> buffers;
  std::vector<Instruction> instructions;
  std::vector<BufferId> parameters;  // Slots that the caller fills.
  std::vector<BufferId> results;     // Slots that the caller takes.
  std::vector<VariableAssumption> assumptions;
  bool allow_tf32 = false;  // See KernelSpec.
  Recomputation recomputation = {};

  bool AssumptionsHold() const {
    return std::ranges::all_of(assumptions, &VariableAssumption::Holds);
  }

  BufferId AddBuffer(BufferSpec buffer) {
    buffers.push_back(std::move(buffer));
    return static_cast<BufferId>(buffers.size()) - 1;
  }

  View Whole(BufferId id) const {
    return {id, 0, Layout::Dense(buffers[id].dtype, buffers[id].shape)};
  }

  // Whether the view is all of its buffer, in order.
  bool IsWhole(const View& view) const {
    return view.offset == 0 && view.layout.IsDense() &&
           view.layout.elements() * SizeOf(view.layout.dtype) == buffers[view.buffer].bytes();
  }

  bool RunsOnHost(const Instruction& launch) const {
    return buffers[(launch.outputs.empty() ? launch.inputs : launch.outputs)[0].buffer].on_host;
  }

  // One instruction a line. `name_of` names an origin.
  std::string ToString(const std::function<std::string(int32_t origin)>& name_of) const;
};

// The layouts of a Launch. `host_inputs` is left 0.
KernelSpec SpecOf(const Instruction& launch);

}  // namespace berth
