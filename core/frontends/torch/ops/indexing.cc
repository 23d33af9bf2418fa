// Ops that pick, place, join and pad elements.

#include <algorithm>

#include "core/frontends/torch/ops/aten_ops.h"

namespace berth {
namespace {

Combiner CombinerOf(AtenOp& op, Combiner absent) {
  const std::string_view name = op.Text("reduce");
  if (name.empty()) return op.Bool("accumulate") ? Combiner::kSum : absent;
  if (name == "add" || name == "sum") return Combiner::kSum;
  if (name == "multiply" || name == "prod") return Combiner::kProduct;
  op.Require(name == "amax" || name == "amin", "`reduce` is not known");
  return name == "amax" ? Combiner::kMax : Combiner::kMin;
}

// x[indices], as rows of a matrix: the indexed axes go first, and become one.
class AdvancedIndex {
 public:
  AdvancedIndex(AtenOp& op, const Value& x)
      : rows_(op.builder().Invalid()), positions_(op.builder().Integer(DType::kInt64, 0)) {
    const std::vector<Value> indices = op.Tensors("indices");
    if (!op.Require(std::ssize(indices) <= x.rank(), "too many indices")) return;
    Dims others;
    Shape shape = {1};
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (axis >= std::ssize(indices) || !indices[axis].valid()) {
        others.push_back(axis);
        shape.push_back(x.dim(axis));
        continue;
      }
      const Value index = op.Checked(indices[axis], x.dim(axis), /*wraps=*/true);
      positions_ = order_.empty() ? index : positions_ * x.dim(axis) + index;
      order_.push_back(axis);
      shape[0] *= x.dim(axis);
    }
    const bool are_adjacent =
        !order_.empty() && order_.back() - order_.front() + 1 == std::ssize(order_);
    axes_before_ = are_adjacent ? order_.front() : 0;
    order_.insert(order_.end(), others.begin(), others.end());
    turned_ = Transpose(x, order_).shape();
    rows_ = Reshape(Transpose(x, order_), shape);
  }

  Value Get() const {
    const Value picked = Take(rows_, positions_);
    return Transpose(picked, ResultOrder(picked.rank()));
  }

  Value Put(const Value& values, Combiner combiner) const {
    if (!rows_.valid() || !positions_.valid()) return values.builder().Invalid();
    Shape picked = positions_.shape();
    picked.insert(picked.end(), rows_.shape().begin() + 1, rows_.shape().end());
    const Dims order = ResultOrder(static_cast<int>(picked.size()));
    Shape shape;
    for (const int64_t axis : order) shape.push_back(picked[axis]);
    Value fitted = values;
    while (fitted.rank() > std::ssize(shape)) fitted = Squeeze(fitted, 0);
    const Value updates = Transpose(BroadcastTo(fitted, shape), InversePermutation(order));
    return Transpose(Reshape(ScatterRows(rows_, positions_, updates, combiner), turned_),
                     InversePermutation(order_));
  }

 private:
  // The axes of the indices take the place of those that they index, if these are adjacent.
  Dims ResultOrder(int rank) const {
    Dims order = AxisRange(0, rank);
    if (positions_.rank() + axes_before_ <= rank) {
      std::rotate(order.begin(), order.begin() + positions_.rank(),
                  order.begin() + positions_.rank() + axes_before_);
    }
    return order;
  }

  Value rows_;
  Value positions_;
  Dims order_;
  Shape turned_;
  int64_t axes_before_ = 0;
};

// The row-major positions in `x` that gather and scatter mean by `index`.
Value PositionsAlong(AtenOp& op, const Value& x) {
  const Value index = AtLeastVector(op.Tensor("index"));
  const int64_t dim = op.Axis("dim", x.rank());
  Value positions = op.builder().Integer(DType::kInt64, 0);
  op.Require(index.rank() == x.rank(), "`index` must have as many dimensions as `self`");
  for (int axis = 0; axis < x.rank() && op.ok(); ++axis) {
    op.Require(axis == dim || index.dim(axis) <= x.dim(axis), "`index` is larger than `self`");
    positions = positions * x.dim(axis) +
                (axis == dim ? op.Checked(index, x.dim(axis))
                             : Iota(op.builder(), DType::kInt64, index.shape(), axis));
  }
  return positions;
}

Value ScatterAlong(AtenOp& op, Combiner absent) {
  const Value x = AtLeastVector(op.Tensor("self"));
  if (op.Tensor("index").elements() == 0) return x;
  const Value positions = PositionsAlong(op, x);
  Value updates = op.As(op.Has("src") ? "src" : "value", x.dtype());
  for (int axis = 0; axis < updates.rank(); ++axis) {
    updates = Narrow(updates, axis, 0, positions.dim(axis));
  }
  return ScatterRows(Flatten(x), positions, updates, CombinerOf(op, absent));
}

Value ScatterSlices(AtenOp& op, Combiner combiner) {
  const Value x = AtLeastVector(op.Tensor("self"));
  const int64_t axis = op.Axis("dim", x.rank());
  Value updates = AtLeastVector(op.Tensor("source"));
  if (op.Has("alpha") && op.Constant("alpha") != 1) updates = updates * op.As("alpha", x.dtype());
  const Value index = op.Checked(Flatten(op.Tensor("index")), x.dim(axis));
  return MoveAxis(ScatterRows(MoveAxis(x, axis, 0), index, MoveAxis(updates, axis, 0), combiner), 0,
                  axis);
}

Value EmbeddingGradient(AtenOp& op) {
  const int64_t count = op.Int("num_weights");
  const Value indices = op.As("indices", DType::kInt64);
  Value dy = op.Wide("grad_output");
  if (op.Bool("scale_grad_by_freq")) {
    const Value one = op.builder().Scalar(dy.dtype(), 1);
    const Value counts =
        ScatterRows(op.builder().Zeros(dy.dtype(), {count, 1}), indices, one, Combiner::kSum);
    dy = dy / Take(counts, indices);
  }
  const int64_t padding = op.Int("padding_idx", -1);
  return ScatterRows(op.builder().Zeros(dy.dtype(), op.result().shape),
                     padding < 0 ? indices : Select(Equal(indices, padding), -1, indices), dy,
                     Combiner::kSum);
}

Value Concatenate(AtenOp& op) {
  std::vector<Value> parts;
  for (const Value& part : op.Tensors("tensors")) {
    if (part.elements() > 0) parts.push_back(part);
  }
  if (!op.Require(!parts.empty(), "there is nothing to join")) return op.builder().Invalid();
  const int64_t axis = op.Axis("dim", parts[0].rank());
  // Images keep their channels last.
  const bool keeps_order =
      parts[0].rank() >= 4 && parts[0].dim(1) > 1 && parts[0].access().layout.strides[1] == 1;
  const Dims order =
      keeps_order ? MemoryOrder(parts[0].access().layout) : AxisRange(0, parts[0].rank());
  const Dims back = InversePermutation(order);
  for (Value& part : parts) part = Cast(Transpose(part, order), op.result().dtype);
  if (!op.Require(!back.empty(), "scalars cannot be joined")) return op.builder().Invalid();
  return Transpose(Concat(parts, back[axis]), back);
}

Value PadWithConstant(AtenOp& op) {
  Value x = op.Tensor("self");
  const Dims pad = op.Ints("pad");
  if (!op.Require(std::ssize(pad) / 2 <= x.rank(), "`pad` is too long")) return x;
  Dims before(x.rank());
  Dims after(x.rank());
  for (size_t i = 0; i + 1 < pad.size(); i += 2) {
    const size_t axis = before.size() - 1 - i / 2;
    before[axis] = std::max<int64_t>(pad[i], 0);
    after[axis] = std::max<int64_t>(pad[i + 1], 0);
  }
  x = Pad(x, before, after, op.As("value", x.dtype()));
  for (int64_t i = 0; i + 1 < std::ssize(pad) && op.ok(); i += 2) {
    const int64_t axis = x.rank() - 1 - i / 2;
    const int64_t start = std::max<int64_t>(-pad[i], 0);
    x = Narrow(x, axis, start, x.dim(axis) - start + std::min<int64_t>(pad[i + 1], 0));
  }
  return x;
}

// The first `size` coordinates of the elements that are not zero, then `fill_value`.
Value Coordinates(AtenOp& op) {
  const Value x = op.Tensor("self");
  const Value mask = Cast(Flatten(Cast(x, DType::kBool)), DType::kInt64);
  const Value places = Select(Equal(mask, 1), Accumulate(Combiner::kSum, mask, 0) - 1, -1);
  const Value none = BroadcastTo(op.builder().Integer(DType::kInt64, -1), {op.Int("size")});
  const Value found = ScatterRows(none, places, Iota(op.builder(), DType::kInt64, mask.shape()),
                                  Combiner::kReplace);
  if (!op.Require(x.rank() > 0, "`self` has no dimension")) return x;
  std::vector<Value> columns(x.rank());
  Value rest = found;
  for (int axis = x.rank(); axis-- > 0;) {
    columns[axis] = Select(found < 0, op.Int("fill_value", -1), rest % x.dim(axis));
    rest = rest / x.dim(axis);
  }
  return Stack(columns, 1);
}

// The rows of `rows` that a view takes whose sizes, strides and offset are parameters. `padded` has
// their bounds, and perhaps a last axis that lies within a row. A place beyond the sizes is -1.
Value PlacesOfRows(AtenOp& op, const Shape& padded) {
  Shape bounds;
  while (bounds.size() < padded.size() && op.Has(absl::StrCat("size", bounds.size()))) {
    bounds.push_back(padded[bounds.size()]);
  }
  Value places = op.As("offset", DType::kInt64);
  Value is_inside = op.builder().Integer(DType::kBool, 1);
  for (int axis = 0; axis < std::ssize(bounds); ++axis) {
    const Value index = Iota(op.builder(), DType::kInt64, bounds, axis);
    places = places + index * op.As(absl::StrCat("stride", axis), DType::kInt64);
    is_inside = is_inside & (index < op.As(absl::StrCat("size", axis), DType::kInt64));
  }
  return Select(is_inside, places, -1);
}

Value LoadRows(AtenOp& op) {
  const Value places = PlacesOfRows(op, op.result().shape);
  Value rows = Take(op.Tensor("rows"), places);
  if (!op.Has("fill")) return rows;
  return Select(ExpandDims(places, places.rank()) < 0, op.As("fill", rows.dtype()), rows);
}

Value StoreRows(AtenOp& op) {
  const Value rows = op.Tensor("rows");
  const Value source = op.Tensor("source");
  const Value places = Flatten(PlacesOfRows(op, source.shape()));
  return ScatterRows(rows, places, Reshape(source, {places.dim(0), rows.dim(1)}),
                     Combiner::kReplace);
}

// The targets of a classification, with the weight of each. One that is ignored is -1, and has 0.
struct Targets {
  Targets(AtenOp& op, const Value& scores) {
    const Value given = AtLeastVector(op.As("target", DType::kInt64));
    const Value is_ignored = Equal(given, op.Int("ignore_index", -100));
    classes = Select(is_ignored, -1, op.Checked(Select(is_ignored, 0, given), scores.dim(-1)));
    weights =
        op.Has("weight") ? Take(op.Wide("weight"), classes) : Cast(Not(is_ignored), op.wide());
  }

  Value classes;
  Value weights;
};

constexpr int64_t kNoReduction = 0;
constexpr int64_t kMeanReduction = 1;

AtenResults LikelihoodLoss(AtenOp& op) {
  const Value scores = op.Tensor("self");
  const Targets targets(op, scores);
  const Value starts = Iota(op.builder(), DType::kInt64, targets.classes.shape()) * scores.dim(-1);
  const Value picked =
      Take(Flatten(scores), Select(targets.classes < 0, -1, starts + targets.classes));
  const Value losses = -Cast(picked, op.wide()) * targets.weights;
  const Value total = Sum(targets.weights, {0});
  const int64_t reduction = op.Int("reduction");
  if (reduction == kNoReduction) return {losses, scores.rank() > 1 ? total * 0 : total};
  return {reduction == kMeanReduction ? Sum(losses, {0}) / total : Sum(losses, {0}), total};
}

Value LikelihoodGradient(AtenOp& op) {
  const Value scores = op.Tensor("self");
  const Targets targets(op, scores);
  Value dy = -op.Wide("grad_output") * targets.weights;
  if (op.Int("reduction") == kMeanReduction) dy = dy / op.Wide("total_weight");
  const Value all = Iota(op.builder(), DType::kInt32, {scores.dim(-1)});
  return Select(Equal(all, ExpandDims(Cast(targets.classes, DType::kInt32), 1)), ExpandDims(dy, 1),
                0);
}

}  // namespace

void AddAtenIndexing(AtenTable& ops) {
  ops.Add("index.Tensor", [](AtenOp& op) { return AdvancedIndex(op, op.Tensor("self")).Get(); });
  ops.Add("index_put", [](AtenOp& op) {
    const Value x = op.Tensor("self");
    return AdvancedIndex(op, x).Put(op.As("values", x.dtype()), CombinerOf(op, Combiner::kReplace));
  });
  ops.Add("index_select", [](AtenOp& op) {
    const Value x = AtLeastVector(op.Tensor("self"));
    const int64_t axis = op.Axis("dim", x.rank());
    return Take(x, op.Checked(Flatten(op.Tensor("index")), x.dim(axis)), axis);
  });
  ops.Add("embedding", [](AtenOp& op) {
    const Value table = op.Tensor("weight");
    return Take(table, op.Checked(op.Tensor("indices"), table.dim(0)));
  });
  ops.Add("embedding_dense_backward", EmbeddingGradient);
  ops.Add("gather", [](AtenOp& op) {
    const Value x = AtLeastVector(op.Tensor("self"));
    return Take(Flatten(x), PositionsAlong(op, x));
  });
  ops.Add("scatter.src scatter.value scatter.reduce scatter.value_reduce",
          [](AtenOp& op) { return ScatterAlong(op, Combiner::kReplace); });
  ops.Add("scatter_add berth.scatter", [](AtenOp& op) { return ScatterAlong(op, Combiner::kSum); });
  ops.Add("index_add", [](AtenOp& op) { return ScatterSlices(op, Combiner::kSum); });
  ops.Add("index_copy", [](AtenOp& op) { return ScatterSlices(op, Combiner::kReplace); });
  ops.Add("berth.load", LoadRows);
  ops.Add("berth.store", StoreRows);
  ops.Add("cat", Concatenate);
  ops.Add("constant_pad_nd", PadWithConstant);
  ops.Add("flip", [](AtenOp& op) {
    Value x = op.Tensor("self");
    if (op.Ints("dims").empty()) return x;
    for (const int64_t axis : op.Axes("dims", x.rank())) x = Reverse(x, axis);
    return Dense(x);
  });
  ops.Add("nonzero_static", Coordinates);
  ops.AddSeveral("nll_loss_forward", LikelihoodLoss);
  ops.Add("nll_loss_backward", LikelihoodGradient);
}

}  // namespace berth
