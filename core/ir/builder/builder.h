#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "core/base/status.h"
#include "core/ir/builder/probe.h"
#include "core/ir/builder/value.h"

namespace berth {

// Appends operations to a module, and folds those whose inputs are small constants.
//
// Errors are sticky: the first is kept, what fails gives an invalid Value, and the caller looks at
// status() once at the end. Ops mostly use the functions of elementwise.h, movement.h and
// algebra.h, which are written on top of this class.
class Builder {
 public:
  using PureFunction = std::function<absl::StatusOr<HostTensors>(absl::Span<const HostTensor>)>;

  Builder() = default;
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  // Errors.

  const absl::Status& status() const { return status_; }
  Value Fail(absl::Status error);
  Value Invalid() { return Value(this); }
  absl::Status TakeStatus() { return std::exchange(status_, absl::OkStatus()); }

  // Whether `value` is a tensor. Records an error if not.
  bool RequireTensor(const Value& value);

  // Constants.

  Value Constant(HostTensor tensor);
  Value Scalar(DType dtype, double value);
  Value Integer(DType dtype, int64_t value);
  Value Integers(DType dtype, absl::Span<const int64_t> values);  // A vector.
  Value Zeros(DType dtype, const Shape& shape);                   // Or empty strings.
  Value Handle(std::shared_ptr<Resource> resource, Type::Kind kind = Type::Kind::kResource);

  // The contents of a tensor if they are known already. Never cuts the program.
  std::optional<HostTensor> ConstantOf(const Value& value) const;

  // The contents of a tensor on which shapes depend. If they are neither constant nor cheap to
  // derive from the feeds, this fails: return that error. The program is then cut here, and the op
  // is lowered again once the value has been computed. So call it before emitting any effect, and
  // ask for as little as possible: the rest of the step is compiled anew for each distinct answer.
  absl::StatusOr<HostTensor> Known(const Value& value);

  // Host instructions. A tensor argument arrives as a HostTensor, strings included; anything else
  // as its Datum. A result of an open type cuts the program after the op, and can only be returned
  // from the op or passed to another host instruction.

  // A function of its arguments alone. Folded if they are constant, dropped if it is not needed.
  std::vector<Value> Compute(std::string name, absl::Span<const Value> arguments,
                             absl::Span<const Type> results, PureFunction function);

  // A function that runs in its place, every time.
  std::vector<Value> Call(std::string name, absl::Span<const Value> arguments,
                          absl::Span<const Type> results, HostFunction function);

  std::vector<Value> Emit(HostInstruction instruction, absl::Span<const Value> arguments,
                          absl::Span<const Type> results);

  // Where the tensor in a box is to be.
  enum class Side : uint8_t {
    kEither,
    kHost,
    kAsComputed,  // Where launches would read it: a feed is uploaded, unless it is tiny.
  };

  // `value` in a box. A host instruction gets a tensor as a HostTensor or a DeviceTensor.
  Value Boxed(const Value& value, Side side = Side::kEither);

  // Whether the tensor is all of one that came in a box, so that Boxed() costs nothing.
  bool CameInBox(const Value& value) const;

  // The value in a box whose contents have this type.
  Value Unboxed(ValueId box, const Type& type);

  // Includes the contents of a small constant.
  Type TypeOf(const Value& value) const;

  // Primitives.

  // One launch with one result. Inputs must meet the primitive's contract, though the result may be
  // empty.
  Value Apply(Primitive primitive, absl::Span<const Value> inputs, DType dtype,
              const Shape& shape) {
    return Define({Launch{std::move(primitive)}}, inputs, dtype, shape);
  }

  // The same for any operation from tensors to one tensor.
  Value Define(Operation operation, absl::Span<const Value> inputs, DType dtype,
               const Shape& shape);

  // Appends such an operation, whose results come from NewTensor, or folds it.
  void Define(Operation operation);

  // Invalid if the shape is, and a constant if it is empty.
  Value NewTensor(DType dtype, const Shape& shape);

  // What Define has appended for a value, until the next operation is. Null for any other value.
  const Operation* DefinitionOf(ValueId value) const;

  // Regions, in builder_regions.cc. A value may be used after the region that defines it, wherever
  // that is sure to have run: Finish() exports it.

  void OpenIf(const Value& condition, bool expected);
  void CloseIf() { Append({EndIf{}}); }

  // Gives the loop's arguments, whose `types` cover their initial and next values.
  std::vector<Value> OpenLoop(absl::Span<const Value> initials, absl::Span<const Type> types);
  void LeaveLoopUnless(const Value& condition);
  void CloseLoop(absl::Span<const Value> nexts);

  struct Alternative {
    std::vector<std::pair<Value, bool>> conditions;  // With what each must be.
    Value value;
  };

  // The first alternative whose conditions hold. `type` covers all.
  Value Choose(const Type& type, absl::Span<const Alternative> alternatives);

  // A value of this type for a path on which nothing looks at it.
  Value Filler(const Type& type);

  // The rest is for a front end's walk over its step.

  Module& module() { return module_; }
  int32_t origin() const { return origin_; }
  void set_origin(int32_t origin) { origin_ = origin; }

  // Appends an operation as it is.
  void Append(Operation operation);

  // `box` is the next result of the module. If it is invalid, that is empty.
  void AddResult(const Value& box);

  Module Finish() &&;

  // The next parameter of the module. `example` is its value in the step at hand.
  Value Parameter(const Type& type, const Datum& example);

  // How many Ifs and Loops are open.
  int depth() const { return depth_; }

  struct Mark {
    size_t operations = 0;
    int depth = 0;
  };
  Mark mark() const { return {module_.operations.size(), depth_}; }

  // Drops the operations after `mark`. Values made since then must not be used again.
  void Rewind(Mark mark);

  // What Known has assumed of the parameters.
  std::vector<Probe> TakeProbes() { return std::move(probes_); }

  // Why the op at hand cannot be lowered in this program.
  struct Interruption {
    std::vector<Value> wanted;  // What Known was asked for; it lacks the last.
  };

  // Starts an op. Its first calls of Known are answered from `answers`, if it was cut before.
  // With `waits`, so do its host instructions.
  void BeginOp(std::vector<Value> answers, bool waits = false);

  // Stops an op that cannot be lowered inside an If or a Loop. Returns the error to pass on.
  absl::Status Interrupt();
  std::optional<Interruption> TakeInterruption();

 private:
  struct ValueFacts {
    ValueId box = -1;  // One that holds the same tensor.
    Derivation derivation;
  };

  ValueId AddValue(ValueSpec value);
  ValueId AddBox() { return AddValue({.is_box = true}); }
  Value NewValue(const Type& type);
  Access AccessOf(const Value& value);
  int64_t DerivationCost(const Operation& operation) const;
  void Fold(const Operation& operation);
  Value ConstantBox(Datum datum, Type type);
  Value TensorInBox(ValueId box, DType dtype, const Shape& shape);

  Module module_;
  std::vector<ValueFacts> facts_;
  std::vector<Datum> examples_;
  std::vector<Probe> probes_;
  std::vector<Access> probed_;  // What each probe is about.
  absl::Status status_;
  int32_t origin_ = -1;
  int depth_ = 0;

  std::vector<Value> answers_;
  std::vector<Value> asked_;
  bool op_waits_ = false;
  bool interrupted_ = false;
};

}  // namespace berth
