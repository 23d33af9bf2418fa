// The IR: what a front end builds, and what passes rewrite. text/text.h has its notation.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/ir/datum.h"
#include "core/ir/host_call.h"
#include "core/ir/primitive.h"
#include "core/ir/variable.h"
#include "core/tensor/layout.h"

namespace berth {

using ValueId = int32_t;

// A value: a tensor, or a box, which holds any Datum. It never changes, and has no address.
struct ValueSpec {
  bool is_box = false;
  bool on_host = false;  // Of a tensor: the host computes it, and not the device.
  DType dtype = DType::kInvalid;
  Shape shape = {};
  int32_t origin = -1;                           // What the front end made it for.
  std::optional<Datum> constant = std::nullopt;  // Then no operation defines it.

  int64_t bytes() const { return NumElements(shape) * SizeOf(dtype); }
};

// Elements of a tensor, picked by their row-major positions, or a whole box. Reshapes, slices,
// transposes and broadcasts are all accesses. None changes the type: that takes a Reinterpretation.
struct Access {
  ValueId value = -1;
  int64_t offset = 0;  // The position of the first element.
  Layout layout = {};

  bool operator==(const Access&) const = default;
};

// Runs a primitive. A Scatter, and a MatMul that accumulates, start from a *base*: a last operand
// of the result's shape.
struct Launch {
  Primitive primitive;

  // For a CheckRange: the step's error when it finds `value` at `position`.
  std::function<absl::Status(int64_t position, int64_t value)> explain = nullptr;
};

struct Concatenation {
  int64_t axis = 0;
};

// `count` positions of an axis, from `start` on, `step` apart. The step may be negative.
struct Range {
  int64_t start = 0;
  int64_t count = 0;
  int64_t step = 1;
};

// (update, base) gives the base with one range of each axis replaced by the update.
struct SliceUpdate {
  Dims starts;
  Dims steps;
};

// The bytes of a dense operand as another type.
struct Reinterpretation {};

// Puts a dense tensor in a box. Unless `to_host`, a tensor on the device stays there.
struct Box {
  bool to_host = false;
};

// The tensor in a box. Fails the step if that has another type or shape.
struct Unbox {};

// Runs a function from boxes to boxes.
struct HostInstruction {
  std::string name;
  HostFunction function;
  bool pure = false;   // It may be dropped if its results are not used.
  bool waits = false;  // It may wait for another step, or call a function.
  bool keeps = false;  // It adds its last argument to a collection, which a forecast should count.

  // If set, what a pure `function` does, which takes long enough to be worth a thread.
  LongFunction work = nullptr;
};

// The effects on a variable. A read is a snapshot: no later write of any step changes it.
struct VariableRead {};
struct VariableWrite {};
struct FillVariable {};  // Writes the tensor in a box.
struct BindVariable {};  // The same for a variable that has no value of this shape yet.

// Regions nest, and what a region defines is not seen after it. A region may *carry* values: it
// starts from initial ones, knows them as arguments, and ends by giving next ones. It may also
// *export* values that it has, under new names.
//
//   arguments = If(condition, initials)             arguments = Loop(initials)
//   finals, exported = EndIf(nexts, exports)        BreakUnless(condition, exports)
//                                                   exported = EndLoop(nexts)
//
// If the condition is not as expected, the finals are the initials, and the exported values must
// not be used, though a box is just empty.
struct If {
  bool expected = true;
};
struct EndIf {};
struct Loop {};
struct BreakUnless {};  // Once in each loop, outside its Ifs.
struct EndLoop {};

// Gives the first candidate whose conditions are all as expected, and looks at no other. The
// operands are the conditions of each candidate, and then its value.
struct Choice {
  std::vector<std::vector<bool>> expected;
};

struct Operation {
  using Kind = std::variant<Launch, Concatenation, SliceUpdate, Reinterpretation, Box, Unbox,
                            HostInstruction, VariableRead, VariableWrite, FillVariable,
                            BindVariable, If, EndIf, Loop, BreakUnless, EndLoop, Choice>;

  Kind kind;
  std::vector<Access> operands = {};
  // Each takes all elements of a new value, once. Only one that IsPointwise may take them out of
  // order.
  std::vector<Access> results = {};
  int32_t origin = -1;
  int32_t variable = -1;  // Of an effect on one: its place in Module::variables.

  template <typename T>
  bool Is() const {
    return std::holds_alternative<T>(kind);
  }

  // The primitive that it launches, or null if that is no T.
  template <typename T>
  T* Launches() {
    auto* launch = std::get_if<Launch>(&kind);
    return launch == nullptr ? nullptr : std::get_if<T>(&launch->primitive);
  }
  template <typename T>
  const T* Launches() const {
    const auto* launch = std::get_if<Launch>(&kind);
    return launch == nullptr ? nullptr : std::get_if<T>(&launch->primitive);
  }

  // Whether it reads all inputs of a position before it writes the outputs there.
  bool IsPointwise() const { return Launches<Map>() != nullptr || Launches<MapRows>() != nullptr; }

  bool IsCopy() const {
    const Map* map = Launches<Map>();
    return map != nullptr && map->expression.IsIdentity() && operands.size() == 1;
  }

  bool HasBase() const {
    const MatMul* product = Launches<MatMul>();
    return Is<SliceUpdate>() || Launches<Scatter>() != nullptr ||
           (product != nullptr && product->accumulate);
  }

  // Whether it computes tensors from tensors, and does nothing else.
  bool IsArithmetic() const {
    return (Is<Launch>() && !results.empty()) || Is<Concatenation>() || Is<SliceUpdate>();
  }

  bool OpensRegion() const { return Is<If>() || Is<Loop>(); }
  bool ClosesRegion() const { return Is<EndIf>() || Is<EndLoop>(); }
  bool IsControl() const { return OpensRegion() || ClosesRegion() || Is<BreakUnless>(); }

  // Whether other steps may change variables here. Between two such places a step has them to
  // itself.
  bool SharesVariables() const {
    const auto* host = std::get_if<HostInstruction>(&kind);
    return Is<Loop>() || Is<EndLoop>() || (host != nullptr && host->waits);
  }

  // Whether it would show if a VariableWrite moved across this, because the step may fail, wait or
  // branch here. Between two barriers only the order of effects on the same variable shows.
  bool IsBarrier() const {
    return IsControl() || Is<HostInstruction>() || Is<Unbox>() || Is<FillVariable>() ||
           Is<BindVariable>() || Launches<CheckRange>() != nullptr;
  }
};

// A variable for as long as it keeps one shape.
struct VariableSpec {
  std::shared_ptr<Variable> variable;
  Shape shape;
};

// Code for fixed shapes. Each value is a constant, a parameter or the result of one operation, and
// operations run in their order.
struct Module {
  std::vector<ValueSpec> values;
  std::vector<VariableSpec> variables;
  std::vector<VariableAssumption> assumptions;
  std::vector<Operation> operations;
  std::vector<ValueId> parameters;  // Boxes that the caller fills.
  std::vector<ValueId> results;     // Boxes that the caller takes.

  ValueId AddValue(ValueSpec value) {
    values.push_back(std::move(value));
    return static_cast<ValueId>(values.size()) - 1;
  }

  // The whole of a new tensor with the type and shape of `like`.
  Access AddTensor(const Layout& like, int32_t origin, bool on_host = false) {
    return Whole(
        AddValue({.on_host = on_host, .dtype = like.dtype, .shape = like.shape, .origin = origin}));
  }

  Access Whole(ValueId id) const {
    if (values[id].is_box) return {id};
    return {id, 0, Layout::Dense(values[id].dtype, values[id].shape)};
  }

  // Whether the access is all of its value, in order, under any shape.
  bool IsWhole(const Access& access) const {
    return access.offset == 0 && access.layout.IsDense() &&
           access.layout.elements() == NumElements(values[access.value].shape);
  }

  // Whether it is all of its value, once, in any order.
  bool IsPermutation(const Access& access) const;
};

// By their places in Operation::Kind and in Primitive.
inline constexpr auto kOperationNames = std::to_array<std::string_view>(
    {"launch", "concatenate", "update", "reinterpret", "box", "unbox", "call", "read", "write",
     "fill", "bind", "if", "end_if", "loop", "break_unless", "end_loop", "choose"});
inline constexpr auto kPrimitiveNames = std::to_array<std::string_view>(
    {"map", "reduce", "scan", "matmul", "convolution", "pool", "gather", "scatter", "sort",
     "compact", "random", "check_range", "map_rows"});

// That of its primitive for a Launch.
std::string_view NameOf(const Operation& operation);

// The axes of `layout` from the largest stride to the smallest.
Dims MemoryOrder(const Layout& layout);
Layout Permuted(const Layout& layout, const Dims& axes);

// Where in its result each operand of a Concatenation or a SliceUpdate goes. A base goes first.
std::vector<Access> PlacementsOf(const Operation& operation);

// The launch of an identity Map.
Operation CopyOperation(Access source, Access result, int32_t origin);

// A Launch's primitive with the layouts of its operands, without a base.
KernelSpec SpecOf(const Operation& launch);

}  // namespace berth
