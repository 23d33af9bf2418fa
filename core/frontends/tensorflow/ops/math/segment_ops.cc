#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/formulas.h"
#include "core/frontends/tensorflow/ops/math/math_ops.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// What the sum of a segment is divided by.
enum class SegmentDivisor : uint8_t { kOne, kSize, kRootOfSize };

constexpr std::pair<const char*, Combiner> kCombiners[] = {{"Sum", Combiner::kSum},
                                                           {"Prod", Combiner::kProduct},
                                                           {"Max", Combiner::kMax},
                                                           {"Min", Combiner::kMin}};

constexpr std::pair<const char*, SegmentDivisor> kDivisors[] = {
    {"Sum", SegmentDivisor::kOne},
    {"Mean", SegmentDivisor::kSize},
    {"SqrtN", SegmentDivisor::kRootOfSize}};

double LargestFinite(DType dtype) {
  if (dtype == DType::kFloat16) return 65504;
  if (dtype == DType::kBfloat16) return 0x1.FEp127;
  if (dtype == DType::kFloat32) return std::numeric_limits<float>::max();
  return std::numeric_limits<double>::max();
}

// Divides each row of `sums` by what its segment calls for.
Value Normalize(const Value& sums, const Value& ids, SegmentDivisor divisor) {
  if (divisor == SegmentDivisor::kOne) return sums;
  const Value sizes = Cast(Max(SegmentSizes(ids, sums.dim(0)), 1), sums.dtype());
  return sums / PadRank(divisor == SegmentDivisor::kSize ? sizes : Sqrt(sizes), sums.rank());
}

Value SumSegments(const Value& data, const Value& ids, int64_t count, SegmentDivisor divisor) {
  const Value sums = CombineSegments(Combiner::kSum, Widen(data), ids, count);
  return Cast(Normalize(sums, ids, divisor), data.dtype());
}

// `before` and `after` are what the op says around the fault.
void CheckSegmentIds(OpContext& op, const Value& ids, int64_t count, const char* before,
                     const char* after) {
  op.CheckIndices(ids, count, [=](const std::string& position, int64_t id) {
    return InvalidArgument(before, "Segment id ", id, " out of range [0, ", count, ")", after,
                           " It is segment_ids", position, ".");
  });
}

// A negative id drops its row.
void CheckUnsortedIds(OpContext& op, const Value& ids, int64_t count) {
  if (op.scope().ignore_bad_indices) return;
  RequireInRange(ids, std::numeric_limits<int64_t>::min(), count,
                 [count, shape = ids.shape()](int64_t position, int64_t id) {
                   return InvalidArgument("segment_ids", PositionString(position, shape), " = ", id,
                                          " is out of range [0, ", count, ")");
                 });
}

absl::Status Unsorted(OpContext& op, Combiner combiner) {
  const Value data = op.input(0);
  const Value ids = op.input(1);
  BERTH_RETURN_IF_ERROR(RequireNumeric(data, "data"));
  BERTH_RETURN_IF_ERROR(RequireInteger(ids, "segment_ids"));
  BERTH_REQUIRE(ids.rank() <= data.rank() &&
                    std::equal(ids.shape().begin(), ids.shape().end(), data.shape().begin()),
                "data.shape = ", ShapeString(data.shape()),
                " does not start with segment_ids.shape = ", ShapeString(ids.shape()));
  BERTH_REQUIRE(op.input(2).rank() == 0, "num_segments should be a scalar, but is ",
                op.input(2).Describe());
  BERTH_ASSIGN_OR_RETURN(const int64_t count, KnownCount(op, 2, "num_segments"));
  CheckUnsortedIds(op, ids, count);
  Value result = CombineSegments(combiner, data, ids, count);
  if (IsFloat(data.dtype())) {
    // TensorFlow starts an extreme from the furthest finite number.
    if (combiner == Combiner::kMax) result = Max(result, -LargestFinite(data.dtype()));
    if (combiner == Combiner::kMin) result = Min(result, LargestFinite(data.dtype()));
  }
  return op.Return(result);
}

absl::Status RequireIdForEachRow(const Value& ids, const Value& rows) {
  BERTH_RETURN_IF_ERROR(RequireInteger(ids, "segment_ids"));
  BERTH_RETURN_IF_ERROR(RequireRank(ids, 1, "segment_ids"));
  BERTH_REQUIRE(rows.rank() > 0 && rows.dim(0) == ids.dim(0),
                "segment_ids should be the same size as the first axis of ", rows.Describe(),
                ", but is ", ids.Describe());
  return absl::OkStatus();
}

// Checks ordered ids. Returns the number of segments: input `count_input`, or the last id plus 1.
absl::StatusOr<int64_t> CountSortedSegments(OpContext& op, const Value& ids,
                                            std::optional<int> count_input = std::nullopt) {
  const int64_t n = ids.dim(0);
  int64_t count = 0;
  if (count_input) {
    BERTH_ASSIGN_OR_RETURN(count, KnownCount(op, *count_input, "num_segments"));
  } else if (n > 0) {
    BERTH_ASSIGN_OR_RETURN(const HostTensor last, op.builder().Known(Pick(ids, 0, n - 1)));
    BERTH_REQUIRE(last.IntegerAt(0) >= 0 && last.IntegerAt(0) < kMaxElements,
                  "segment ids must be >= 0 and < ", kMaxElements, ", but the last is ",
                  last.IntegerAt(0));
    count = last.IntegerAt(0) + 1;
  }
  CheckSegmentIds(op, ids, count, count_input ? "segment ids must be < num_segments. " : "",
                  count_input ? "." : ", possibly because 'segment_ids' input is not sorted.");
  if (n > 1) {
    RequireAll(Narrow(ids, 0, 0, n - 1) <= Narrow(ids, 0, 1, n - 1),
               "segment ids are not increasing");
  }
  return count;
}

absl::Status SortedSegments(OpContext& op, Combiner combiner, SegmentDivisor divisor) {
  const Value data = op.input(0);
  const Value ids = op.input(1);
  BERTH_RETURN_IF_ERROR(RequireNumeric(data, "data"));
  BERTH_RETURN_IF_ERROR(RequireIdForEachRow(ids, data));
  BERTH_ASSIGN_OR_RETURN(const int64_t count, CountSortedSegments(op, ids));
  if (combiner == Combiner::kSum) return op.Return(SumSegments(data, ids, count, divisor));
  const Value result = CombineSegments(combiner, data, ids, count);
  if (combiner == Combiner::kProduct) return op.Return(result);
  return op.Return(Select(PadRank(SegmentSizes(ids, count) > 0, data.rank()), result, 0));
}

absl::Status RequireSelection(const Value& data, const Value& indices, const Value& ids) {
  BERTH_RETURN_IF_ERROR(RequireNumeric(data, "data"));
  BERTH_RETURN_IF_ERROR(RequireMinimumRank(data, 1, "data"));
  BERTH_RETURN_IF_ERROR(RequireRank(indices, 1, "indices"));
  return RequireIdForEachRow(ids, indices);
}

absl::Status SparseSegments(OpContext& op, SegmentDivisor divisor, std::optional<int> count_input) {
  const Value data = op.input(0);
  const Value indices = op.input(1);
  const Value ids = op.input(2);
  BERTH_RETURN_IF_ERROR(RequireSelection(data, indices, ids));
  BERTH_ASSIGN_OR_RETURN(const int64_t count, CountSortedSegments(op, ids, count_input));
  op.CheckIndices(indices, data.dim(0), [rows = data.dim(0)](const std::string& at, int64_t index) {
    return InvalidArgument("indices", at, " == ", index, " out of range [0, ", rows, ")");
  });
  return op.Return(SumSegments(Take(data, indices), ids, count, divisor));
}

// With `compact`, gives only the rows that were selected, and then their indices.
absl::Status SparseSegmentsGradient(OpContext& op, SegmentDivisor divisor, bool compact) {
  const Value gradient = op.input(0);
  const Value indices = op.input(1);
  const Value ids = op.input(2);
  BERTH_RETURN_IF_ERROR(RequireSelection(gradient, indices, ids));
  BERTH_ASSIGN_OR_RETURN(int64_t rows, KnownCount(op, 3, "output_dim0"));
  Value selected;
  if (compact) {
    BERTH_ASSIGN_OR_RETURN(selected, TruePositions(SegmentSizes(indices, rows) > 0));
  }
  op.CheckIndices(indices, rows, [rows](const std::string& at, int64_t index) {
    return InvalidArgument("Index ", index, " out of range [0, ", rows, "). It is indices", at,
                           ".");
  });
  CheckSegmentIds(op, ids, gradient.dim(0), "Invalid number of segments. ", ".");
  const Value shares = Cast(Take(Normalize(Widen(gradient), ids, divisor), ids), gradient.dtype());
  if (!compact) return op.Return(CombineSegments(Combiner::kSum, shares, indices, rows));
  selected = Cast(selected, indices.dtype());
  const Value places =
      SearchSorted(ExpandDims(selected, 0), ExpandDims(indices, 0), Side::kBeforeEqual);
  return op.Return(
      {CombineSegments(Combiner::kSum, shares, Flatten(places), selected.dim(0)), selected});
}

}  // namespace

void AddSegmentOps(OpTable& ops) {
  for (const auto& [name, combiner] : kCombiners) {
    const Lowering counted = [combiner](OpContext& op) { return Unsorted(op, combiner); };
    ops.Add(absl::StrCat("UnsortedSegment", name), 3, counted);
    ops.Add(absl::StrCat("Segment", name, "V2"), 3, counted);
    ops.Add(absl::StrCat("Segment", name), 2, [combiner](OpContext& op) {
      return SortedSegments(op, combiner, SegmentDivisor::kOne);
    });
  }
  ops.Add("SegmentMean", 2,
          [](OpContext& op) { return SortedSegments(op, Combiner::kSum, SegmentDivisor::kSize); });
  for (const auto& [suffix, divisor] : kDivisors) {
    const std::string name = absl::StrCat("SparseSegment", suffix);
    ops.Add(name, 3,
            [divisor](OpContext& op) { return SparseSegments(op, divisor, std::nullopt); });
    ops.Add(name + "WithNumSegments", 4,
            [divisor](OpContext& op) { return SparseSegments(op, divisor, 3); });
    ops.Add(name + "Grad", 4,
            [divisor](OpContext& op) { return SparseSegmentsGradient(op, divisor, false); });
    ops.Add(name + "GradV2", 4,
            [divisor](OpContext& op) { return SparseSegmentsGradient(op, divisor, true); })
        .Outputs("output sorted_unique_indices");
  }
}

}  // namespace berth
