#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/program/datum.h"
#include "core/program/host_call.h"
#include "core/program/primitive.h"
#include "core/tensor/layout.h"

namespace berth {

class Variable;  // core/resources/variable.h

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
  int32_t origin = -1;  // The node of the step that made it.

  Datum constant = {};                           // Of a kConstant, or of a slot that never changes.
  std::shared_ptr<Variable> variable = nullptr;  // Of a kVariable.

  // Of a kUnboxed buffer: the kVariable whose storage it shares, which a write would have to copy.
  BufferId snapshot_of = -1;

  int64_t bytes() const { return NumElements(shape) * SizeOf(dtype); }
};

// Elements of a buffer, or a whole slot.
struct View {
  BufferId buffer = -1;
  int64_t offset = 0;  // Of the first element, in elements.
  Layout layout = {};

  bool operator==(const View&) const = default;
};

// Runs a primitive: on the device, or on the host if its outputs are there.
struct Launch {
  Primitive primitive;

  // For a CheckRange: the step's error when it finds `value` at `position`.
  std::function<absl::Status(int64_t position, int64_t value)> explain = nullptr;

  // For a copy of a variable: that it must not show what other steps write later.
  bool is_snapshot = false;
};

// Copies a whole buffer between the host and the device.
struct Transfer {};

// Puts a dense tensor in a slot. Unless `to_host`, a tensor on the device is shared, not copied.
struct Box {
  bool to_host = false;
};

// Makes a kUnboxed buffer of the tensor in a slot.
struct Unbox {};

// Gives the variable of the output, a kVariable buffer, the tensor in a slot as its storage.
struct BindVariable {};

// Copies the tensor in a slot over the whole of a kVariable buffer.
struct FillVariable {};

// Runs a function from slots to slots.
struct HostInstruction {
  std::string name;
  HostFunction function;
  bool pure = false;      // It may be dropped if its results are not used.
  bool consumes = false;  // It empties its arguments' slots.
  bool waits = false;     // It may wait for another step, or call a function.
};

// Regions nest. The input of an If or a BreakUnless is a bool.
struct If {
  bool expected = true;
};
struct EndIf {};
struct Loop {};
struct BreakUnless {};  // Once in each loop, outside its Ifs.
struct EndLoop {};

struct Instruction {
  using Op = std::variant<Launch, Transfer, Box, Unbox, BindVariable, FillVariable, HostInstruction,
                          If, EndIf, Loop, BreakUnless, EndLoop>;
  using Views = std::vector<View>;

  Op op;
  Views inputs = {};
  Views outputs = {};
  int32_t origin = -1;  // The node of the step that it comes from.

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

  bool IsCopy() const {
    const Map* map = Launches<Map>();
    return map != nullptr && map->expression.IsIdentity() && inputs.size() == 1;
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

// Compiled code for fixed shapes: a list of instructions over buffers.
struct Program {
  std::vector<BufferSpec> buffers;
  std::vector<Instruction> instructions;
  std::vector<BufferId> parameters;  // Slots that the caller fills.
  std::vector<BufferId> results;     // Slots that the caller takes.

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
