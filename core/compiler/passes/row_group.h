#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/ir/module.h"

namespace berth {

// Maps and Reduces that can run as one MapRows.
class RowGroup {
 public:
  // Nothing unless `operation` is a large Reduce of a kind that MapRows has.
  static std::optional<RowGroup> StartAt(const Module& module, const Operation& operation);

  // Each takes in one more operation if it can: a Map that runs before all of the group and makes
  // an operand of it, or any that runs after.
  bool Prepend(const Operation& map);
  bool Append(const Operation& operation);

  bool Defines(ValueId value) const;

  // How many of its operations pass over all elements.
  int passes() const { return passes_; }

  // The launch, with those results that are needed. Nothing if none is.
  std::optional<Operation> Finish(absl::FunctionRef<bool(ValueId)> is_needed) &&;

 private:
  struct Total {
    ValueId value;
    Combiner combiner;
  };

  explicit RowGroup(const Module& module) : module_(&module) {}

  bool Align(Operation& other, Operation& code) const;
  std::optional<Operation> OverRows(const Operation& map) const;
  bool ReadsInStep(const Operation& reader, const Operation& code) const;
  bool ReadsTotals(const Operation& reader) const;
  bool KeepsRowsInCache() const;
  bool Adopt(Operation joined, size_t totals);

  const Module* module_;

  // All of it as one Map. What there is one of for each row has strides of 0 along the row. Totals
  // are operands, and what is combined into them are results that name no value.
  Operation code_;
  std::vector<Total> totals_;
  int passes_ = 1;
};

}  // namespace berth
