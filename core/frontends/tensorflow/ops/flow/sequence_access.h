#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/frontends/tensorflow/ops/flow/sequence.h"

namespace berth {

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

  // All elements joined along their first axis, and the int64 length of each. `gap_lengths`, if
  // valid, says how long each would be if it were a gap.
  absl::StatusOr<std::vector<Value>> Concat(const PartialShape& hint,
                                            const Value& gap_lengths = {}) const;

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

  std::vector<Value> Emit(std::string name, std::vector<Value> arguments,
                          const std::vector<Type>& results, HostFunction function) const;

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
