#include <algorithm>
#include <string>
#include <vector>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/math_ops.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/complex.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// An operand of a product, and the attribute that may transpose it.
struct Factor {
  Value value;
  const char* attribute = nullptr;
  bool transposed = false;

  Factor(OpContext& op, const Value& value, const char* attribute)
      : value(value), attribute(attribute), transposed(op.Bool(attribute, false)) {}

  Value Oriented() const { return transposed ? TransposeMatrices(value) : value; }

  std::string Flipped() const {
    return absl::StrCat(". The shapes agree with ", attribute, transposed ? "=False" : "=True");
  }
};

absl::Status Multiply(OpContext& op, const Factor& left, const Factor& right) {
  const Value a = left.Oriented();
  const Value b = right.Oriented();
  BERTH_REQUIRE(a.dim(-1) == b.dim(-2),
                "Matrix size-incompatible: In[0]: ", ShapeString(left.value.shape()),
                ", In[1]: ", ShapeString(right.value.shape()), ": the inner dimensions are ",
                a.dim(-1), " and ", b.dim(-2),
                a.dim(-1) == b.dim(-1)   ? right.Flipped()
                : a.dim(-2) == b.dim(-2) ? left.Flipped()
                                         : "");
  return op.Return(MatrixProduct(a, b));
}

absl::Status MultiplyMatrices(OpContext& op, const Value& a, const Value& b) {
  BERTH_REQUIRE(a.rank() == 2, "In[0] is not a matrix. Instead it has shape ",
                ShapeString(a.shape()));
  BERTH_REQUIRE(b.rank() == 2, "In[1] is not a matrix. Instead it has shape ",
                ShapeString(b.shape()));
  return Multiply(op, {op, a, "transpose_a"}, {op, b, "transpose_b"});
}

absl::Status BatchMatMul(OpContext& op, const Value& a, const Value& b) {
  BERTH_RETURN_IF_ERROR(RequireMinimumRank(a, 2, "In[0]"));
  BERTH_RETURN_IF_ERROR(RequireMinimumRank(b, 2, "In[1]"));
  return Multiply(op, {op, op.Bool("adj_x", false) ? Conjugate(a) : a, "adj_x"},
                  {op, op.Bool("adj_y", false) ? Conjugate(b) : b, "adj_y"});
}

absl::Status BatchMatMulWithoutBroadcast(OpContext& op) {
  const Value a = op.input(0);
  const Value b = op.input(1);
  BERTH_REQUIRE(a.rank() == b.rank() && a.rank() >= 2 &&
                    std::equal(a.shape().begin(), a.shape().end() - 2, b.shape().begin()),
                "In[0] and In[1] must be matrices with the same batch dimensions: ",
                ShapeString(a.shape()), " vs. ", ShapeString(b.shape()));
  return BatchMatMul(op, a, b);
}

absl::Status Cross(OpContext& op) {
  const Value a = op.input(0);
  const Value b = op.input(1);
  BERTH_REQUIRE(a.shape() == b.shape(),
                "Both inputs must be of same shape: ", ShapeString(a.shape()), " vs. ",
                ShapeString(b.shape()));
  if (a.dim(-1) != 3) {
    return FailedPrecondition("Cross-products are only defined for 3-element vectors, not for ",
                              a.Describe());
  }
  const int axis = a.rank() - 1;
  std::vector<Value> components;
  for (const int i : {1, 2, 0}) {
    const int j = (i + 1) % 3;
    components.push_back(Pick(a, axis, i) * Pick(b, axis, j) - Pick(a, axis, j) * Pick(b, axis, i));
  }
  return op.Return(Stack(components, axis));
}

}  // namespace

void AddProductOps(OpTable& ops) {
  ops.Add("MatMul", 2, [](OpContext& op) { return MultiplyMatrices(op, op.input(0), op.input(1)); })
      .MixesPrecision();
  ops.Add("SparseMatMul", 2, [](OpContext& op) {
    return MultiplyMatrices(op, Widen(op.input(0)), Widen(op.input(1)));
  });
  ops.Add("BatchMatMul", 2, BatchMatMulWithoutBroadcast).MixesPrecision();
  ops.Add("BatchMatMulV2", 2,
          [](OpContext& op) { return BatchMatMul(op, op.input(0), op.input(1)); })
      .MixesPrecision();
  ops.Add("BatchMatMulV3", 2, [](OpContext& op) {
    const DType dtype = op.TypeAttribute("Tout");
    return BatchMatMul(op, Cast(op.input(0), dtype), Cast(op.input(1), dtype));
  });
  ops.Add("Cross", 2, Cross);
}

}  // namespace berth
