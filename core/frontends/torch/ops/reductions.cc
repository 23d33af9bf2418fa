// Ops that combine the elements along some axes, or sort them.

#include <algorithm>
#include <cmath>

#include "core/frontends/torch/ops/aten_ops.h"

namespace berth {
namespace {

// Keeps the axes, and goes through memory in its order. The result lies as the rest of `x` does.
Value Combined(Combiner combiner, const Value& x, const Dims& axes) {
  const Dims order = MemoryOrder(x.access().layout);
  const Dims back = InversePermutation(order);
  Dims turned;
  for (const int64_t axis : axes) {
    if (axis < x.rank()) turned.push_back(back[axis]);
  }
  return Transpose(ReduceOver(combiner, Transpose(x, order), turned, true), back);
}

double CountOf(const Value& x, const Dims& axes) {
  double count = 1;
  for (const int64_t axis : axes) count *= static_cast<double>(x.dim(axis));
  return count;
}

Value Average(const Value& x, const Dims& axes) {
  return Combined(Combiner::kSum, x, axes) / CountOf(x, axes);
}

AtenResults VarianceAndMean(AtenOp& op) {
  const Value x = op.Wide("self");
  const Dims axes = op.Axes("dim", x.rank());
  const Value mean = Average(x, axes);
  const double freedom = CountOf(x, axes) - op.Constant("correction").value_or(1);
  return {Combined(Combiner::kSum, Square(x - mean), axes) / std::max(freedom, 0.0), mean};
}

Value VectorNorm(AtenOp& op) {
  const Value x = Abs(op.Wide("self"));
  const Dims axes = op.Axes("dim", x.rank());
  const double order = op.Constant("ord").value_or(2);
  if (std::isinf(order)) return Combined(order > 0 ? Combiner::kMax : Combiner::kMin, x, axes);
  const auto sum = [&](const Value& terms) { return Combined(Combiner::kSum, terms, axes); };
  if (order == 0) return sum(Cast(NotEqual(x, 0), x.dtype()));
  if (order == 1) return sum(x);
  return order == 2 ? Sqrt(sum(Square(x))) : Pow(sum(Pow(x, order)), 1 / order);
}

// The position of the first extreme, or of the first NaN.
Value PositionOf(Combiner extreme, const Value& x, const Dims& axes) {
  const Combiner finder = extreme == Combiner::kMax ? Combiner::kArgMax : Combiner::kArgMin;
  Value position = ReduceOver(finder, x, axes);
  if (!IsFloat(x.dtype())) return position;
  const Value is_nan = NotEqual(x, x);
  return Select(ReduceOver(Combiner::kMax, is_nan, axes),
                ReduceOver(Combiner::kArgMax, is_nan, axes), position);
}

void AddExtremes(AtenTable& ops, const std::string& name, Combiner combiner) {
  ops.AddSeveral(absl::StrCat(name, " ", name, ".dim a", name), [combiner](AtenOp& op) {
    const Value x = op.Tensor("self");
    const Dims axes = op.Axes("dim", x.rank());
    return AtenResults{Combined(combiner, x, axes), PositionOf(combiner, x, axes)};
  });
  ops.Add("arg" + name, [combiner](AtenOp& op) {
    const Value x = op.Tensor("self");
    return PositionOf(combiner, x, op.Axes("dim", x.rank()));
  });
  ops.AddSeveral("cum" + name, [combiner](AtenOp& op) {
    const Value x = AtLeastVector(op.Wide("self"));
    const int64_t axis = op.Axis("dim", x.rank());
    const Value best = Accumulate(combiner, x, axis);
    const Value places = Iota(op.builder(), DType::kInt64, x.shape(), static_cast<int>(axis));
    return AtenResults{
        best, Accumulate(Combiner::kMax, Select(Equal(x, best) | NotEqual(x, x), places, 0), axis)};
  });
}

AtenResults Ordered(AtenOp& op) {
  const Value x = AtLeastVector(op.Wide("self"));
  const int64_t axis = op.Axis("dim", x.rank());
  const int64_t last = x.rank() - 1;
  const Sorted sorted =
      SortLastAxis(MoveAxis(x, axis, last), op.Bool("descending") || op.Bool("largest"),
                   op.Int("k", x.dim(axis)));
  return {MoveAxis(sorted.values, last, axis), MoveAxis(sorted.positions, last, axis)};
}

// Calls `lower` with the axis of the op, in a frame where its first tensor lies in row-major order.
void AddAlongAxis(AtenTable& ops, std::string_view name, Value (*lower)(AtenOp&, const Dims&)) {
  ops.Add(name, [lower](AtenOp& op) {
    const Dims back = InversePermutation(op.TurnToMemoryOrder());
    const int64_t axis = op.Axis("dim", op.result().rank());
    return Transpose(lower(op, back.empty() ? Dims() : Dims{back[axis]}), back);
  });
}

void AddSoftmax(AtenTable& ops) {
  // Each use gets its own difference, so that none is stored.
  AddAlongAxis(ops, "_softmax", [](AtenOp& op, const Dims& axes) {
    const Value x = op.Wide("self");
    const Value powers = Exp(x - ReduceOver(Combiner::kMax, x, axes, true));
    return powers * (1 / Sum(powers, axes, true));
  });
  AddAlongAxis(ops, "_log_softmax", [](AtenOp& op, const Dims& axes) {
    const Value x = op.Wide("self");
    const Value top = ReduceOver(Combiner::kMax, x, axes, true);
    return x - top - Log(Sum(Exp(x - top), axes, true));
  });
  AddAlongAxis(ops, "_softmax_backward_data", [](AtenOp& op, const Dims& axes) {
    const Value dy = op.Wide("grad_output");
    const Value y = op.Wide("output");
    return y * (dy - Sum(dy * y, axes, true));
  });
  AddAlongAxis(ops, "_log_softmax_backward_data", [](AtenOp& op, const Dims& axes) {
    const Value dy = op.Wide("grad_output");
    return dy - Exp(op.Wide("output")) * Sum(dy, axes, true);
  });
}

}  // namespace

void AddAtenReductions(AtenTable& ops) {
  // PyTorch converts to the result's type first, which may round or wrap.
  const auto input = [](AtenOp& op) { return Cast(op.As("self", op.result().dtype), op.wide()); };
  const auto add = [&](std::string_view total, std::string_view running, Combiner combiner) {
    ops.Add(total, [=](AtenOp& op) {
      const Value x = input(op);
      return Combined(combiner, x, op.Axes("dim", x.rank()));
    });
    ops.Add(running, [=](AtenOp& op) {
      const Value x = AtLeastVector(input(op));
      return Accumulate(combiner, x, op.Axis("dim", x.rank()));
    });
  };
  add("sum sum.dim_IntList", "cumsum", Combiner::kSum);
  add("prod prod.dim_int", "cumprod", Combiner::kProduct);
  ops.Add("mean mean.dim", [](AtenOp& op) {
    const Value x = op.Wide("self");
    return Average(x, op.Axes("dim", x.rank()));
  });
  const auto add_logical = [&](std::string_view names, Combiner combiner) {
    ops.Add(names, [combiner](AtenOp& op) {
      const Value x = op.As("self", DType::kBool);
      const bool has_no_axis = op.Has("dim") && op.Ints("dim").empty();
      return has_no_axis ? x : Combined(combiner, x, op.Axes("dim", x.rank()));
    });
  };
  add_logical("any any.dim any.dims", Combiner::kMax);
  add_logical("all all.dim all.dims", Combiner::kMin);
  AddExtremes(ops, "max", Combiner::kMax);
  AddExtremes(ops, "min", Combiner::kMin);
  ops.AddSeveral("var.correction var_mean.correction", VarianceAndMean);
  ops.Add("linalg_vector_norm", VectorNorm);
  ops.AddSeveral("sort sort.stable topk", Ordered);
  AddSoftmax(ops);
}

}  // namespace berth
