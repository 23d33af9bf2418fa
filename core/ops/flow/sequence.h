#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/builder/builder.h"

// What TensorLists, TensorArrays and stacks have in common: at run time a vector of values that
// share their buffers, and in the compiler a kList type.

namespace berth {

class Sequence : public TypedObject {
 public:
  static constexpr int64_t kMaxLength = 1 << 22;

  Sequence(DType dtype, PartialShape element_shape) : dtype(dtype), element_shape(std::move(element_shape)) {}

  // What a write should change: `self`, or a copy if others must not see the change.
  virtual std::shared_ptr<Sequence> ForWriting(std::shared_ptr<Sequence> self) const { return self; }

  // REQUIRES, for the next three: the index is in range.
  virtual absl::StatusOr<Datum> Get(int64_t index) { return elements[index]; }
  virtual absl::Status Set(int64_t index, Datum value, StepServices& step);

  // The shape of the zeros that an element reads as until it is written, if known.
  virtual std::optional<Shape> GapShape(int64_t index) const;

  absl::Status Resize(int64_t length);
  absl::Status CheckIndex(int64_t index) const;

  bool grows = false;  // Whether any write past the end lengthens it.
  const DType dtype;
  const PartialShape element_shape;
  std::vector<Datum> elements;  // A gap holds nothing.
};

// The sequence in the call's first argument.
absl::StatusOr<std::shared_ptr<Sequence>> SequenceIn(const HostCall& call);

// The same, to be changed. It becomes the call's first result.
absl::StatusOr<Sequence*> SequenceToWrite(HostCall& call);

// Element `index`, with zeros for a gap. `expected` is its type as far as the compiler knows.
absl::StatusOr<Datum> ElementOrZeros(Sequence& sequence, int64_t index, const Type& expected, StepServices& step);

absl::StatusOr<Datum> ZerosOnDevice(DType dtype, const Shape& shape, StepServices& step);

// The type of a sequence that holds nothing yet. `length` is -1 if it is not known.
Type ListType(DType dtype, PartialShape element_shape, int64_t length);

// A sequence as the compiler sees it. Errors go to the builder.
class SequenceAccess {
 public:
  // `type` is the handle's own type for a list, and its site's for an array.
  SequenceAccess(Value handle, Type type) : handle_(std::move(handle)), type_(std::move(type)) {}

  // After the writes so far.
  const Value& handle() const { return handle_; }
  const Type& type() const { return type_; }

  // What a read gives. `hint` is what the reading node says of the shape.
  Type ElementType(const PartialShape& hint = {}) const;

  Value Length() const;
  Value Read(const Value& index, const PartialShape& hint = {}) const;
  Value Gather(const Value& indices, const PartialShape& hint = {}) const;

  // All elements joined along their first axis, and the int64 length of each.
  absl::StatusOr<std::vector<Value>> Concat(const PartialShape& hint = {}) const;

  // With `grows`, an index past the end lengthens the sequence.
  void Write(const Value& index, const Value& element, bool grows);
  void Scatter(const Value& indices, const Value& rows, bool grows);

  // Writes consecutive parts of `whole`, of the given lengths, from index 0 on.
  absl::Status Split(const Value& whole, const Value& lengths, bool grows);

  void Push(const Value& element);
  Value Pop(const PartialShape& hint = {});
  void Resize(const Value& length);

 private:
  Builder& builder() const { return handle_.builder(); }
  bool is_list() const { return handle_.Is(Type::Kind::kList); }

  std::vector<Value> Emit(std::string name, std::vector<Value> arguments, const std::vector<Type>& results,
                          HostFunction function) const;

  // Emits a change whose first result is the sequence, and gives its last result.
  Value Change(std::string name, std::vector<Value> arguments, HostFunction function,
               std::optional<Type> result = std::nullopt);
  void Admit(Type element, bool keeps_constant);

  Value handle_;
  Type type_;
};

// Refuses containers within containers beyond a stated limit.
absl::Status CheckNesting(const Type& type);

// The value of a constant length, or -1.
int64_t LengthIfConstant(const Value& length);

// Fails the builder unless `value` is one integer, or with `is_vector` a vector of them.
bool RequireIndices(const Value& value, bool is_vector = false);

}  // namespace berth
