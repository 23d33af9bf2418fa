#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/ir/builder/builder.h"
#include "core/ir/builder/movement.h"

namespace berth {

// Follows the variables through the module being built.
class VariableTracker {
 public:
  // With `assume_initialized`, a variable that has no value counts as having its declared shape.
  VariableTracker(Builder& builder, bool assume_initialized)
      : builder_(builder), assume_initialized_(assume_initialized) {}

 private:
  friend class VariableAccess;

  struct State {
    std::optional<Shape> shape;  // Absent while it has no value.
    int32_t index = -1;          // In Module::variables. A string variable has none.
  };

  // At this point of the module.
  State& StateOf(const std::shared_ptr<Variable>& variable);
  State NewState(const std::shared_ptr<Variable>& variable, const Shape& shape);

  Builder& builder_;
  const bool assume_initialized_;
  absl::flat_hash_map<const Variable*, State> states_;
};

// Reads and writes a variable at the current place in the module.
// Errors, such as a read of an uninitialized variable, go to the builder.
class VariableAccess {
 public:
  // A null `variable` is the result of an error.
  VariableAccess(VariableTracker& tracker, std::shared_ptr<Variable> variable)
      : tracker_(&tracker), variable_(std::move(variable)) {}

  std::string name() const;
  bool initialized() const;

  // A snapshot: no later write of any step changes it.
  Value Read() const;

  // Replaces the value by one of the same type. A new shape is an error unless `may_reshape` or the
  // variable has no value yet.
  void Write(const Value& value, bool may_reshape = false) const;

  // UpdateSlice and ScatterRows on the variable. The variable counts as rows that are indexed by
  // its first `row_axes` axes together.
  void WriteSlice(absl::Span<const Range> ranges, const Value& update) const;
  void ScatterRows(const Value& indices, const Value& updates, Combiner combiner,
                   int row_axes = 1) const;

  // Leaves the variable without a value.
  void Destroy() const;

 private:
  Builder& builder() const { return tracker_->builder_; }

  void Bind(const Value& value) const;

  VariableTracker* tracker_;
  std::shared_ptr<Variable> variable_;
};

}  // namespace berth
