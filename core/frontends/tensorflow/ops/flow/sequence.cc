#include "core/frontends/tensorflow/ops/flow/sequence.h"

#include <algorithm>
#include <utility>

namespace berth {

PartialShape Refine(PartialShape shape, const PartialShape& other) {
  if (!shape.dims) return other;
  if (!other.dims || other.dims->size() != shape.dims->size()) return shape;
  std::ranges::transform(*shape.dims, *other.dims, shape.dims->begin(),
                         [](int64_t size, int64_t fallback) { return size < 0 ? fallback : size; });
  return shape;
}

Datum RowOf(const Datum& rows, int64_t index) {
  if (const auto* tensor = std::get_if<HostTensor>(&rows)) return tensor->Row(index);
  DeviceTensor row = std::get<DeviceTensor>(rows);
  row.shape.erase(row.shape.begin());
  row.offset_bytes += index * NumElements(row.shape) * SizeOf(row.dtype);
  return row;
}

absl::Status Sequence::Set(int64_t index, Datum value, StepServices& /*step*/) {
  elements.Set(index, std::move(value));
  return absl::OkStatus();
}

std::optional<Shape> Sequence::GapShape(int64_t /*index*/) const {
  return element_shape.IsComplete() ? element_shape.dims : std::nullopt;
}

absl::Status Sequence::Resize(int64_t length) {
  if (length < 0) return InvalidArgument("a length must not be negative, but is ", length);
  if (length > kMaxLength) {
    return ResourceExhausted("a list, array or stack would exceed the limit of ", kMaxLength,
                             " elements");
  }
  elements.Resize(length);
  return absl::OkStatus();
}

absl::Status Sequence::CheckIndex(int64_t index) const {
  if (index >= 0 && index < std::ssize(elements)) return absl::OkStatus();
  return InvalidArgument("Tried to access index ", index, ", but the size is ", elements.size());
}

absl::StatusOr<std::shared_ptr<Sequence>> SequenceIn(const HostCall& call) {
  if (auto sequence = ObjectIn<Sequence>(call.arguments[0])) return sequence;
  return InvalidArgument("input 0 is not a list, an array or a stack");
}

absl::StatusOr<Sequence*> SequenceToWrite(HostCall& call) {
  BERTH_ASSIGN_OR_RETURN(std::shared_ptr<Sequence> sequence, SequenceIn(call));
  call.arguments[0] = {};
  const Sequence& original = *sequence;
  sequence = original.ForWriting(std::move(sequence));
  call.results[0] = sequence;
  return sequence.get();
}

absl::StatusOr<Datum> ZerosOnDevice(DType dtype, const Shape& shape, StepServices& step) {
  BERTH_ASSIGN_OR_RETURN(const Datum rows, step.Stack({Datum()}, dtype, shape));
  return RowOf(rows, 0);
}

absl::StatusOr<Datum> ElementOrZeros(Sequence& sequence, int64_t index, const Type& expected,
                                     const PartialShape& hint, StepServices& step) {
  BERTH_RETURN_IF_ERROR(sequence.CheckIndex(index));
  BERTH_ASSIGN_OR_RETURN(Datum element, sequence.Get(index));
  if (!std::holds_alternative<std::monostate>(element)) return element;
  const PartialShape asked = Refine(sequence.element_shape, hint);
  if (asked != Refine(hint, sequence.element_shape)) {
    return InvalidArgument("Incompatible shapes during merge: ", hint.ToString(), " vs. ",
                           sequence.element_shape.ToString(), ", which is that of the elements");
  }
  std::optional<Shape> shape = asked.IsComplete() ? asked.dims : sequence.GapShape(index);
  if (expected.kind == Type::Kind::kTensor && expected.shape.dims) shape = expected.shape.dims;
  if (!shape || sequence.dtype == DType::kVariant || sequence.dtype == DType::kResource) {
    return InvalidArgument("Could not read index ", index,
                           " because it has not yet been written to. Trying to read an "
                           "uninitialized tensor but element_shape is not fully defined: ",
                           sequence.element_shape.ToString());
  }
  return ZerosOnDevice(sequence.dtype, *shape, step);
}

Type ListType(DType dtype, PartialShape element_shape, int64_t length) {
  return {.kind = Type::Kind::kList,
          .dtype = dtype,
          .shape = std::move(element_shape),
          .length = length,
          .parts = {Type{}}};
}

}  // namespace berth
