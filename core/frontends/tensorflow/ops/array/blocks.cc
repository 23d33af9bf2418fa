// Ops that move spatial blocks and patches of images to and from the batch or the channels.

#include <algorithm>
#include <string>

#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/array/rows.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// Applies `lower`, which takes and gives NHWC, in the node's data format.
Lowering InDataFormat(absl::StatusOr<Value> (*lower)(const Value& x, int64_t block)) {
  return [lower](OpContext& op) -> absl::Status {
    const Value x = op.input(0);
    const std::string format = op.String("data_format", "NHWC");
    const int64_t block = op.Int("block_size");
    BERTH_REQUIRE(format == "NHWC" || format == "NCHW", "data_format must be NHWC or NCHW, not \"",
                  format, "\"");
    BERTH_REQUIRE(x.rank() == 4, "Input rank should be: 4 instead of: ", x.rank());
    BERTH_REQUIRE(block > 1, "Block size should be > 1, but was: ", block);
    BERTH_RETURN_IF_ERROR(ValidateShape({block, block}));
    const int channels = format == "NHWC" ? 3 : 1;
    BERTH_ASSIGN_OR_RETURN(const Value y, lower(MoveAxis(x, channels, 3), block));
    return op.Return(MoveAxis(y, 3, channels));
  };
}

absl::StatusOr<Value> SpaceToDepth(const Value& x, int64_t block) {
  BERTH_REQUIRE(x.dim(1) % block == 0 && x.dim(2) % block == 0, "Image width ", x.dim(2),
                " and height ", x.dim(1), " should be divisible by block_size: ", block);
  const Shape split = {x.dim(0), x.dim(1) / block, block, x.dim(2) / block, block, x.dim(3)};
  BERTH_RETURN_IF_ERROR(ValidateShape(split));
  return Reshape(Transpose(Reshape(x, split), {0, 1, 3, 2, 4, 5}),
                 {split[0], split[1], split[3], block * block * x.dim(3)});
}

absl::StatusOr<Value> DepthToSpace(const Value& x, int64_t block) {
  BERTH_REQUIRE(x.dim(3) % (block * block) == 0, "Input depth dimension ", x.dim(3),
                " should be divisible by: ", block * block);
  const Shape split = {x.dim(0), x.dim(1), x.dim(2), block, block, x.dim(3) / (block * block)};
  BERTH_RETURN_IF_ERROR(ValidateShape(split));
  return Reshape(Transpose(Reshape(x, split), {0, 1, 3, 2, 4, 5}),
                 {x.dim(0), x.dim(1) * block, x.dim(2) * block, split[5]});
}

struct Blocks {
  Dims sizes;  // One for each spatial axis. Those axes follow the batch.
  Margins margins;
};

// The ND ops take the sizes as an input. The older ones have square blocks, and an attribute.
absl::StatusOr<Blocks> BlocksOf(OpContext& op, const Value& x) {
  Blocks blocks;
  if (op.input_count() == 3) {
    BERTH_ASSIGN_OR_RETURN(blocks.sizes, op.KnownIntegers(1));
  } else {
    blocks.sizes = Dims(2, op.Int("block_size"));
  }
  BERTH_RETURN_IF_ERROR(ValidateShape(blocks.sizes));
  BERTH_REQUIRE(NumElements(blocks.sizes) > 0, "All values in block_shape must be positive, got ",
                ShapeString(blocks.sizes));
  BERTH_REQUIRE(x.rank() > std::ssize(blocks.sizes),
                "input rank should be >= ", blocks.sizes.size() + 1, " instead of ", x.rank());
  BERTH_ASSIGN_OR_RETURN(blocks.margins,
                         KnownMargins(op, op.input_count() - 1, std::ssize(blocks.sizes)));
  return blocks;
}

// `x` with zeros around the axes that follow the batch.
Value PadSpace(const Value& x, const Margins& margins) {
  const Dims rest(x.rank() - 1 - margins.before.size(), 0);
  return Pad(x, JoinShapes({{0}, margins.before, rest}), JoinShapes({{0}, margins.after, rest}),
             x.builder().Zeros(x.dtype(), {}));
}

absl::Status LowerSpaceToBatch(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Blocks blocks, BlocksOf(op, op.input(0)));
  const Value x = PadSpace(op.input(0), blocks.margins);
  BERTH_RETURN_IF_ERROR(op.builder().status());
  const int axes = static_cast<int>(blocks.sizes.size());
  Shape split = {x.dim(0)};
  Shape shape = x.shape();
  for (int i = 0; i < axes; ++i) {
    BERTH_REQUIRE(x.dim(i + 1) % blocks.sizes[i] == 0, "padded_shape[", i, "]=", x.dim(i + 1),
                  " is not divisible by block_shape[", i, "]=", blocks.sizes[i]);
    shape[i + 1] /= blocks.sizes[i];
    split.insert(split.end(), {shape[i + 1], blocks.sizes[i]});
  }
  BERTH_RETURN_IF_ERROR(ValidateShape(split));
  shape[0] *= NumElements(blocks.sizes);
  Value y = Reshape(x, JoinShapes({split, SizesFrom(x.shape(), axes + 1)}));
  for (int i = 0; i < axes; ++i) y = MoveAxis(y, 2 * i + 2, i);
  return op.Return(Reshape(y, shape));
}

absl::Status LowerBatchToSpace(OpContext& op) {
  const Value x = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const Blocks blocks, BlocksOf(op, x));
  const int axes = static_cast<int>(blocks.sizes.size());
  const int64_t cells = NumElements(blocks.sizes);
  BERTH_REQUIRE(x.dim(0) % cells == 0, "Input batch dimension (", x.dim(0),
                ") is not divisible by product of block sizes (", cells, ")");
  Shape shape = x.shape();
  shape[0] /= cells;
  Value y = Reshape(x, JoinShapes({blocks.sizes, shape}));
  BERTH_RETURN_IF_ERROR(op.builder().status());
  for (int i = axes - 1; i >= 0; --i) {
    y = MoveAxis(y, i, 2 * i + 2);
    shape[i + 1] *= blocks.sizes[i];
  }
  y = Reshape(y, shape);
  for (int i = 0; i < axes; ++i) {
    const int64_t kept = shape[i + 1] - blocks.margins.before[i] - blocks.margins.after[i];
    BERTH_REQUIRE(kept >= 0, "cropped_shape[", i, "]=", kept, " must be non-negative");
    y = Narrow(y, i + 1, blocks.margins.before[i], kept);
  }
  return op.Return(y);
}

// An attribute [1, spatial..., 1], without its ends.
absl::StatusOr<Dims> SpatialAttribute(OpContext& op, std::string_view name, int axes) {
  constexpr int64_t kLimit = int64_t{1} << 26;  // Products of two stay valid sizes.
  const Dims values = op.Ints(name);
  BERTH_REQUIRE(std::ssize(values) == axes + 2 && values.front() == 1 && values.back() == 1 &&
                    std::ranges::min(values) > 0 && std::ranges::max(values) < kLimit,
                name, " must be 1, then ", axes, " positive sizes below 2^26, then 1, but is ",
                ShapeString(values));
  return Dims(values.begin() + 1, values.end() - 1);
}

absl::Status ReturnPatches(OpContext& op, const Dims& rates) {
  const Value x = op.input(0);
  const int axes = static_cast<int>(rates.size());
  BERTH_REQUIRE(x.rank() == axes + 2, "input must be ", axes + 2, "-dimensional, but is ",
                x.Describe());
  BERTH_ASSIGN_OR_RETURN(const Dims sizes, SpatialAttribute(op, "ksizes", axes));
  BERTH_ASSIGN_OR_RETURN(const Dims strides, SpatialAttribute(op, "strides", axes));
  BERTH_RETURN_IF_ERROR(ValidateShape(JoinShapes({sizes, {x.dim(-1)}})));
  const bool same = op.String("padding") == "SAME";
  Margins margins;
  Shape shape = {x.dim(0)};
  for (int i = 0; i < axes; ++i) {
    const int64_t span = (sizes[i] - 1) * rates[i] + 1;
    const int64_t count = (x.dim(i + 1) - (same ? 1 : span) + strides[i]) / strides[i];
    BERTH_REQUIRE(count >= 0, "Computed output size would be negative: a patch spans ", span,
                  " cells of ", x.dim(i + 1));
    const int64_t missing = std::max<int64_t>((count - 1) * strides[i] + span - x.dim(i + 1), 0);
    margins.before.push_back(missing / 2);
    margins.after.push_back(missing - missing / 2);
    shape.push_back(count);
  }
  shape.push_back(NumElements(sizes) * x.dim(-1));
  BERTH_RETURN_IF_ERROR(ValidateShape(shape));
  if (NumElements(shape) == 0) return op.Return(op.builder().Zeros(x.dtype(), shape));

  Value y = PadSpace(x, margins);
  for (int i = 0; i < axes; ++i) {
    y = MoveAxis(Unfold(y, i + 1, sizes[i], strides[i], rates[i]), i + 2, axes + i + 1);
  }
  return op.Return(Reshape(y, shape));
}

absl::Status LowerExtractImagePatches(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Dims rates, SpatialAttribute(op, "rates", 2));
  return ReturnPatches(op, rates);
}

}  // namespace

void AddBlockOps(OpTable& ops) {
  ops.Add("SpaceToDepth", 1, InDataFormat(SpaceToDepth));
  ops.Add("DepthToSpace", 1, InDataFormat(DepthToSpace));
  ops.Add("SpaceToBatch", 2, LowerSpaceToBatch);
  ops.Add("SpaceToBatchND", 3, LowerSpaceToBatch);
  ops.Add("BatchToSpace", 2, LowerBatchToSpace);
  ops.Add("BatchToSpaceND", 3, LowerBatchToSpace);
  ops.Add("ExtractImagePatches", 1, LowerExtractImagePatches);
  ops.Add("ExtractVolumePatches", 1, [](OpContext& op) { return ReturnPatches(op, {1, 1, 1}); });
}

}  // namespace berth
