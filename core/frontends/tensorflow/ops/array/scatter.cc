// Ops that combine updates into the indexed slices of a variable or a tensor.

#include <string>
#include <string_view>

#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/array/rows.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// How an update meets the old value.
struct Rule {
  std::string_view name;
  Combiner combiner;
  bool negated = false;
};

constexpr Rule kUpdate{"Update", Combiner::kReplace};
constexpr Rule kAdd{"Add", Combiner::kSum};
constexpr Rule kSub{"Sub", Combiner::kSum, true};
constexpr Rule kMul{"Mul", Combiner::kProduct};
constexpr Rule kMin{"Min", Combiner::kMin};
constexpr Rule kMax{"Max", Combiner::kMax};

struct Changes {
  Rows rows;
  Value updates;
};

// Finds and checks the changes to a tensor of `shape`.
using Indexing = absl::StatusOr<Changes> (*)(OpContext& op, const Value& indices,
                                             const Value& updates, const Shape& shape);

// Each index names a position of the first axis. A scalar update goes to all of them.
absl::StatusOr<Changes> ByFirstAxis(OpContext& op, const Value& indices, const Value& updates,
                                    const Shape& shape) {
  BERTH_REQUIRE(!shape.empty(), "params must be at least 1-D, got shape []");
  const Rows rows{indices};
  BERTH_REQUIRE(updates.rank() == 0 || updates.shape() == ShapeOfRows(rows, shape),
                "Must have updates.shape = indices.shape + params.shape[1:] or updates.shape = [], "
                "got updates.shape ",
                ShapeString(updates.shape()), ", indices.shape ", ShapeString(indices.shape()),
                ", params.shape ", ShapeString(shape));
  op.CheckIndices(indices, shape[0]);
  return Changes{rows, updates};
}

// The last axis of the indices holds coordinates.
absl::StatusOr<Changes> ByCoordinates(OpContext& op, const Value& indices, const Value& updates,
                                      const Shape& shape) {
  BERTH_REQUIRE(!shape.empty() || indices.dim(-1) == 0,
                "Output must be at least 1-D, but is a scalar");
  BERTH_ASSIGN_OR_RETURN(const Rows rows, RowsAtIndices(op, indices, shape, IndexUse::kToWrite));
  const Shape expected = ShapeOfRows(rows, shape);
  if (indices.elements() == 0 && updates.elements() == 0 && NumElements(expected) == 0) {
    return Changes{rows, Reshape(updates, expected)};
  }
  BERTH_REQUIRE(updates.shape() == expected,
                "Must have updates.shape = indices.shape[:-1] + params.shape[indices.shape[-1]:], "
                "which is ",
                ShapeString(expected), ", got updates.shape ", ShapeString(updates.shape()));
  return Changes{rows, updates};
}

Value Signed(const Value& updates, const Rule& rule) { return rule.negated ? -updates : updates; }

Lowering IntoVariable(Indexing indexing, Rule rule) {
  return [=](OpContext& op) -> absl::Status {
    const VariableAccess variable = op.variable(0);
    BERTH_ASSIGN_OR_RETURN(const Changes changes,
                           indexing(op, op.input(1), op.input(2), variable.Read().shape()));
    variable.ScatterRows(changes.rows.numbers, Signed(changes.updates, rule), rule.combiner,
                         changes.rows.axes);
    return op.ReturnUpdatedVariable();
  };
}

// Divides each row by the product of its divisors, which is exact for integers too.
absl::Status LowerScatterDiv(OpContext& op) {
  const VariableAccess variable = op.variable(0);
  const Value old = variable.Read();
  BERTH_ASSIGN_OR_RETURN(const Changes changes,
                         ByFirstAxis(op, op.input(1), op.input(2), old.shape()));
  BERTH_REQUIRE(IsNumeric(PartType(old.dtype())), "cannot divide ", old.Describe());
  if (IsInteger(old.dtype()))
    RequireAll(NotEqual(changes.updates, 0), "updates must not contain 0");
  const Value ones = BroadcastTo(op.builder().Integer(ComputeType(old.dtype()), 1), old.shape());
  const Value divisors =
      CombineRows(ones, changes.rows, Widen(changes.updates), Combiner::kProduct);
  variable.Write(Cast(Widen(old) / divisors, old.dtype()));
  return op.ReturnUpdatedVariable();
}

absl::Status ReturnCombined(OpContext& op, const Value& base, const Changes& changes,
                            const Rule& rule) {
  // Bools count as 0 and 1, so that their sum is "or".
  const bool as_numbers = base.dtype() == DType::kBool && rule.combiner != Combiner::kReplace;
  const auto operand = [&](const Value& x) { return as_numbers ? Cast(x, DType::kInt32) : x; };
  const Value result = CombineRows(operand(base), changes.rows,
                                   Signed(operand(changes.updates), rule), rule.combiner);
  return op.Return(as_numbers ? Cast(result, DType::kBool) : result);
}

Lowering IntoTensor(Indexing indexing, Rule rule) {
  return [=](OpContext& op) -> absl::Status {
    const Value base = op.input(0);
    BERTH_ASSIGN_OR_RETURN(const Changes changes,
                           indexing(op, op.input(1), op.input(2), base.shape()));
    return ReturnCombined(op, base, changes, rule);
  };
}

// The sum of strings is their concatenation.
std::vector<Value> JoinedInRows(const Changes& changes, const Shape& shape) {
  const auto join = [shape](absl::Span<const HostTensor> in) -> absl::StatusOr<HostTensors> {
    BERTH_ASSIGN_OR_RETURN(const HostTensor joined, HostTensor::Allocate(DType::kString, shape));
    const int64_t width = in[1].elements() / std::max<int64_t>(in[0].elements(), 1);
    for (int64_t i = 0; i < in[1].elements(); ++i) {
      const int64_t row = in[0].IntegerAt(i / width);
      if (row < 0 || row >= joined.elements() / width) continue;
      joined.values<std::string>()[row * width + i % width] += in[1].values<std::string>()[i];
    }
    return HostTensors{joined};
  };
  return changes.updates.builder().Compute("ScatterNd", {changes.rows.numbers, changes.updates},
                                           {Type::Tensor(DType::kString, shape)}, join);
}

absl::Status LowerScatterNd(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Shape shape, op.KnownShape(2));
  BERTH_ASSIGN_OR_RETURN(const Changes changes, ByCoordinates(op, op.input(0), op.input(1), shape));
  const DType dtype = changes.updates.dtype();
  if (dtype == DType::kString) return op.Return(JoinedInRows(changes, shape));
  return ReturnCombined(op, op.builder().Zeros(dtype, shape), changes, kAdd);
}

// The Inplace ops take their positions modulo the number of rows.
absl::StatusOr<Changes> ByWrappedPosition(OpContext& op, const Value& indices, const Value& updates,
                                          const Shape& shape) {
  const int64_t size = shape.empty() ? 0 : shape[0];
  BERTH_REQUIRE(indices.rank() == 1, "i must be a vector, but is ", indices.Describe());
  BERTH_REQUIRE(updates.rank() == std::ssize(shape),
                "x and v shape doesn't match: ", ShapeString(shape), " and ",
                ShapeString(updates.shape()));
  BERTH_REQUIRE(updates.dim(0) == indices.dim(0), "i and x shape doesn't match: there are ",
                indices.dim(0), " positions for the rows ", ShapeString(updates.shape()));
  return ByFirstAxis(op, (Cast(indices, DType::kInt64) % size + size) % size, updates, shape);
}

void AddVariableForms(OpTable& ops, const std::string& name, const Lowering& lower) {
  ops.Add(name, 3, lower).Updates({0}).ForwardsVariable();
  ops.Add("Resource" + name, 3, lower).Updates({0}).NoOutputs();
}

}  // namespace

void AddScatterOps(OpTable& ops) {
  for (const Rule& rule : {kUpdate, kAdd, kSub, kMul, kMin, kMax}) {
    AddVariableForms(ops, absl::StrCat("Scatter", rule.name), IntoVariable(ByFirstAxis, rule));
  }
  AddVariableForms(ops, "ScatterDiv", LowerScatterDiv);
  for (const Rule& rule : {kUpdate, kAdd, kSub, kMin, kMax}) {
    AddVariableForms(ops, absl::StrCat("ScatterNd", rule.name), IntoVariable(ByCoordinates, rule));
    ops.Add(absl::StrCat("TensorScatter", rule.name), 3, IntoTensor(ByCoordinates, rule));
  }
  ops.Add("ScatterNd", 3, LowerScatterNd);
  ops.Add("ScatterNdNonAliasingAdd", 3, IntoTensor(ByCoordinates, kAdd));
  for (const Rule& rule : {kUpdate, kAdd, kSub}) {
    ops.Add(absl::StrCat("Inplace", rule.name), 3, IntoTensor(ByWrappedPosition, rule))
        .Stateful()
        .changes_input = true;
  }
}

}  // namespace berth
