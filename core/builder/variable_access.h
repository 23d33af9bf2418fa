#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/builder/builder.h"
#include "core/builder/movement.h"

namespace berth {

class Variable;

// A program assumes that a variable has this shape when it starts, or that it has no value.
struct VariableAssumption {
  std::shared_ptr<Variable> variable;
  std::optional<Shape> shape;
};

// Follows the variables through the program being built.
class VariableTracker {
 public:
  // With `assume_initialized`, a variable that has no value counts as having its declared shape.
  VariableTracker(Builder& builder, bool assume_initialized)
      : builder_(builder), assume_initialized_(assume_initialized) {}

  std::vector<VariableAssumption> TakeAssumptions() { return std::move(assumptions_); }

 private:
  friend class VariableAccess;

  // The variable's storage at this point of the program. Invalid while it has no value.
  Value& StorageOf(const std::shared_ptr<Variable>& variable);

  Builder& builder_;
  const bool assume_initialized_;
  absl::flat_hash_map<const Variable*, Value> storage_;
  std::vector<VariableAssumption> assumptions_;
};

// Reads and writes a variable, of either dialect, at the current place in the program. Writes
// happen in place. Errors, such as a read of an uninitialized variable, go to the builder.
class VariableAccess {
 public:
  // A null `variable` is the result of an error.
  VariableAccess(VariableTracker& tracker, std::shared_ptr<Variable> variable)
      : tracker_(&tracker), variable_(std::move(variable)) {}

  std::string name() const;
  bool initialized() const;

  // The value, which the step's own later writes do not change. It is copied only if one would.
  // After a wait or in a loop it may show those of other steps, as a reference variable does.
  Value Read() const;

  // The same, but no write of any step changes it.
  Value Snapshot() const;

  // Replaces the value by one of the same type. A new shape is an error unless `may_reshape` or the
  // variable has no value yet.
  void Write(const Value& value, bool may_reshape = false) const;

  // In-place forms of UpdateSlice and ScatterRows. The variable counts as rows that are indexed by
  // its first `row_axes` axes together.
  void WriteSlice(absl::Span<const Range> ranges, const Value& update) const;
  void ScatterRows(const Value& indices, const Value& updates, Combiner combiner,
                   int row_axes = 1) const;

  // Leaves the variable without a value.
  void Destroy() const;

 private:
  Builder& builder() const { return tracker_->builder_; }

  // Fails if the variable has no value.
  Value Storage() const;
  void Bind(const Value& value) const;

  VariableTracker* tracker_;
  std::shared_ptr<Variable> variable_;
};

}  // namespace berth
