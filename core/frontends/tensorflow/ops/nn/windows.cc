#include "core/frontends/tensorflow/ops/nn/windows.h"

#include <algorithm>

#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

bool AllWithin(const Dims& values, int64_t least) {
  return std::ranges::all_of(
      values, [least](int64_t value) { return value >= least && value <= kMaxWindowExtent; });
}

// How many cells lie from a window's first to its last.
int64_t Reach(const Window& window, size_t axis) {
  return (window.size[axis] - 1) * window.dilations[axis] + 1;
}

struct Padding {
  Dims before;
  Dims after;
};

absl::StatusOr<Padding> ExplicitPadding(OpContext& op, const DataFormat& format, int rank) {
  const Dims pairs = op.Ints("explicit_paddings");
  BERTH_REQUIRE(std::ssize(pairs) == 2 * rank && AllWithin(pairs, 0),
                "explicit_paddings attribute must contain ", 2 * rank, " values in [0, ",
                kMaxWindowExtent, "], but is ", ShapeString(pairs));
  Padding padding;
  for (int side = 0; side < 2; ++side) {
    Dims amounts;
    for (int axis = 0; axis < rank; ++axis) amounts.push_back(pairs[2 * axis + side]);
    amounts = format.ToChannelsLast(amounts);
    BERTH_REQUIRE(amounts.front() == 0 && amounts.back() == 0,
                  "Nonzero explicit padding in the batch or depth dimensions is not supported");
    (side == 0 ? padding.before : padding.after).assign(amounts.begin() + 1, amounts.end() - 1);
  }
  return padding;
}

absl::StatusOr<Padding> ReadPadding(OpContext& op, const DataFormat& format, const Shape& input,
                                    const Window& window) {
  const std::string kind = op.String("padding");
  if (kind == "EXPLICIT") return ExplicitPadding(op, format, static_cast<int>(input.size()));
  BERTH_REQUIRE(kind == "SAME" || kind == "VALID",
                "padding must be SAME, VALID or EXPLICIT, but is \"", kind, "\"");
  Padding padding;
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    const int64_t size = input[axis + 1];
    const int64_t stride = window.strides[axis];
    const int64_t last_start = ((size + stride - 1) / stride - 1) * stride;
    const int64_t total =
        kind == "SAME" ? std::max<int64_t>(0, last_start + Reach(window, axis) - size) : 0;
    padding.before.push_back(total / 2);
    padding.after.push_back(total - total / 2);
  }
  return padding;
}

}  // namespace

Shape Sliding::OutputShape(int64_t batch, int64_t channels) const {
  Shape shape = counts;
  shape.insert(shape.begin(), batch);
  shape.push_back(channels);
  return shape;
}

absl::StatusOr<Dims> SpatialEntries(const Dims& per_axis, std::string_view name,
                                    const DataFormat& format, int rank) {
  BERTH_REQUIRE(rank >= 3 && std::ssize(per_axis) == rank, "Sliding window ", name,
                " field must specify ", rank, " dimensions, but is ", ShapeString(per_axis));
  const Dims entries = format.ToChannelsLast(per_axis);
  if (entries.front() != 1 || entries.back() != 1) {
    return Unimplemented(name, " must be 1 in the batch and depth dimensions, but is ",
                         ShapeString(per_axis));
  }
  return Dims(entries.begin() + 1, entries.end() - 1);
}

absl::StatusOr<Sliding> Slide(OpContext& op, const DataFormat& format, const Shape& input,
                              Window window) {
  BERTH_REQUIRE(
      AllWithin(window.size, 1) && AllWithin(window.strides, 1) && AllWithin(window.dilations, 1),
      "a window's size ", ShapeString(window.size), ", strides ", ShapeString(window.strides),
      " and dilations ", ShapeString(window.dilations), " must be in [1, ", kMaxWindowExtent, "]");
  BERTH_ASSIGN_OR_RETURN(const Padding padding, ReadPadding(op, format, input, window));
  Dims counts;
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    const int64_t padded = padding.before[axis] + input[axis + 1] + padding.after[axis];
    const int64_t stride = window.strides[axis];
    counts.push_back((padded - Reach(window, axis) + stride) / stride);
    BERTH_REQUIRE(counts.back() >= 0, "Computed output size would be negative: a window of ",
                  Reach(window, axis), " cells does not fit in ", padded, " along spatial axis ",
                  axis);
  }
  window.padding_before = padding.before;
  return Sliding{std::move(window), std::move(counts)};
}

Value WindowCells(const Value& x, const Sliding& sliding, const Value& fill) {
  const Window& window = sliding.window;
  const auto spatial = static_cast<int>(window.size.size());
  if (std::ranges::count(sliding.counts, 0) > 0) {
    Shape shape = sliding.OutputShape(x.dim(0), x.dim(-1));
    shape.insert(shape.end() - 1, window.size.begin(), window.size.end());
    return BroadcastTo(fill, shape);
  }
  Dims before(spatial + 2, 0);
  Dims after = before;
  for (int axis = 0; axis < spatial; ++axis) {
    const int64_t needed = (sliding.counts[axis] - 1) * window.strides[axis] + Reach(window, axis);
    before[axis + 1] = window.padding_before[axis];
    after[axis + 1] = std::max<int64_t>(0, needed - before[axis + 1] - x.dim(axis + 1));
  }
  Value cells = Pad(x, before, after, fill);
  for (int axis = 0; axis < spatial; ++axis) {
    cells =
        Unfold(cells, axis + 1, window.size[axis], window.strides[axis], window.dilations[axis]);
    cells = MoveAxis(cells, axis + 2, cells.rank() - 2);
  }
  return cells;
}

Value FlatPositions(Builder& builder, const Shape& shape) {
  return Reshape(Iota(builder, DType::kInt64, {NumElements(shape)}), shape);
}

Value SumAtPositions(const Value& updates, const Value& positions, const Shape& shape) {
  const Value zeros = Flatten(updates.builder().Zeros(updates.dtype(), shape));
  return Reshape(ScatterRows(zeros, positions, updates, Combiner::kSum), shape);
}

}  // namespace berth
