// Ops that take a sparse tensor to a dense one, or combine the two.

#include <string>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/formulas.h"
#include "core/frontends/tensorflow/ops/sparse/entries.h"
#include "core/frontends/tensorflow/ops/sparse/sparse_ops.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/complex.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

void RequireIncreasing(const Value& keys, const Shape& shape) {
  const int64_t pairs = keys.dim(0) - 1;
  if (pairs < 1) return;
  const Value before = Narrow(keys, 0, 0, pairs);
  const Value after = Narrow(keys, 0, 1, pairs);
  // An entry at fault reports twice its key, plus 1 if it is repeated. An ignored one has a
  // negative key, and is not at fault.
  const Value reports =
      Select(after <= before, 2 * after + Cast(Equal(after, before), DType::kInt64), -1);
  RequireInRange(reports, INT64_MIN, 0, [shape](int64_t pair, int64_t report) {
    return InvalidArgument(
        "indices[", pair + 1, "] = ", PositionString(report / 2, shape), " is ",
        report % 2 == 1 ? "repeated" : "out of order. Use `tf.sparse.reorder` to sort them");
  });
}

absl::Status SparseToDense(OpContext& op) {
  const Value given = op.input(0);
  const Value values = op.input(2);
  const Value fill = op.input(3);
  BERTH_REQUIRE(op.input(1).rank() == 1, "output_shape should be a vector, but is ",
                op.input(1).Describe());
  BERTH_ASSIGN_OR_RETURN(const Shape shape, op.KnownShape(1));
  BERTH_RETURN_IF_ERROR(RequireInteger(given, "sparse_indices"));
  BERTH_REQUIRE(given.rank() <= 2 && given.dim(1) == std::ssize(shape), "sparse_indices is ",
                given.Describe(), ", but must have a column for each axis of ", ShapeString(shape));
  BERTH_REQUIRE(values.rank() == 0 || values.shape() == Shape({given.dim(0)}),
                "sparse_values has incorrect shape ", ShapeString(values.shape()),
                ", should be [] or [", given.dim(0), "]");
  BERTH_REQUIRE(fill.rank() == 0, "default_value should be a scalar, but is ", fill.Describe());
  const Value keys = CheckedKeys(op, Cast(PadRank(given, 2), DType::kInt64), shape);
  if (op.Bool("validate_indices", true)) RequireIncreasing(keys, shape);
  const Value base = BroadcastTo(fill, {NumElements(shape)});
  return op.Return(Reshape(ScatterRows(base, keys, values, Combiner::kReplace), shape));
}

absl::Status DenseAdd(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const SparseValue a, SparseInput(op, 0));
  const Value b = op.input(3);
  BERTH_REQUIRE(a.rank() == b.rank(), "the sparse operand has rank ", a.rank(),
                ", but the dense one is ", b.Describe());
  RequireAll(Equal(a.shape, op.builder().Integers(DType::kInt64, b.shape())),
             absl::StrCat("the sparse operand must have the shape ", ShapeString(b.shape())));
  const Value keys = CheckedKeys(op, a.indices, b.shape());
  const Value sum = ScatterRows(Widen(Flatten(b)), keys, Widen(a.values), Combiner::kSum);
  return op.Return(Reshape(Cast(sum, b.dtype()), b.shape()));
}

absl::Status DenseProduct(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const SparseValue a, SparseInput(op, 0));
  BERTH_ASSIGN_OR_RETURN(const Dims shape, op.KnownIntegers(2));
  Value b = op.input(3);
  BERTH_REQUIRE(a.rank() == 2, "the sparse operand must be a matrix, but has rank ", a.rank());
  BERTH_RETURN_IF_ERROR(RequireRank(b, 2, "b"));
  BERTH_RETURN_IF_ERROR(RequireSameType(a.values, b));
  if (op.Bool("adjoint_b", false)) b = TransposeMatrices(Conjugate(b));
  const int inner = op.Bool("adjoint_a", false) ? 0 : 1;
  BERTH_REQUIRE(shape[inner] == b.dim(0),
                "Cannot multiply A and B because inner dimension does not match: ", shape[inner],
                " vs. ", b.dim(0), ". Dimensions of A: ", ShapeString(shape),
                ". Dimensions of B: ", ShapeString(op.input(3).shape()));
  const Value rows = Pick(a.indices, 1, 1 - inner);
  const Value columns = Pick(a.indices, 1, inner);
  for (const int axis : {1 - inner, inner}) {
    op.CheckIndices(
        axis == inner ? columns : rows, shape[axis], [=](const std::string& entry, int64_t index) {
          return InvalidArgument(axis == inner ? "k (" : "m (", index, ") from index[",
                                 entry.substr(1, entry.size() - 2), ",", axis, "] out of bounds (",
                                 index < 0 ? "<0" : absl::StrCat(">=", shape[axis]), ")");
        });
  }
  if (b.dtype() == DType::kFloat32) {
    return op.Return(SparseProduct(rows, columns, a.values, shape[1 - inner], b));
  }
  const Value weights = ExpandDims(Widen(inner == 0 ? Conjugate(a.values) : a.values), 1);
  const Value terms = weights * Widen(Take(b, columns));
  return op.Return(Cast(CombineSegments(Combiner::kSum, terms, rows, shape[1 - inner]), b.dtype()));
}

// Combines each value with the element of a dense tensor that broadcasts to its place.
template <ScalarOp kOp>
absl::Status DenseElementwise(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const SparseValue a, SparseInput(op, 0));
  const Value dense = op.input(3);
  const std::string mismatch = absl::StrCat(
      "The op broadcasts dense to sparse only; got incompatible shapes. The dense operand is ",
      dense.Describe());
  BERTH_REQUIRE(dense.rank() <= a.rank(), mismatch);
  Shape shape(a.rank() - dense.rank(), 1);
  shape.insert(shape.end(), dense.shape().begin(), dense.shape().end());
  const Value sizes = op.builder().Integers(DType::kInt64, shape);
  RequireAll(Equal(sizes, 1) | Equal(sizes, a.shape), mismatch);
  const Value keys = CheckedKeys(op, Select(Equal(sizes, 1), 0, a.indices), shape);
  return op.Return(Binary(kOp, a.values, Take(Flatten(dense), keys)));
}

}  // namespace

void AddSparseDenseOps(OpTable& ops) {
  ops.Add("SparseToDense", 4, SparseToDense);
  ops.Add("SparseTensorDenseAdd", 4, DenseAdd);
  ops.Add("SparseTensorDenseMatMul", 4, DenseProduct);
  ops.Add("SparseDenseCwiseAdd", 4, DenseElementwise<ScalarOp::kAdd>);
  ops.Add("SparseDenseCwiseDiv", 4, DenseElementwise<ScalarOp::kDiv>);
  ops.Add("SparseDenseCwiseMul", 4, DenseElementwise<ScalarOp::kMul>);
}

}  // namespace berth
