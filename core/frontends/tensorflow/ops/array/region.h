#pragma once

#include <optional>
#include <vector>

#include "core/frontends/tensorflow/ops/array/rows.h"
#include "core/frontends/tensorflow/ops/op_context.h"
#include "core/ir/builder/movement.h"

namespace berth {

// A box of a tensor. Its sizes are known, but its place may be a run-time value, so that `x[t]` in
// a loop compiles once. A box at a known place is a view; any other is gathered or scattered.
class Region {
 public:
  // Describes the next axis. `offset`, an int64 scalar, is added to the start of `range`; the
  // caller sees to it that the sum stays inside the tensor.
  void AddAxis(Range range, std::optional<Value> offset = std::nullopt);

  int rank() const { return static_cast<int>(ranges_.size()); }
  Shape sizes() const;

  // REQUIRES: the tensor has rank() axes, and `update` has the region's sizes.
  Value Read(const Value& x) const;
  Value Replace(const Value& base, const Value& update) const;
  void Replace(const VariableAccess& variable, const Value& update) const;

 private:
  bool Moves() const;
  Rows RowsIn(const Value& x) const;

  std::vector<Range> ranges_;
  std::vector<std::optional<Value>> offsets_;
};

// One element of a vector of integers. It may be a constant although its neighbors are not.
class Coordinate {
 public:
  // REQUIRES: `vector` has that element.
  Coordinate(const Value& vector, int64_t position);

  const std::optional<int64_t>& constant() const { return constant_; }

  // As an int64 scalar.
  Value value() const;

 private:
  Value element_;
  std::optional<int64_t> constant_;
};

}  // namespace berth
