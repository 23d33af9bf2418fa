#include <algorithm>
#include <optional>
#include <vector>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/formulas.h"
#include "core/frontends/tensorflow/ops/math/math_ops.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// Which of `count` histograms each value belongs to. `ids` broadcasts to the values.
struct Rows {
  Value ids;
  int64_t count = 0;
};

// Inputs `size_input` and the next are the number of bins and the weights, which may be empty.
absl::Status CountInBins(OpContext& op, const Value& values, int size_input,
                         const std::optional<Rows>& rows) {
  BERTH_RETURN_IF_ERROR(RequireInteger(values, "the input"));
  BERTH_ASSIGN_OR_RETURN(const int64_t size, KnownCount(op, size_input, "size"));
  const Shape shape = rows ? Shape{rows->count, size} : Shape{size};
  BERTH_RETURN_IF_ERROR(ValidateShape(shape));
  Value weights = op.input(size_input + 1);
  BERTH_RETURN_IF_ERROR(RequireNumeric(weights, "weights"));
  const bool binary = op.Bool("binary_output", false);
  if (weights.elements() == 0 || binary) {
    weights = Filled(op.builder(), weights.dtype(), values.shape(), 1);
  }
  BERTH_REQUIRE(weights.shape() == values.shape(), "weights must be empty or have the shape of ",
                values.Describe(), ", but is ", weights.Describe());
  RequireAll(values >= 0, "Input arr must be non-negative!");
  Value bins = Cast(values, DType::kInt64);
  if (rows) bins = Select(bins < size, rows->ids * size + bins, -1);
  const Value counts = CombineSegments(Combiner::kSum, weights, bins, NumElements(shape));
  return op.Return(Reshape(binary ? Min(counts, 1) : counts, shape));
}

absl::Status DenseBincount(OpContext& op) {
  const Value values = op.input(0);
  BERTH_REQUIRE(values.rank() <= 2, "the input must have rank 2 or less, but is ",
                values.Describe());
  if (values.rank() < 2) return CountInBins(op, values, 1, std::nullopt);
  const int64_t rows = values.dim(0);
  return CountInBins(op, values, 1, Rows{Iota(op.builder(), DType::kInt64, {rows, 1}), rows});
}

absl::Status SparseBincount(OpContext& op) {
  const Value indices = op.input(0);
  const Value values = op.input(1);
  BERTH_ASSIGN_OR_RETURN(const Shape shape, op.KnownShape(2));
  BERTH_RETURN_IF_ERROR(RequireRank(values, 1, "values"));
  BERTH_REQUIRE(!shape.empty() && indices.shape() == Shape({values.dim(0), std::ssize(shape)}),
                "indices must have a row for each value and a column for each axis of ",
                ShapeString(shape), ", but is ", indices.Describe());
  if (shape.size() == 1) return CountInBins(op, values, 3, std::nullopt);
  return CountInBins(op, values, 3, Rows{Pick(indices, 1, 0), shape[0]});
}

absl::Status RaggedBincount(OpContext& op) {
  const Value splits = Flatten(op.input(0));
  const Value values = op.input(1);
  BERTH_REQUIRE(splits.elements() > 0, "Splits must be non-empty");
  const Value positions = Iota(op.builder(), DType::kInt64, {1, values.elements()}, 1);
  const Value ids = SearchSorted(ExpandDims(splits, 0), positions, Side::kAfterEqual) - 1;
  return CountInBins(op, values, 2, Rows{Reshape(ids, values.shape()), splits.elements() - 1});
}

absl::Status HistogramFixedWidth(OpContext& op) {
  const Value values = Cast(Flatten(op.input(0)), DType::kFloat64);
  const Value range = Cast(op.input(1), DType::kFloat64);
  BERTH_REQUIRE(range.shape() == Shape({2}), "value_range must be a vector of 2 elements, but is ",
                op.input(1).Describe());
  BERTH_ASSIGN_OR_RETURN(const int64_t count, op.KnownInteger(2));
  BERTH_REQUIRE(count > 0, "nbins should be a positive number, but got ", count);
  const Value low = Pick(range, 0, 0);
  const Value high = Pick(range, 0, 1);
  RequireAll(low < high, "value_range should satisfy value_range[0] < value_range[1]");
  RequireAll(Not(IsNan(values)), "Histogram values must not contain NaN");
  const Value bins = Min((Max(values, low) - low) / ((high - low) / count), count - 1);
  const Value counts = SegmentSizes(Cast(bins, DType::kInt64), count);
  return op.Return(Cast(counts, op.TypeAttribute("dtype", DType::kInt32)));
}

absl::Status Bucketize(OpContext& op) {
  const Value x = op.input(0);
  const std::vector<float> boundaries = op.Floats("boundaries");
  BERTH_REQUIRE(std::is_sorted(boundaries.begin(), boundaries.end()), "Expected sorted boundaries");
  const DType dtype = x.dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  const Value sorted =
      op.builder().Constant(HostTensor::Of<float>({1, std::ssize(boundaries)}, boundaries));
  const Value buckets = SearchSorted(Cast(sorted, dtype),
                                     Cast(Reshape(x, {1, x.elements()}), dtype), Side::kAfterEqual);
  return op.Return(Reshape(Cast(buckets, DType::kInt32), x.shape()));
}

}  // namespace

void AddHistogramOps(OpTable& ops) {
  ops.Add("Bincount", 3,
          [](OpContext& op) { return CountInBins(op, op.input(0), 1, std::nullopt); });
  ops.Add("DenseBincount", 3, DenseBincount);
  ops.Add("SparseBincount", 5, SparseBincount);
  ops.Add("RaggedBincount", 4, RaggedBincount);
  ops.Add("HistogramFixedWidth", 3, HistogramFixedWidth);
  ops.Add("Bucketize", 1, Bucketize);
}

}  // namespace berth
