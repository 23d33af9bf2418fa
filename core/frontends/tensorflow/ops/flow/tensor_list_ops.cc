#include <algorithm>
#include <utility>

#include "core/frontends/tensorflow/ops/flow/flow_ops.h"
#include "core/frontends/tensorflow/ops/flow/objects.h"
#include "core/frontends/tensorflow/ops/flow/sequence_access.h"
#include "core/frontends/tensorflow/ops/op_context.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"

namespace berth {
namespace {

// An element shape is a vector with -1 for an unknown size, or the scalar -1. It only ever helps,
// so one that is not constant counts as unknown.
PartialShape ShapeInput(OpContext& op, int i) {
  if (i >= op.input_count()) return {};
  const std::optional<HostTensor> sizes = op.builder().ConstantOf(op.input(i));
  if (!sizes || sizes->rank() != 1 || !IsInteger(sizes->dtype())) return {};
  Shape shape = sizes->ToIntegers();
  for (int64_t& size : shape) size = std::max<int64_t>(size, -1);
  return {std::move(shape)};
}

SequenceAccess NewList(OpContext& op, DType dtype, const PartialShape& shape, const Value& length) {
  RequireIndices(length);
  Type type = ListType(dtype, shape, LengthIfConstant(length));
  const auto make = [dtype, shape](HostCall& call) {
    auto list = std::make_shared<List>(dtype, shape);
    call.results[0] = list;
    return list->Resize(call.tensor(0).IntegerAt(0));
  };
  return {op.builder().Emit({"make list", make, /*pure=*/true}, {length}, {type})[0], type};
}

// An element of a dataset may be a list, of which the compiler knows only what the node says. Not
// so one of strings, whose ids would be those of another step.
Value AsList(OpContext& op, const Value& value) {
  const DType dtype = op.TypeAttribute("element_dtype", DType::kInvalid);
  if (!value.Is(Type::Kind::kOpaque) || !IsPlainData(dtype)) return value;
  Type type = ListType(dtype, {}, -1);
  type.parts[0] = Type::OpenTensor(dtype);
  return {&op.builder(), value.access().value, type};
}

// A lowering that is given the list of input 0.
template <typename Lower>
Lowering OnList(Lower lower) {
  return [lower](OpContext& op) -> absl::Status {
    const Value handle = AsList(op, op.raw_input(0));
    BERTH_REQUIRE(handle.Is(Type::Kind::kList), "input 0 must be a TensorList, but is ",
                  handle.Describe());
    const DType dtype = handle.object_type()->dtype;
    BERTH_REQUIRE(op.TypeAttribute("element_dtype", dtype) == dtype,
                  "Invalid data types; op elements ", op.TypeAttribute("element_dtype"),
                  " but list elements ", dtype);
    SequenceAccess list(handle, *handle.object_type());
    return lower(op, list);
  };
}

Value Count(OpContext& op, int64_t count) { return op.builder().Integer(DType::kInt32, count); }

absl::Status LowerEmpty(OpContext& op) {
  return op.Return(
      NewList(op, op.TypeAttribute("element_dtype"), ShapeInput(op, 0), Count(op, 0)).handle());
}

absl::Status LowerReserve(OpContext& op) {
  return op.Return(
      NewList(op, op.TypeAttribute("element_dtype"), ShapeInput(op, 0), op.input(1)).handle());
}

absl::Status LowerFromTensor(OpContext& op) {
  const Value rows = op.input(0);
  SequenceAccess list = NewList(op, rows.dtype(), ShapeInput(op, 1), Count(op, rows.dim(0)));
  list.Scatter(Iota(op.builder(), DType::kInt32, {rows.dim(0)}), rows, /*grows=*/false);
  return op.Return(list.handle());
}

// The list is as long as asked for, or else just long enough.
absl::Status LowerListScatter(OpContext& op) {
  const Value rows = op.input(0);
  const Value indices = op.input(1);
  RequireIndices(indices, /*is_vector=*/true);
  Value length = Max(ReduceOver(Combiner::kMax, indices, {0}), -1) + 1;
  if (op.input_count() > 3) length = Select(op.input(3) < 0, length, op.input(3));
  SequenceAccess list = NewList(op, rows.dtype(), ShapeInput(op, 2), length);
  list.Scatter(indices, rows, /*grows=*/false);
  return op.Return(list.handle());
}

absl::Status LowerListSplit(OpContext& op) {
  const Value whole = op.input(0);
  const Value lengths = op.input(2);
  SequenceAccess list = NewList(op, whole.dtype(), ShapeInput(op, 1), Count(op, lengths.dim(0)));
  BERTH_RETURN_IF_ERROR(list.Split(whole, lengths, /*grows=*/false));
  return op.Return(list.handle());
}

absl::Status LowerListStack(OpContext& op, const SequenceAccess& list) {
  BERTH_ASSIGN_OR_RETURN(const HostTensor length, op.builder().Known(list.Length()));
  const int64_t expected = op.Int("num_elements", -1);
  BERTH_REQUIRE(expected < 0 || expected == length.IntegerAt(0), "Operation expected a list with ",
                expected, " elements but got a list with ", length.IntegerAt(0), " elements.");
  return op.Return(
      list.Gather(Iota(op.builder(), DType::kInt32, {length.IntegerAt(0)}), ShapeInput(op, 1)));
}

absl::Status LowerListConcat(OpContext& op, const SequenceAccess& list) {
  const PartialShape hint =
      op.input_count() > 1 ? ShapeInput(op, 1) : op.ShapeAttribute("element_shape");
  BERTH_ASSIGN_OR_RETURN(std::vector<Value> outputs,
                         list.Concat(hint, op.input_count() > 2 ? op.input(2) : Value()));
  return op.Return(std::move(outputs));
}

absl::Status LowerElementShape(OpContext& op, const SequenceAccess& list) {
  const DType dtype = op.TypeAttribute("shape_type");
  const std::optional<Shape>& shape = list.type().shape.dims;
  return op.Return(shape ? op.builder().Integers(dtype, *shape) : op.builder().Integer(dtype, -1));
}

absl::Status LowerSetItem(OpContext& op, SequenceAccess& list) {
  list.Write(op.input(1), op.any_input(2), op.Bool("resize_if_index_out_of_bounds", false));
  return op.Return(list.handle());
}

absl::Status LowerScatterInto(OpContext& op, SequenceAccess& list) {
  list.Scatter(op.input(2), op.input(1), /*grows=*/true);
  return op.Return(list.handle());
}

absl::Status LowerPushBack(OpContext& op, SequenceAccess& list) {
  list.Push(op.any_input(1));
  return op.Return(list.handle());
}

absl::Status LowerPopBack(OpContext& op, SequenceAccess& list) {
  const Value element = list.Pop(ShapeInput(op, 1));
  return op.Return({list.handle(), element});
}

absl::Status LowerResize(OpContext& op, SequenceAccess& list) {
  list.Resize(op.input(1));
  return op.Return(list.handle());
}

absl::Status LowerConcatLists(OpContext& op, const SequenceAccess& first) {
  const Value second = op.raw_input(1);
  BERTH_REQUIRE(second.Is(Type::Kind::kList) && second.object_type()->dtype == first.type().dtype &&
                    second.object_type()->shape == first.type().shape,
                "input 1 must be a TensorList of ", first.type().dtype,
                first.type().shape.ToString(), ", as input 0 is");
  Type type = Join(first.type(), *second.object_type());
  type.length = -1;
  type.parts[0].constant = {};  // The other list may have gaps.
  const auto join = [](HostCall& call) -> absl::Status {
    const std::shared_ptr<List> tail = ObjectIn<List>(call.arguments[1]);
    BERTH_REQUIRE(tail != nullptr, "input 1 is not a list");
    BERTH_ASSIGN_OR_RETURN(Sequence * list, SequenceToWrite(call));
    const int64_t start = std::ssize(list->elements);
    BERTH_RETURN_IF_ERROR(list->Resize(start + std::ssize(tail->elements)));
    for (const auto& [index, element] : tail->elements.written())
      list->elements.Set(start + index, element);
    return absl::OkStatus();
  };
  return op.Return(
      op.builder().Emit({"join lists", join, /*pure=*/true}, {first.handle(), second}, {type}));
}

}  // namespace

void AddTensorListOps(OpTable& ops) {
  ops.Add("EmptyTensorList", 2, LowerEmpty);
  ops.Add("TensorListReserve", 2, LowerReserve);
  ops.Add("TensorListFromTensor", 2, LowerFromTensor);
  ops.Add("TensorListScatter", 3, LowerListScatter);
  ops.Add("TensorListScatterV2", 4, LowerListScatter);
  ops.Add("TensorListSplit", 3, LowerListSplit);
  ops.Add("TensorListStack", 2, OnList(LowerListStack));
  ops.Add("TensorListConcat", 1, OnList(LowerListConcat)).Outputs("tensor lengths");
  ops.Add("TensorListConcatV2", 3, OnList(LowerListConcat)).Outputs("tensor lengths");
  ops.Add("TensorListConcatLists", 2, OnList(LowerConcatLists));
  ops.Add("TensorListElementShape", 1, OnList(LowerElementShape));
  ops.Add("TensorListSetItem", 3, OnList(LowerSetItem));
  ops.Add("TensorListScatterIntoExistingList", 3, OnList(LowerScatterInto));
  ops.Add("TensorListPushBack", 2, OnList(LowerPushBack));
  ops.Add("TensorListPopBack", 2, OnList(LowerPopBack)).Outputs("output_handle tensor");
  ops.Add("TensorListResize", 2, OnList(LowerResize));
  ops.Add("TensorListLength", 1, OnList([](OpContext& op, const SequenceAccess& list) {
            return op.Return(list.Length());
          }));
  ops.Add("TensorListGetItem", 3, OnList([](OpContext& op, const SequenceAccess& list) {
            return op.Return(list.Read(op.input(1), ShapeInput(op, 2)));
          }));
  ops.Add("TensorListGather", 3, OnList([](OpContext& op, const SequenceAccess& list) {
            return op.Return(list.Gather(op.input(1), ShapeInput(op, 2)));
          }));
}

}  // namespace berth
