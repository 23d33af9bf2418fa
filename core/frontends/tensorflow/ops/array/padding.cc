// Ops that add margins to a tensor.

#include <string>

#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/array/constant_sum.h"
#include "core/frontends/tensorflow/ops/array/region.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// The padded shape, if the margins vary but their sums do not. That is how TensorFlow writes the
// gradient of a Slice that moves.
std::optional<Shape> ShapeAroundMovingBox(const Value& x, const Value& margins) {
  if (margins.shape() != Shape{x.rank(), 2} || x.builder().ConstantOf(margins)) return std::nullopt;
  Shape shape = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Value pair = Pick(margins, 0, axis);
    const std::optional<int64_t> both = ConstantSum({Pick(pair, 0, 0), Pick(pair, 0, 1)});
    if (!both || *both < 0 || *both > kMaxElements) return std::nullopt;
    shape[axis] += *both;
  }
  return shape;
}

Value PlaceMovingBox(const Value& x, const Value& margins, const Value& background) {
  Region region;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t room = background.dim(axis) - x.dim(axis);
    const Value before = Cast(Pick(Pick(margins, 0, axis), 0, 0), DType::kInt64);
    RequireInRange(before, 0, room + 1, [axis](int64_t, int64_t) {
      return InvalidArgument("Paddings must be non-negative, but one of axis ", axis, " is not");
    });
    region.AddAxis({0, x.dim(axis)}, room == 0 ? std::nullopt : std::optional(before));
  }
  return region.Replace(background, x);
}

absl::Status ReturnPadded(OpContext& op, const Value& fill) {
  const Value x = op.input(0);
  if (const std::optional<Shape> shape = ShapeAroundMovingBox(x, op.input(1))) {
    return op.Return(PlaceMovingBox(x, op.input(1), BroadcastTo(fill, *shape)));
  }
  BERTH_ASSIGN_OR_RETURN(const Margins margins, KnownMargins(op, 1, x.rank()));
  return op.Return(Pad(x, margins.before, margins.after, fill));
}

absl::Status LowerPadV2(OpContext& op) {
  const Value fill = ElementInput(op, 2);
  return ReturnPadded(op, fill);
}

// The margins of one axis, as reflections of the cells between them.
struct Mirror {
  int64_t axis;
  int64_t size;  // Without the margins.
  int64_t before;
  int64_t after;
  int64_t edge;  // 1 if the outermost cell is not repeated.

  absl::Status Validate() const {
    BERTH_REQUIRE(size >= 0 && std::max(before, after) <= std::max<int64_t>(size - edge, 0),
                  "paddings must be ", edge == 1 ? "less than" : "no greater than",
                  " the dimension size: ", before, ", ", after, " on axis ", axis, " of size ",
                  size);
    return absl::OkStatus();
  }

  Value Extend(const Value& x) const {
    const Value reversed = Reverse(x, axis);
    return Concat({Narrow(reversed, axis, size - edge - before, before), x,
                   Narrow(reversed, axis, edge, after)},
                  axis);
  }

  // Adds the margins of `padded` to the cells that they reflect.
  Value FoldBack(const Value& padded) const {
    const auto reflected = [&](int64_t start, int64_t count, int64_t destination) {
      Dims lead(padded.rank(), 0);
      Dims trail(padded.rank(), 0);
      lead[axis] = destination;
      trail[axis] = size - destination - count;
      return Pad(Reverse(Narrow(padded, axis, start, count), axis), lead, trail,
                 padded.builder().Zeros(padded.dtype(), {}));
    };
    return Narrow(padded, axis, before, size) + reflected(0, before, edge) +
           reflected(before + size, after, size - edge - after);
  }
};

Lowering MirrorPad(bool gradient) {
  return [gradient](OpContext& op) -> absl::Status {
    Value x = op.input(0);
    const std::string mode = op.String("mode");
    BERTH_REQUIRE(mode == "REFLECT" || mode == "SYMMETRIC",
                  "mode must be REFLECT or SYMMETRIC, not \"", mode, "\"");
    BERTH_ASSIGN_OR_RETURN(const Margins margins, KnownMargins(op, 1, x.rank()));
    for (int axis = 0; axis < x.rank(); ++axis) {
      const int64_t before = margins.before[axis];
      const int64_t after = margins.after[axis];
      if (before + after == 0) continue;
      const Mirror mirror{axis, x.dim(axis) - (gradient ? before + after : 0), before, after,
                          mode == "REFLECT" ? 1 : 0};
      BERTH_RETURN_IF_ERROR(mirror.Validate());
      x = gradient ? mirror.FoldBack(x) : mirror.Extend(x);
    }
    return op.Return(x);
  };
}

}  // namespace

void AddPaddingOps(OpTable& ops) {
  ops.Add("Pad", 2, [](OpContext& op) {
    return ReturnPadded(op, op.builder().Zeros(op.input(0).dtype(), {}));
  });
  ops.Add("PadV2", 3, LowerPadV2);
  ops.Add("MirrorPad", 2, MirrorPad(/*gradient=*/false));
  ops.Add("MirrorPadGrad", 2, MirrorPad(/*gradient=*/true));
}

}  // namespace berth
