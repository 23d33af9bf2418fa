#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/frontends/tensorflow/ops/flow/elements.h"
#include "core/ir/builder/builder.h"

// What TensorLists, TensorArrays and stacks have in common: at run time a vector of values that
// share their buffers, and in the compiler a kList type.

namespace berth {

class Sequence : public TypedObject {
 public:
  static constexpr int64_t kMaxLength = 1 << 22;

  Sequence(DType dtype, PartialShape element_shape)
      : dtype(dtype), element_shape(std::move(element_shape)) {}

  // What a write should change: `self`, or a copy if others must not see the change.
  virtual std::shared_ptr<Sequence> ForWriting(std::shared_ptr<Sequence> self) const {
    return self;
  }

  // REQUIRES, for the next three: the index is in range.
  virtual absl::StatusOr<Datum> Get(int64_t index) { return elements[index]; }
  virtual absl::Status Set(int64_t index, Datum value, StepServices& step);

  // The shape of the zeros that an element reads as until it is written, if known.
  virtual std::optional<Shape> GapShape(int64_t index) const;

  // How many of the first elements a concatenation takes.
  virtual int64_t ConcatenatedCount() const { return elements.size(); }

  absl::Status Resize(int64_t length);
  absl::Status CheckIndex(int64_t index) const;

  bool grows = false;  // Whether any write past the end lengthens it.
  const DType dtype;
  const PartialShape element_shape;
  Elements elements;
};

// The sequence in the call's first argument.
absl::StatusOr<std::shared_ptr<Sequence>> SequenceIn(const HostCall& call);

// The same, to be changed. It becomes the call's first result.
absl::StatusOr<Sequence*> SequenceToWrite(HostCall& call);

// The sub-tensor at `index` of the first axis. REQUIRES: `rows` is a tensor that has it.
Datum RowOf(const Datum& rows, int64_t index);

// Element `index`, with zeros for a gap. `expected` is its type as far as the compiler knows, and
// `hint` what the reading node says of its shape.
absl::StatusOr<Datum> ElementOrZeros(Sequence& sequence, int64_t index, const Type& expected,
                                     const PartialShape& hint, StepServices& step);

absl::StatusOr<Datum> ZerosOnDevice(DType dtype, const Shape& shape, StepServices& step);

// What both say of a shape. Where they disagree, the first holds.
PartialShape Refine(PartialShape shape, const PartialShape& other);

// The type of a sequence that holds nothing yet. `length` is -1 if it is not known.
Type ListType(DType dtype, PartialShape element_shape, int64_t length);

}  // namespace berth
