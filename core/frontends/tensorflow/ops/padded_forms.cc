#include "core/frontends/tensorflow/ops/padded_forms.h"

#include "absl/strings/match.h"
#include "core/frontends/tensorflow/graph/idioms.h"
#include "core/frontends/tensorflow/ops/op_context.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"
#include "core/ir/builder/padding.h"

namespace berth {
namespace {

using Outcome = std::optional<absl::Status>;

std::vector<Value> RawInputs(OpContext& op) {
  std::vector<Value> inputs;
  inputs.reserve(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) inputs.push_back(op.raw_input(i));
  return inputs;
}

// Whether input `padded`, if there is one, is the only one that is.
bool IsOnlyPadded(const std::vector<Value>& inputs, size_t padded) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if ((inputs[i].rows() != nullptr) != (i == padded)) return false;
  }
  return true;
}

std::optional<Dims> ConstantIntegers(const Value& value) {
  const std::optional<HostTensor> constant = value.builder().ConstantOf(value);
  return constant && IsInteger(value.dtype()) ? std::optional(constant->ToIntegers())
                                              : std::nullopt;
}

// The one output of the plain lowering on `inputs`. Invalid if that fails, as it may just because
// of the padding. The error then comes, if there is one, from the exact shapes.
Value LowerAtBound(OpContext& op, const Lowering& lower, const std::vector<Value>& inputs) {
  OpContext plain = op.WithInputs(inputs, op.scope());
  const absl::Status lowered = lower(plain);
  const std::vector<Value> outputs = plain.TakeOutputs();
  op.builder().TakeInterruption();
  const bool is_lowered = op.builder().TakeStatus().ok() && lowered.ok() && outputs.size() == 1;
  return is_lowered ? outputs[0] : op.builder().Invalid();
}

// Returns `output`, whose first axis is the one that `rows` counts.
Outcome ReturnPadded(OpContext& op, const Value& output, const Value& rows, int64_t bound) {
  if (!IsWorthPadding(output.dtype(), output.shape()) || output.dim(0) != bound)
    return std::nullopt;
  return op.Return(output.WithRows(rows));
}

Outcome ReturnLike(OpContext& op, const Value& output, const Value& padded) {
  return ReturnPadded(op, output, *padded.rows(), padded.dim(0));
}

Outcome PaddedShape(OpContext& op, const Lowering& lower) {
  const Value x = op.raw_input(0);
  if (x.rows() == nullptr) return std::nullopt;
  const Value sizes = LowerAtBound(op, lower, {x});
  if (!sizes.valid()) return std::nullopt;
  const Value rows = CountRows(x, sizes.dtype());
  if (sizes.rank() == 0) return op.Return(rows * (x.elements() / x.dim(0)));
  return op.Return(Concat({Flatten(rows), Narrow(sizes, 0, 1, x.rank() - 1)}, 0));
}

// An op that cannot fail on a value, and whose other inputs are the same for all rows.
Outcome PaddedElementwise(OpContext& op, const Lowering& lower) {
  const std::vector<Value> inputs = RawInputs(op);
  const auto padded = std::ranges::find_if(inputs, [](const Value& x) { return x.rows(); });
  if (padded == inputs.end()) return std::nullopt;
  for (const Value& input : inputs) {
    const bool fits =
        input.rows() != nullptr
            ? HaveSameRows(input, *padded) && input.rank() == padded->rank()
            : input.is_tensor() && (input.rank() < padded->rank() ||
                                    (input.rank() == padded->rank() && input.dim(0) == 1));
    if (!fits || (inputs.size() > 1 && !IsFloat(input.dtype()))) return std::nullopt;
  }
  return ReturnLike(op, LowerAtBound(op, lower, inputs), *padded);
}

Outcome PaddedSqueeze(OpContext& op, const Lowering& lower) {
  const Value x = op.raw_input(0);
  // Without axes it would also drop the first, whenever one row counts.
  if (x.rows() == nullptr || op.Ints("squeeze_dims").empty()) return std::nullopt;
  return ReturnLike(op, LowerAtBound(op, lower, {x}), x);
}

Outcome PaddedReshape(OpContext& op, const Lowering& lower) {
  const std::vector<Value> inputs = RawInputs(op);
  const std::optional<Dims> shape = ConstantIntegers(inputs[1]);
  if (!IsOnlyPadded(inputs, 0) || !shape || shape->empty() || shape->front() != -1) {
    return std::nullopt;
  }
  return ReturnLike(op, LowerAtBound(op, lower, inputs), inputs[0]);
}

// Padding names row 0.
Outcome PaddedGather(OpContext& op, const Lowering& lower) {
  std::vector<Value> inputs = RawInputs(op);
  const Value indices = inputs[1];
  if (!IsOnlyPadded(inputs, 1) || !IsInteger(indices.dtype()) || op.Int("batch_dims", 0) != 0 ||
      (inputs.size() > 2 && ConstantIntegers(inputs[2]) != Dims{0}) ||
      (op.op() == "GatherNd" && indices.rank() < 2)) {
    return std::nullopt;
  }
  const Value source = op.op() == "ResourceGather" ? op.variable(0).Read() : op.any_input(0);
  if (!source.is_tensor() || source.elements() == 0) return std::nullopt;
  inputs[1] = FillPadding(indices, op.builder().Integer(indices.dtype(), 0));
  return ReturnLike(op, LowerAtBound(op, lower, inputs), indices);
}

Outcome PaddedSegments(OpContext& op, const Lowering& lower) {
  std::vector<Value> inputs = RawInputs(op);
  const std::optional<BoundedCount> count = BoundOf(inputs[2]);
  const Value& ids = inputs[1];
  if (!IsOnlyPadded(inputs, -1) || !count || !IsInteger(ids.dtype())) return std::nullopt;
  inputs[2] = op.builder().Integer(inputs[2].dtype(), count->bound);
  LoweringScope unchecked = op.scope();
  unchecked.ignore_bad_indices = true;
  OpContext inner = op.WithInputs(inputs, unchecked);
  const Value sums = LowerAtBound(inner, lower, inputs);
  if (sums.valid() && !op.scope().ignore_bad_indices) {
    const Value wide = Cast(ids, DType::kInt64);
    // The first id that is too large stays as it is, and the others become -1.
    RequireInRange(Select(wide < Cast(count->rows, DType::kInt64), -1, wide), -1, 0,
                   [](int64_t position, int64_t id) {
                     return InvalidArgument("segment_ids[", position, "] = ", id,
                                            " is out of range: it must be below num_segments");
                   });
  }
  return ReturnPadded(op, sums, count->rows, count->bound);
}

Outcome PaddedSum(OpContext& op, const Lowering& lower) {
  const std::vector<Value> inputs = RawInputs(op);
  const Value& x = inputs[0];
  const std::optional<Dims> axes = ConstantIntegers(inputs[1]);
  if (!IsOnlyPadded(inputs, 0) || !axes ||
      (x.dtype() != DType::kFloat32 && x.dtype() != DType::kFloat64)) {
    return std::nullopt;
  }
  if (std::ranges::count(*axes, 0) + std::ranges::count(*axes, -x.rank()) == 0) {
    return ReturnLike(op, LowerAtBound(op, lower, inputs), x);
  }
  const Value total =
      LowerAtBound(op, lower, {FillPadding(x, op.builder().Scalar(x.dtype(), 0)), inputs[1]});
  if (!total.valid()) return std::nullopt;
  return op.Return(op.op() == "Sum" ? total : total * x.dim(0) / Cast(*x.rows(), x.dtype()));
}

// An update of a variable's rows, whose indices come just before or after its values. Padding names
// row -1, which is skipped.
Outcome PaddedUpdate(OpContext& op, const Lowering& lower, int indices_input, int values_input) {
  std::vector<Value> inputs = RawInputs(op);
  if (values_input < 0 || std::max(indices_input, values_input) >= op.input_count()) {
    return std::nullopt;
  }
  const Value indices = inputs[indices_input];
  const Value& values = inputs[values_input];
  const auto is_padded = [](const Value& x) { return x.rows() != nullptr; };
  if (!HaveSameRows(indices, values) || std::ranges::count_if(inputs, is_padded) != 2 ||
      indices.rank() != 1 ||
      (indices.dtype() != DType::kInt32 && indices.dtype() != DType::kInt64)) {
    return std::nullopt;
  }
  const Value variable = op.variable(0).Read();
  if (variable.rank() == 0 || variable.elements() == 0) return std::nullopt;
  op.CheckIndices(FillPadding(indices, op.builder().Integer(indices.dtype(), 0)), variable.dim(0));
  inputs[indices_input] = FillPadding(indices, op.builder().Integer(indices.dtype(), -1));
  LoweringScope unchecked = op.scope();
  unchecked.ignore_bad_indices = true;
  OpContext plain = op.WithInputs(inputs, unchecked);
  const absl::Status lowered = lower(plain);
  return lowered.ok() ? op.Return(plain.TakeOutputs()) : lowered;
}

}  // namespace

void AddPaddedForms(OpTable& ops) {
  const auto set = [&](std::initializer_list<const char*> names, auto form) {
    for (const char* name : names) ops.Get(name).lower_padded = form;
  };
  set({"Shape", "Size"}, PaddedShape);
  set({"Abs", "Add", "AddV2", "Cast", "Exp", "Log", "Maximum", "Minimum", "Mul", "Neg", "RealDiv",
       "Relu", "Rsqrt", "Sigmoid", "Sqrt", "Square", "SquaredDifference", "Sub", "Tanh"},
      PaddedElementwise);
  set({"Squeeze"}, PaddedSqueeze);
  set({"Reshape"}, PaddedReshape);
  set({"Gather", "GatherV2", "GatherNd", "ResourceGather"}, PaddedGather);
  set({"UnsortedSegmentSum"}, PaddedSegments);
  set({"Sum", "Mean"}, PaddedSum);
  set({"ScatterUpdate", "ScatterAdd", "ScatterSub", "ResourceScatterUpdate", "ResourceScatterAdd",
       "ResourceScatterSub"},
      [](OpContext& op, const Lowering& lower) { return PaddedUpdate(op, lower, 1, 2); });
  for (const std::string& name : ops.Names()) {
    if (!absl::StrContains(name, "SparseApply")) continue;
    ops.Get(name).lower_padded = [](OpContext& op, const Lowering& lower) {
      const auto indices = static_cast<int>(op.Int(kDistinctInputAttribute, -1));
      return PaddedUpdate(op, lower, indices, indices - 1);
    };
  }
}

}  // namespace berth
