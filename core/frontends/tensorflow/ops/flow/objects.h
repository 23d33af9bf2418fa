#pragma once

#include <optional>
#include <vector>

#include "core/frontends/tensorflow/ops/flow/sequence.h"

// The values that variant tensors hold, and the arithmetic that gradients do on them.

namespace berth {

// A TensorList. It is a value: a change makes a copy unless nothing else holds it.
class List : public Sequence {
 public:
  using Sequence::Sequence;

  Type type() const override;
  std::shared_ptr<Sequence> ForWriting(std::shared_ptr<Sequence> self) const override;
  std::optional<Shape> GapShape(int64_t index) const override;

  std::optional<Shape> zeros_shape;  // Of the gaps that ZerosLike has left.
};

class Optional : public TypedObject {
 public:
  explicit Optional(std::optional<std::vector<Datum>> values) : values(std::move(values)) {}

  Type type() const override;

  const std::optional<std::vector<Datum>> values;
};

Value ZerosLikeObject(const Value& object);

// REQUIRES: at least one.
Value AddObjects(absl::Span<const Value> objects);

}  // namespace berth
