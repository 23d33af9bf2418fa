// Fractional pooling (Graham, 2014): windows of two sizes in a random order, given by the vectors
// of their boundaries along the rows and the columns.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/nn/nn_ops.h"
#include "core/frontends/tensorflow/ops/nn/windows.h"
#include "core/frontends/tensorflow/ops/random/streams.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

using Boundaries = std::array<Value, 2>;

// Cuts `size` cells into as many windows as `cuts` has entries after its first.
void Cut(int64_t size, bool pseudo_random, philox::Stream stream, absl::Span<int64_t> cuts) {
  RandomWords words(stream);
  const int64_t count = std::ssize(cuts) - 1;
  const int64_t least = size / count;
  cuts[0] = 0;
  if (pseudo_random) {
    const double ratio = static_cast<double>(size) / static_cast<double>(count);
    const double phase = words.Double() * std::min((least + 2) / ratio - 1,
                                                   (size + 1 - least) / ratio - (count - 1));
    for (int64_t i = 1; i < count; ++i) cuts[i] = std::ceil(ratio * (i + phase)) - 1;
    cuts[count] = size;
    return;
  }
  for (int64_t i = 0; i < count; ++i) cuts[i + 1] = least + (i < size % count ? 1 : 0);
  words.Shuffle(cuts.subspan(1));
  std::partial_sum(cuts.begin(), cuts.end(), cuts.begin());
}

absl::StatusOr<Boundaries> DrawBoundaries(OpContext& op, const Value& x) {
  const std::vector<float> ratios = op.Floats("pooling_ratio");
  BERTH_REQUIRE(ratios.size() == 4 && ratios[0] == 1 && ratios[3] == 1,
                "pooling_ratio must have 4 entries, of which the first and the last are 1");
  std::vector<Type> types;
  for (const int axis : {1, 2}) {
    BERTH_REQUIRE(ratios[axis] >= 1 && ratios[axis] <= x.dim(axis), "pooling_ratio must be in [1, ",
                  x.dim(axis), "], but is ", ratios[axis]);
    const auto count = static_cast<int64_t>(static_cast<float>(x.dim(axis)) / ratios[axis]);
    types.push_back(Type::Tensor(DType::kInt64, {std::min(count, x.dim(axis)) + 1}));
  }
  const bool pseudo_random = op.Bool("pseudo_random", false);
  const auto draw = [types, shape = x.shape(), pseudo_random](
                        absl::Span<const HostTensor> in) -> absl::StatusOr<HostTensors> {
    HostTensors results;
    philox::Stream stream = StreamIn(in[0]);
    for (const int axis : {1, 2}) {
      BERTH_ASSIGN_OR_RETURN(const HostTensor cuts,
                             HostTensor::Allocate(DType::kInt64, *types[axis - 1].shape.dims));
      Cut(shape[axis], pseudo_random, stream, cuts.values<int64_t>());
      stream = philox::Skip(stream, pseudo_random ? 1 : BlocksForWords(cuts.elements() - 1));
      results.push_back(cuts);
    }
    return results;
  };
  // Reserving nothing gives the same stream every time.
  const Value stream = NodeStream(op, op.Bool("deterministic", false) ? 0 : x.dim(1) + x.dim(2));
  const std::vector<Value> cuts = op.builder().Compute("cut windows", {stream}, types, draw);
  return Boundaries{cuts[0], cuts[1]};
}

// All windows of a tensor, padded to the size of the largest.
class Regions {
 public:
  Regions(OpContext& op, const Shape& shape, const Boundaries& boundaries)
      : builder_(op.builder()), shape_(shape) {
    const int overlap = op.Bool("overlapping", false) ? 1 : 0;
    for (const int axis : {0, 1}) {
      const Value& cuts = boundaries[axis];
      const int64_t size = shape[axis + 1];
      const int64_t count = std::max<int64_t>(cuts.dim(0) - 1, 1);
      const Value cell = ExpandDims(Narrow(cuts, 0, 0, count), 1) +
                         Iota(builder_, DType::kInt64, {size / count + 1 + overlap});
      const Value end = ExpandDims(Min(Narrow(cuts, 0, 1, count) + overlap, size), 1);
      cells_[axis] = Select(cell < end, cell, -1);
    }
  }

  Value Maxima(const Value& x) const { return ReduceOver(Combiner::kMax, Padded(x), kCellAxes); }
  Value Means(const Value& x) const { return Sum(Cells(x), kCellAxes) / Sizes(x.dtype()); }

  Value MaximaGradient(const Value& x, const Value& dy) const {
    const Value wins = IsReal() & Equal(Cells(x), Spread(Maxima(x)));
    const Value first = Select(wins, Positions(), x.elements());
    return SumAtPositions(dy, ReduceOver(Combiner::kMin, first, kCellAxes), shape_);
  }

  Value MeansGradient(const Value& dy) const {
    return SumAtPositions(Spread(dy / Sizes(dy.dtype())), Select(IsReal(), Positions(), -1),
                          shape_);
  }

  Shape OutputShape() const { return {shape_[0], cells_[0].dim(0), cells_[1].dim(0), shape_[3]}; }

 private:
  static constexpr std::array<int64_t, 2> kCellAxes = {2, 4};

  // [batch, rows, row cells, columns, column cells, channels], with zeros for padding.
  Value Cells(const Value& x) const { return Take(Take(x, cells_[1], 2), cells_[0], 1); }
  Value Positions() const { return Cells(FlatPositions(builder_, shape_)); }
  static Value Spread(const Value& y) { return ExpandDims(ExpandDims(y, 2), 4); }

  Value IsReal() const {
    return (Reshape(cells_[0], {1, cells_[0].dim(0), cells_[0].dim(1), 1, 1, 1}) >= 0) &
           (ExpandDims(cells_[1], 2) >= 0);
  }
  Value Padded(const Value& x) const {
    return Select(IsReal(), Cells(x), IdentityOf(builder_, Combiner::kMax, x.dtype()));
  }
  Value Sizes(DType dtype) const { return Sum(Cast(IsReal(), dtype), kCellAxes); }

  Builder& builder_;
  Shape shape_;
  std::array<Value, 2> cells_;  // [windows, cells] along each axis; -1 is padding.
};

absl::Status FractionalPool(OpContext& op, Value (Regions::*pool)(const Value&) const) {
  const Value x = NumericInput(op, 0, 4);
  BERTH_ASSIGN_OR_RETURN(const Boundaries boundaries, DrawBoundaries(op, x));
  BERTH_RETURN_IF_ERROR(op.builder().status());
  return op.Return({(Regions(op, x.shape(), boundaries).*pool)(x), boundaries[0], boundaries[1]});
}

// A gradient op's last inputs are the gradient and the boundaries.
absl::Status Gradient(OpContext& op, const Shape& shape,
                      absl::FunctionRef<Value(const Regions&, const Value& dy)> spread) {
  BERTH_REQUIRE(shape.size() == 4, "the input must be 4-dimensional, but is ", ShapeString(shape));
  const int first = op.input_count() - 3;
  const Regions regions(op, shape, {IndexInput(op, first + 1, 1), IndexInput(op, first + 2, 1)});
  const DType dtype = NumericInput(op, first).dtype();
  return op.Return(
      spread(regions, ExactInput(op, first, "out_backprop", dtype, regions.OutputShape())));
}

}  // namespace

void AddFractionalPoolingOps(OpTable& ops) {
  for (const auto& [name, pool] : {std::pair{"FractionalMaxPool", &Regions::Maxima},
                                   std::pair{"FractionalAvgPool", &Regions::Means}}) {
    OpDefinition& forward =
        ops.Add(name, 1, [pool](OpContext& op) { return FractionalPool(op, pool); });
    forward.Outputs("output row_pooling_sequence col_pooling_sequence").Stateful();
  }
  ops.Add("FractionalMaxPoolGrad", 5, [](OpContext& op) {
    const Value x = NumericInput(op, 0);
    return Gradient(op, x.shape(), [&](const Regions& regions, const Value& dy) {
      return regions.MaximaGradient(x, dy);
    });
  });
  ops.Add("FractionalAvgPoolGrad", 4, [](OpContext& op) {
    BERTH_ASSIGN_OR_RETURN(const Shape shape, op.KnownShape(0));
    return Gradient(op, shape, &Regions::MeansGradient);
  });
}

}  // namespace berth
