#include "core/frontends/tensorflow/ops/training/training_ops.h"

#include "absl/strings/str_split.h"
#include "core/frontends/tensorflow/graph/idioms.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/training/optimizers.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// A sparse update takes a pass for each repetition of an index. TensorFlow's optimizers merge
// repeated indices first, so they need only one.
constexpr int64_t kMaxRepetitions = 1024;

std::vector<std::string_view> InputNames(const Optimizer& optimizer) {
  return absl::StrSplit(optimizer.inputs, ' ');
}

struct Operands {
  Update update;  // Without its variables.
  Value indices;  // Of a sparse op.
  DType dtype;    // Of the variables.
  Shape shape;
  bool has_distinct_indices = false;
};

absl::StatusOr<Operands> ReadOperands(OpContext& op, const Optimizer& optimizer, bool sparse) {
  const Value weights = op.variable(0).Read();
  BERTH_REQUIRE(IsFloat(weights.dtype()), "var must hold floats, but is ", weights.Describe());
  for (int i = 1; i < optimizer.variables; ++i) {
    const Value slot = op.variable(i).Read();
    BERTH_REQUIRE(slot.shape() == weights.shape() && slot.dtype() == weights.dtype(),
                  "var and its slot \"", op.variable(i).name(),
                  "\" do not have the same shape and type: ", weights.Describe(), " and ",
                  slot.Describe());
  }
  Operands operands{{op, {}, {}, {}}, {}, weights.dtype(), weights.shape()};
  const DType wide = ComputeType(weights.dtype());
  int next = optimizer.variables;
  for (const std::string_view name : InputNames(optimizer)) {
    const Value value = NumericInput(op, next++);
    if (name == "grad") {
      operands.update.gradient = Cast(value, wide);
      if (!sparse) continue;
      operands.has_distinct_indices = op.Int(kDistinctInputAttribute, -1) == next;
      operands.indices = IndexInput(op, next++, 1);
    } else {
      BERTH_REQUIRE(value.rank() == 0, name, " is not a scalar: ", ShapeString(value.shape()));
      operands.update.scalars.emplace(name, Cast(value, wide));
    }
  }
  BERTH_RETURN_IF_ERROR(op.builder().status());
  return operands;
}

// All variables are read before any is written, so that the update fuses into one pass in place.
absl::Status UpdateDense(OpContext& op, const Optimizer& optimizer) {
  BERTH_ASSIGN_OR_RETURN(Operands operands, ReadOperands(op, optimizer, false));
  Update& update = operands.update;
  BERTH_REQUIRE(update.gradient.shape() == operands.shape,
                "var and grad do not have the same shape: ", ShapeString(operands.shape), " and ",
                ShapeString(update.gradient.shape()));
  for (int i = 0; i < optimizer.variables; ++i) {
    update.variables.push_back(Widen(op.variable(i).Read()));
  }
  std::vector<Value> updated = optimizer.formula(update);
  for (Value& value : updated) value = Cast(value, operands.dtype);
  for (int i = 0; i < optimizer.variables; ++i) op.variable(i).Write(updated[i]);
  return absl::OkStatus();
}

// For each index of a vector that is not empty, the int64 number of equal ones before it.
Value CountEarlierEquals(const Value& indices) {
  const int64_t count = indices.dim(0);
  const Sorted sorted = SortLastAxis(indices, false, count);
  const Value place = Iota(indices.builder(), DType::kInt64, {count});
  const Value starts_run = NotEqual(sorted.values, Take(sorted.values, place - 1));
  const Value run_start = Accumulate(Combiner::kMax, Select(starts_run, place, 0), 0);
  return ScatterRows(place, sorted.positions, place - run_start, Combiner::kReplace);
}

// REQUIRES: the indices in range are distinct.
void UpdateRows(const Optimizer& optimizer, Operands& operands, const Value& indices) {
  Update& update = operands.update;
  update.variables.clear();
  for (int i = 0; i < optimizer.variables; ++i) {
    update.variables.push_back(Widen(Take(update.op.variable(i).Read(), indices)));
  }
  const std::vector<Value> updated = optimizer.formula(update);
  for (int i = 0; i < optimizer.variables; ++i) {
    update.op.variable(i).ScatterRows(indices, Cast(updated[i], operands.dtype),
                                      Combiner::kReplace);
  }
}

// Updates of one row apply one after another, each to the result of the last.
absl::Status UpdateSparse(OpContext& op, const Optimizer& optimizer) {
  BERTH_ASSIGN_OR_RETURN(Operands operands, ReadOperands(op, optimizer, true));
  const Value& indices = operands.indices;
  BERTH_REQUIRE(!operands.shape.empty(), "var must be at least 1 dimensional");
  Shape rows = operands.shape;
  rows[0] = indices.dim(0);
  BERTH_REQUIRE(operands.update.gradient.shape() == rows,
                "grad must have a row of var for each index, ", ShapeString(rows), ", but is ",
                ShapeString(operands.update.gradient.shape()));
  if (indices.elements() == 0) return absl::OkStatus();
  if (operands.has_distinct_indices) {
    op.CheckIndices(indices, operands.shape[0]);
    UpdateRows(optimizer, operands, indices);
    return absl::OkStatus();
  }

  const Value earlier = CountEarlierEquals(indices);
  BERTH_ASSIGN_OR_RETURN(const HostTensor most,
                         op.builder().Known(ReduceOver(Combiner::kMax, earlier, {0})));
  const int64_t passes = most.IntegerAt(0) + 1;
  BERTH_REQUIRE(passes <= kMaxRepetitions, "an index occurs ", passes, " times, and the limit is ",
                kMaxRepetitions, ". Merge repeated indices with tf.unique and a segment sum");
  op.CheckIndices(indices, operands.shape[0]);
  for (int64_t pass = 0; pass < passes; ++pass) {
    UpdateRows(optimizer, operands,
               passes == 1 ? indices : Select(Equal(earlier, pass), indices, -1));
  }
  return absl::OkStatus();
}

void AddForm(OpTable& ops, const Optimizer& optimizer, bool reference, bool sparse) {
  const int inputs =
      optimizer.variables + static_cast<int>(InputNames(optimizer).size()) + (sparse ? 1 : 0);
  OpDefinition& definition = ops.Add(
      absl::StrCat(reference ? "" : "Resource", sparse ? "Sparse" : "", "Apply", optimizer.name),
      inputs, [&optimizer, reference, sparse](OpContext& op) {
        BERTH_RETURN_IF_ERROR(sparse ? UpdateSparse(op, optimizer) : UpdateDense(op, optimizer));
        return reference ? op.Return(op.raw_input(0)) : op.builder().status();
      });
  for (int i = 0; i < optimizer.variables; ++i) definition.Updates({i});
  if (reference) {
    definition.ForwardsVariable();
  } else {
    definition.NoOutputs();
  }
}

}  // namespace

void AddTrainingOps(OpTable& ops) {
  for (const Optimizer& optimizer : Optimizers()) {
    for (const bool sparse : {false, true}) {
      if (sparse && (optimizer.forms & Optimizer::kSparse) == 0) continue;
      AddForm(ops, optimizer, false, sparse);
      if ((optimizer.forms & Optimizer::kReference) != 0) AddForm(ops, optimizer, true, sparse);
    }
  }
}

}  // namespace berth
