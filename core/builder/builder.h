#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "core/base/status.h"
#include "core/builder/probe.h"
#include "core/builder/value.h"

namespace berth {

using HostTensors = std::vector<HostTensor>;

// Appends instructions to a program, and folds those whose inputs are small constants.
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

  // Where the tensor in a slot is to be.
  enum class Side : uint8_t {
    kEither,
    kHost,
    kAsComputed,  // Where launches would read it: a feed is uploaded, unless it is tiny.
  };

  // `value` in a slot. A host instruction gets a tensor as a HostTensor or a DeviceTensor.
  Value Boxed(const Value& value, Side side = Side::kEither);

  // Whether the tensor is all of one that came in a slot, so that Boxed() costs nothing.
  bool CameInSlot(const Value& value) const;

  // The value in a slot whose contents have this type.
  Value Unboxed(BufferId slot, const Type& type);

  // Includes the contents of a small constant.
  Type TypeOf(const Value& value) const;

  // Primitives.

  // A new dense tensor for Define to fill. Invalid if the shape is.
  Value Temporary(DType dtype, const Shape& shape);

  // Emits the launches that together fill new temporaries, or folds them.
  void Define(std::vector<Instruction> launches);

  // One launch with one new output. Inputs must meet the primitive's contract, though the output
  // may be empty.
  Value Apply(Primitive primitive, absl::Span<const Value> inputs, DType dtype, const Shape& shape);

  // A launch that copies `source` to a region of the same shape.
  static Instruction CopyInto(const View& region, const Value& source);

  // The launches with which Define filled a temporary, until the next is emitted. None for any
  // other buffer.
  absl::Span<const Instruction> DefinitionOf(BufferId buffer) const;

  // The rest is for the compiler.

  Program& program() { return program_; }
  int32_t origin() const { return origin_; }
  void set_origin(int32_t origin) { origin_ = origin; }

  // Appends an instruction as it is.
  void Append(Instruction instruction);

  BufferId AddBuffer(BufferSpec buffer);
  BufferId AddSlot() { return AddBuffer({BufferSpec::Kind::kSlot}); }

  // A temporary that may be written more than once.
  Value Mutable(DType dtype, const Shape& shape);

  // The next parameter of the program. `example` is its value in the step at hand.
  Value Parameter(const Type& type, const Datum& example);

  // How many Ifs and Loops are open.
  int depth() const { return depth_; }

  struct Mark {
    size_t instructions = 0;
    int depth = 0;
  };
  Mark mark() const { return {program_.instructions.size(), depth_}; }

  // Drops the instructions after `mark`. Values made since then must not be used again.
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
  struct BufferFacts {
    bool is_mutable = false;
    BufferId box = -1;      // A slot that holds the same tensor.
    Derivation derivation;  // Has the place of a Define's launches, whatever their cost.
  };

  bool ReadsOnlyConstants(absl::Span<const Instruction> launches) const;
  Derivation Derive(absl::Span<const Instruction> launches) const;
  void Fold(absl::Span<const Instruction> launches);
  Value ConstantSlot(Datum datum, Type type);
  Value TensorInSlot(BufferId slot, DType dtype, const Shape& shape);

  Program program_;
  std::vector<BufferFacts> facts_;
  std::vector<Datum> examples_;
  std::vector<Probe> probes_;
  std::vector<View> probed_;  // What each probe is about.
  absl::Status status_;
  int32_t origin_ = -1;
  int depth_ = 0;

  std::vector<Value> answers_;
  std::vector<Value> asked_;
  bool op_waits_ = false;
  bool interrupted_ = false;
};

}  // namespace berth
