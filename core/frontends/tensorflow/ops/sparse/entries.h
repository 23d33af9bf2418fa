#pragma once

#include <cstdint>
#include <vector>

#include "core/frontends/tensorflow/ops/op_context.h"

// Sparse tensors on the device. An entry's key is its row-major position in the dense tensor, so
// ordering, matching and grouping entries come down to sorting and searching integers.

namespace berth {

struct SparseValue {
  Value indices;  // int64 [count, rank]
  Value values;   // [count]
  Value shape;    // int64 [rank]

  int64_t count() const { return indices.dim(0); }
  int64_t rank() const { return indices.dim(1); }

  // The entries at `positions`.
  SparseValue Taken(const Value& positions) const;

  std::vector<Value> Parts() const { return {indices, values, shape}; }
};

// Requires a matrix of integers with 1 to kMaxRank columns, and gives it as int64.
absl::StatusOr<Value> IndicesInput(OpContext& op, int i);

// The inputs first, first + stride and first + 2 stride, checked against each other.
absl::StatusOr<SparseValue> SparseInput(OpContext& op, int first, int stride = 1);

// The entries of all parts, one part after another, in a tensor of `shape`.
SparseValue Chain(absl::Span<const SparseValue> parts, const Value& shape);

// The keys of `indices` in the least box that holds them. They keep the entries' order.
Value OrderKeys(const Value& indices);

// The keys of `indices` in `shape`. One outside it fails the step, or gets the key -1 if the
// session ignores bad indices.
Value CheckedKeys(OpContext& op, const Value& indices, const Shape& shape);

// The positions that put `keys` in order. Equal keys keep theirs.
Value OrderOf(const Value& keys);

// Entries in the order of their keys. Those with equal keys form a run.
struct Runs {
  explicit Runs(const Value& keys);

  // For each entry, the combination of the `ordered` values of its run.
  Value Combined(Combiner combiner, const Value& ordered) const;

  Value order;   // The entries' original positions.
  Value starts;  // Whether an entry is the first of its run.
  Value ids;     // The number of its run.
};

// For each row of `wanted`, the position of the equal row of `indices`, or -1.
Value Locate(const Value& indices, const Value& wanted);

}  // namespace berth
