#include "core/frontends/tensorflow/ops/flow/sequence_access.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

constexpr char kWrite[] = "write";
constexpr char kPush[] = "push";

using Kind = Type::Kind;

constexpr int kMaxNesting = 16;

int NestingOf(const Type& type) {
  int deepest = 0;
  for (const Type& part : type.parts) deepest = std::max(deepest, NestingOf(part));
  return deepest + 1;
}

absl::Status Put(Sequence& sequence, int64_t index, Datum value, bool grows, StepServices& step) {
  if ((grows || sequence.grows) && index >= std::ssize(sequence.elements)) {
    BERTH_RETURN_IF_ERROR(sequence.Resize(std::min(index, Sequence::kMaxLength) + 1));
  }
  BERTH_RETURN_IF_ERROR(sequence.CheckIndex(index));
  return sequence.Set(index, std::move(value), step);
}

absl::Status ShapesDiffer(int64_t index, const Shape& earlier, const Shape& own) {
  const bool in_rank = earlier.size() != own.size();
  const auto text = [&](const Shape& shape) {
    return in_rank ? absl::StrCat(shape.size()) : ShapeString(shape);
  };
  return InvalidArgument("Incompatible ", in_rank ? "ranks" : "shapes",
                         " during merge: ", text(earlier), " vs. ", text(own), ", at element ",
                         index);
}

absl::Status GatherRows(HostCall& call, const Type& expected, bool is_list) {
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Sequence> sequence, SequenceIn(call));
  std::vector<Datum> rows;
  std::optional<Shape> shape = expected.shape.dims;
  for (const int64_t index : call.tensor(1).ToIntegers()) {
    BERTH_RETURN_IF_ERROR(sequence->CheckIndex(index));
    BERTH_ASSIGN_OR_RETURN(rows.emplace_back(), sequence->Get(index));
    if (!shape)
      shape = ShapeIn(rows.back()) != nullptr ? *ShapeIn(rows.back()) : sequence->GapShape(index);
    if (const Shape* own = ShapeIn(rows.back()); is_list && own != nullptr && *own != shape)
      return ShapesDiffer(index, shape.value_or(Shape()), *own);
  }
  if (!shape) {
    return MakeError(
        is_list ? absl::StatusCode::kInvalidArgument : absl::StatusCode::kUnimplemented,
        "cannot stack ", rows.size(), " elements of which none has been written, ",
        "with the non-fully-defined element_shape ", sequence->element_shape.ToString());
  }
  BERTH_ASSIGN_OR_RETURN(call.results[0], call.step.Stack(rows, sequence->dtype, *shape));
  return absl::OkStatus();
}

// For elements that differ in length, which is rare enough to be done on the host.
absl::Status ConcatOnHost(HostCall& call, const PartialShape& declared, bool is_list) {
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Sequence> sequence, SequenceIn(call));
  HostTensors parts;
  std::vector<int64_t> lengths;
  Shape shape = declared.dims && !declared.dims->empty() ? *declared.dims : Shape{0};
  const Dims gap_lengths = call.arguments.size() > 1 ? call.tensor(1).ToIntegers() : Dims();
  PartialShape gap = declared;
  for (const auto& [index, element] : sequence->elements.written()) {
    if (const Shape* written = ShapeIn(element); written != nullptr && !gap.IsComplete())
      gap = Refine(gap, {*written});
  }
  for (int64_t i = 0; i < sequence->ConcatenatedCount(); ++i) {
    PartialShape hint;
    if (i < std::ssize(gap_lengths) && gap.dims && !gap.dims->empty()) {
      hint = gap;
      hint.dims->front() = gap_lengths[i];
      BERTH_RETURN_IF_ERROR(ValidateShape(*hint.dims));
    }
    BERTH_ASSIGN_OR_RETURN(const Datum element, ElementOrZeros(*sequence, i, {}, hint, call.step));
    BERTH_ASSIGN_OR_RETURN(const HostTensor& part, call.step.ToHost(element));
    if (i == 0) shape = part.shape();
    if (part.rank() == 0) {
      return InvalidArgument("Concat saw a scalar shape at index ", i,
                             " but requires at least vectors");
    }
    const Shape row(part.shape().begin() + 1, part.shape().end());
    if (const Shape first(shape.begin() + 1, shape.end()); row != first) {
      return is_list ? ShapesDiffer(i, first, row)
                     : InvalidArgument("TensorArray has inconsistent shapes: element 0 is ",
                                       ShapeString(shape), ", but element ", i, " is ",
                                       part.Describe());
    }
    lengths.push_back(part.shape()[0]);
    parts.push_back(part);
  }
  if (parts.empty() && (!declared.dims || std::count(shape.begin() + 1, shape.end(), -1) > 0)) {
    return MakeError(
        is_list ? absl::StatusCode::kInvalidArgument : absl::StatusCode::kUnimplemented,
        "cannot concatenate no elements, with the non-fully-defined element_shape ",
        declared.ToString());
  }
  shape[0] = std::reduce(lengths.begin(), lengths.end());
  BERTH_ASSIGN_OR_RETURN(const HostTensor whole, HostTensor::Allocate(sequence->dtype, shape));
  int64_t start = 0;
  for (const HostTensor& part : parts) {
    if (whole.dtype() == DType::kString) {
      std::ranges::copy(part.values<std::string>(), whole.values<std::string>().begin() + start);
    } else if (part.bytes() > 0) {
      std::memcpy(whole.data() + start * SizeOf(whole.dtype()), part.data(), part.bytes());
    }
    start += part.elements();
  }
  call.results[0] = whole;
  call.results[1] = HostTensor::Of<int64_t>({std::ssize(lengths)}, lengths);
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckNesting(const Type& type) {
  if (NestingOf(type) <= kMaxNesting) return absl::OkStatus();
  return InvalidArgument("lists and optionals are nested deeper than the limit of ", kMaxNesting);
}

int64_t LengthIfConstant(const Value& length) {
  const std::optional<HostTensor> constant = length.builder().ConstantOf(length);
  return constant && RequireIndices(length) ? std::max<int64_t>(constant->IntegerAt(0), -1) : -1;
}

bool RequireIndices(const Value& value, bool is_vector) {
  if (IsInteger(value.dtype()) && (is_vector ? value.rank() == 1 : value.elements() == 1))
    return true;
  value.builder().Fail(InvalidArgument("expected ",
                                       is_vector ? "a vector of integers" : "one integer",
                                       ", but got ", value.Describe()));
  return false;
}

std::vector<Value> SequenceAccess::Emit(std::string name, std::vector<Value> arguments,
                                        const std::vector<Type>& results,
                                        HostFunction function) const {
  arguments.insert(arguments.begin(), handle_);
  const bool keeps = name == kWrite || name == kPush;
  return builder().Emit(
      {.name = std::move(name), .function = std::move(function), .pure = is_list(), .keeps = keeps},
      arguments, results);
}

Value SequenceAccess::Change(std::string name, std::vector<Value> arguments, HostFunction function,
                             std::optional<Type> result) {
  std::vector<Type> types = {is_list() ? type_ : builder().TypeOf(handle_)};
  if (result) types.push_back(*std::move(result));
  const std::vector<Value> results =
      Emit(std::move(name), std::move(arguments), types, std::move(function));
  handle_ = results.front();
  return results.back();
}

void SequenceAccess::Admit(Type element, bool keeps_constant) {
  const bool is_tensor = element.kind == Kind::kTensor;
  const bool holds_objects = type_.dtype == DType::kVariant || type_.dtype == DType::kResource;
  // A stack of the oldest clients holds handles as strings.
  const bool fits = is_tensor ? element.dtype == type_.dtype &&
                                    type_.shape.Admits(element.shape.dims.value_or(Shape()))
                              : holds_objects || type_.dtype == DType::kString;
  if (!fits) {
    builder().Fail(InvalidArgument("Could not write to ", is_list() ? "TensorList" : "TensorArray",
                                   ": ", Value(&builder(), -1, element).Describe(),
                                   " has an incompatible shape or type for elements that are ",
                                   type_.dtype, type_.shape.ToString()));
  }
  if (absl::Status nesting = CheckNesting(element); !nesting.ok())
    builder().Fail(std::move(nesting));
  if (!keeps_constant) element.constant = {};
  type_.parts[0] = Join(type_.parts[0], element);
}

Type SequenceAccess::ElementType(const PartialShape& hint) const {
  const Type& element = type_.parts[0];
  // A gap has the hint's shape, whatever the other elements have.
  const bool is_contradicted = element.kind == Kind::kTensor && element.shape.dims &&
                               hint.IsComplete() && hint != element.shape;
  if (is_contradicted) return Type::OpenTensor(element.dtype);
  if (element.kind != Kind::kNothing && !element.IsOpen()) return element;
  const bool holds_objects = type_.dtype == DType::kVariant || type_.dtype == DType::kResource;
  if (holds_objects || element.kind == Kind::kAnything) return {Kind::kAnything};
  return Type::Declared(type_.dtype, Refine(type_.shape, hint));
}

Value SequenceAccess::Length() const {
  if (type_.length >= 0) return builder().Integer(DType::kInt32, type_.length);
  return Emit("length", {}, {Type::Tensor(DType::kInt32, {})}, [](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Sequence> sequence, SequenceIn(call));
    call.results[0] = HostTensor::Scalar(static_cast<int32_t>(sequence->elements.size()));
    return absl::OkStatus();
  })[0];
}

Value SequenceAccess::Read(const Value& index, const PartialShape& hint) const {
  RequireIndices(index);
  Type element = ElementType(hint);
  element.constant = {};  // Or a bad index would go unnoticed.
  return Emit("read", {index}, {element}, [element, hint](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Sequence> sequence, SequenceIn(call));
    BERTH_ASSIGN_OR_RETURN(call.results[0], ElementOrZeros(*sequence, call.tensor(1).IntegerAt(0),
                                                           element, hint, call.step));
    return absl::OkStatus();
  })[0];
}

Value SequenceAccess::Gather(const Value& indices, const PartialShape& hint) const {
  RequireIndices(indices, /*is_vector=*/true);
  const Type element = ElementType(hint);
  if (element.kind != Kind::kTensor)
    return builder().Fail(Unimplemented("only tensors can be stacked"));
  Type rows = Type::Declared(element.dtype, element.shape);
  if (rows.shape.dims) rows.shape.dims->insert(rows.shape.dims->begin(), indices.dim(0));
  return Emit("gather", {indices}, {rows}, [element, is_list = is_list()](HostCall& call) {
    return GatherRows(call, element, is_list);
  })[0];
}

absl::StatusOr<std::vector<Value>> SequenceAccess::Concat(const PartialShape& hint,
                                                          const Value& gap_lengths) const {
  const Type element = ElementType(hint);
  std::vector<Value> arguments;
  bool has_other_gaps = false;
  const bool is_uniform =
      element.kind == Kind::kTensor && element.shape.dims && !element.shape.dims->empty();
  if (gap_lengths.valid() && gap_lengths.elements() > 0 &&
      RequireIndices(gap_lengths, /*is_vector=*/true)) {
    arguments.push_back(gap_lengths);
    if (is_uniform) {
      BERTH_ASSIGN_OR_RETURN(const HostTensor known, builder().Known(gap_lengths));
      has_other_gaps =
          std::ranges::count(known.ToIntegers(), element.shape.dims->front()) < known.elements();
    }
  }
  if (!is_uniform || has_other_gaps) {
    return Emit("concatenate", arguments,
                {Type::OpenTensor(type_.dtype), Type::OpenTensor(DType::kInt64)},
                [declared = Refine(type_.shape, hint), is_list = is_list()](HostCall& call) {
                  return ConcatOnHost(call, declared, is_list);
                });
  }
  const auto measure = [](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Sequence> sequence, SequenceIn(call));
    call.results[0] = HostTensor::Scalar(sequence->ConcatenatedCount());
    return absl::OkStatus();
  };
  const Value taken = type_.length >= 0
                          ? Length()
                          : Emit("length", {}, {Type::Tensor(DType::kInt64, {})}, measure)[0];
  BERTH_ASSIGN_OR_RETURN(const HostTensor length, builder().Known(taken));
  const int64_t count = length.IntegerAt(0);
  const Value rows = Gather(Iota(builder(), DType::kInt32, {count}), hint);
  Shape shape = *element.shape.dims;
  shape[0] = rows.dim(0) * rows.dim(1);
  return std::vector{Reshape(rows, shape),
                     BroadcastTo(builder().Integer(DType::kInt64, rows.dim(1)), {count})};
}

void SequenceAccess::Write(const Value& index, const Value& element, bool grows) {
  RequireIndices(index);
  Admit(builder().TypeOf(element), /*keeps_constant=*/false);
  if (grows) type_.length = -1;
  Change(kWrite, {index, builder().Boxed(element)}, [grows](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(Sequence * sequence, SequenceToWrite(call));
    return Put(*sequence, call.tensor(1).IntegerAt(0), std::move(call.arguments[2]), grows,
               call.step);
  });
}

void SequenceAccess::Scatter(const Value& indices, const Value& rows, bool grows) {
  if (!RequireIndices(indices, /*is_vector=*/true)) return;
  if (rows.rank() == 0 || rows.dim(0) != indices.dim(0)) {
    builder().Fail(
        InvalidArgument("Invalid number of rows in input tensor. Expected: ", indices.dim(0),
                        " Actual: ", rows.rank() == 0 ? 0 : rows.dim(0), ", in ", rows.Describe()));
    return;
  }
  Admit(Type::Tensor(rows.dtype(), Shape(rows.shape().begin() + 1, rows.shape().end())),
        /*keeps_constant=*/false);
  if (grows) type_.length = -1;
  // A fed sequence goes to the device in one piece, unless its rows are for host registers.
  const bool is_for_device = IsFloat(rows.dtype()) && rows.elements() > rows.dim(0);
  const Value box =
      builder().Boxed(rows, is_for_device ? Builder::Side::kAsComputed : Builder::Side::kEither);
  Change("scatter", {indices, box}, [grows](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(Sequence * sequence, SequenceToWrite(call));
    for (int64_t i = 0; i < call.tensor(1).elements(); ++i) {
      BERTH_RETURN_IF_ERROR(Put(*sequence, call.tensor(1).IntegerAt(i), RowOf(call.arguments[2], i),
                                grows, call.step));
    }
    return absl::OkStatus();
  });
}

absl::Status SequenceAccess::Split(const Value& whole, const Value& lengths, bool grows) {
  if (lengths.rank() != 1) {
    return InvalidArgument("Expected lengths to be a vector, received shape: ",
                           ShapeString(lengths.shape()));
  }
  RequireIndices(lengths, /*is_vector=*/true);
  BERTH_ASSIGN_OR_RETURN(const HostTensor known, builder().Known(lengths));
  int64_t start = 0;
  for (int64_t i = 0; i < known.elements(); ++i) {
    if (known.IntegerAt(i) < 0)
      return InvalidArgument("Invalid value in lengths: ", known.IntegerAt(i));
    if (known.IntegerAt(i) > whole.dim(0) - start) {
      return InvalidArgument("Attempting to slice [", start, ", ",
                             start + std::min(known.IntegerAt(i), kMaxElements),
                             "] from tensor with length ", whole.dim(0));
    }
    Write(builder().Integer(DType::kInt32, i), Narrow(whole, 0, start, known.IntegerAt(i)), grows);
    BERTH_RETURN_IF_ERROR(builder().status());
    start += known.IntegerAt(i);
  }
  if (start == whole.dim(0)) return absl::OkStatus();
  return InvalidArgument("Unused values in tensor. Length of tensor: ", whole.dim(0),
                         " Values used: ", start);
}

// A constant that every push gives, usually a shape, is known again when it is popped.
void SequenceAccess::Push(const Value& element) {
  const bool has_no_gap = !is_list() || type_.length == 0 || type_.parts[0].constant.valid();
  Admit(builder().TypeOf(element), has_no_gap);
  if (type_.length >= 0) ++type_.length;
  Change(kPush, {builder().Boxed(element)}, [](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(Sequence * sequence, SequenceToWrite(call));
    BERTH_RETURN_IF_ERROR(sequence->Resize(std::ssize(sequence->elements) + 1));
    sequence->elements.Set(sequence->elements.size() - 1, std::move(call.arguments[1]));
    return absl::OkStatus();
  });
}

Value SequenceAccess::Pop(const PartialShape& hint) {
  const Type element = ElementType(hint);
  if (type_.length > 0) --type_.length;
  const auto pop = [element, hint](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(Sequence * sequence, SequenceToWrite(call));
    if (sequence->elements.size() == 0)
      return InvalidArgument("Trying to pop from an empty list or stack.");
    BERTH_ASSIGN_OR_RETURN(
        call.results[1],
        ElementOrZeros(*sequence, std::ssize(sequence->elements) - 1, element, hint, call.step));
    return sequence->Resize(sequence->elements.size() - 1);
  };
  return Change("pop", {}, pop, element);
}

void SequenceAccess::Resize(const Value& length) {
  RequireIndices(length);
  type_.length = LengthIfConstant(length);
  type_.parts[0].constant = {};
  Change("resize", {length}, [](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(Sequence * sequence, SequenceToWrite(call));
    return sequence->Resize(call.tensor(1).IntegerAt(0));
  });
}

}  // namespace berth
