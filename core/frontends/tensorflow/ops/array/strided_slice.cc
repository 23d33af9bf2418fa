#include "core/frontends/tensorflow/ops/array/strided_slice.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/elementwise.h"

namespace berth {
namespace {

// The masks have one bit for each entry of the subscript.
constexpr int kMaxEntries = 32;

struct Masks {
  uint32_t begin;
  uint32_t end;
  uint32_t ellipsis;
  uint32_t new_axis;
  uint32_t shrink;
};

// An entry is an ellipsis before all else, then a new axis.
Masks ReadMasks(OpContext& op, int64_t entries) {
  const auto read = [&](std::string_view name) {
    return static_cast<uint32_t>(op.Int(name, 0) & ((int64_t{1} << entries) - 1));
  };
  const uint32_t ellipsis = read("ellipsis_mask");
  return {read("begin_mask"), read("end_mask"), ellipsis, read("new_axis_mask") & ~ellipsis,
          read("shrink_axis_mask")};
}

// `x[index]`.
absl::Status AddIndex(const Coordinate& index, int64_t size, Region& region) {
  const auto explain = [size, axis = region.rank()](int64_t, int64_t value) {
    return InvalidArgument("slice index ", value, " of dimension ", axis,
                           " out of bounds: its size is ", size);
  };
  if (const std::optional<int64_t> at = index.constant()) {
    if (*at < -size || *at >= size) return explain(0, *at);
    region.AddAxis({*at < 0 ? *at + size : *at, 1});
  } else {
    const Value position = index.value();
    RequireInRange(position, -size, size, explain);
    region.AddAxis({0, 1}, Select(position < 0, position + size, position));
  }
  return absl::OkStatus();
}

// One end of `x[begin:end:step]`, counted from 0 and clamped as Python does it.
struct End {
  int64_t fixed = 0;
  std::optional<Value> moving = std::nullopt;  // Replaces `fixed`.

  Value AsValue(Builder& builder) const {
    return moving ? *moving : builder.Integer(DType::kInt64, fixed);
  }
};

End Clamped(const Coordinate& bound, int64_t size, int64_t low, int64_t high) {
  if (const std::optional<int64_t> at = bound.constant()) {
    return {std::clamp(*at < 0 ? *at + size : *at, low, high)};
  }
  const Value at = bound.value();
  return {0, Min(Max(Select(at < 0, at + size, at), low), high)};
}

// `x[begin:end:step]`, where either end may be left out. It must have `count` cells if given.
absl::Status AddRange(Builder& builder, const std::optional<Coordinate>& begin,
                      const std::optional<Coordinate>& end, int64_t step, int64_t size,
                      std::optional<int64_t> count, Region& region) {
  step = std::clamp(step, -size - 1, size + 1);  // Longer ones select the same.
  const int64_t sign = step > 0 ? 1 : -1;
  const int64_t low = step > 0 ? 0 : -1;
  const int64_t high = low + size;
  const End first = begin ? Clamped(*begin, size, low, high) : End{step > 0 ? low : high};
  const End last = end ? Clamped(*end, size, low, high) : End{step > 0 ? high : low};

  int64_t length = (last.fixed - first.fixed) * sign;
  if (first.moving || last.moving) {
    const Value distance = (last.AsValue(builder) - first.AsValue(builder)) * sign;
    if (count) {
      RequireAll(Equal((Max(distance, 0) + (step * sign - 1)) / (step * sign), *count),
                 "shape of dy does not match that of the slice");
      region.AddAxis({first.fixed, *count, step}, first.moving);
      return absl::OkStatus();
    }
    BERTH_ASSIGN_OR_RETURN(const HostTensor known, builder.Known(Max(distance, 0)));
    length = known.IntegerAt(0);
  }
  if (length <= 0) {
    region.AddAxis({0, 0});
  } else {
    region.AddAxis({first.fixed, (length - 1) / (step * sign) + 1, step}, first.moving);
  }
  return absl::OkStatus();
}

void AddWholeAxes(const Shape& shape, int64_t count, StridedSlice& slice) {
  for (int64_t i = 0; i < count; ++i) {
    slice.shape.push_back(shape[slice.region.rank()]);
    slice.region.AddAxis({0, slice.shape.back()});
  }
}

}  // namespace

absl::StatusOr<StridedSlice> ParseStridedSlice(OpContext& op, const Shape& shape,
                                               const Value* result) {
  const Value begin = IntegerInput(op, 1);
  const Value end = IntegerInput(op, 2);
  BERTH_REQUIRE(begin.rank() == 1 && begin.dim(0) <= kMaxEntries && end.shape() == begin.shape() &&
                    op.input(3).shape() == begin.shape(),
                "Expected begin, end, and strides to be 1D equal size tensors of at most ",
                kMaxEntries, " elements");
  BERTH_ASSIGN_OR_RETURN(const Dims steps, op.KnownIntegers(3));
  const int64_t entries = std::ssize(steps);
  const Masks masks = ReadMasks(op, entries);
  BERTH_REQUIRE(std::popcount(masks.ellipsis) <= 1, "Multiple ellipses in slice spec not allowed");
  const int64_t named_axes = entries - std::popcount(masks.ellipsis | masks.new_axis);
  BERTH_REQUIRE(named_axes <= std::ssize(shape), "Index out of range using input dim ",
                shape.size(), "; input has only ", shape.size(), " dims");

  StridedSlice slice;
  for (int64_t i = 0; i < entries; ++i) {
    const auto has = [i](uint32_t mask) { return (mask >> i & 1U) != 0; };
    const auto bound = [&](const Value& vector, uint32_t mask) {
      return has(mask) ? std::nullopt : std::optional(Coordinate(vector, i));
    };
    if (has(masks.ellipsis)) {
      AddWholeAxes(shape, std::ssize(shape) - named_axes, slice);
    } else if (has(masks.new_axis)) {
      slice.shape.push_back(1);
    } else if (has(masks.shrink)) {
      BERTH_REQUIRE(steps[i] > 0, "only stride 1 allowed on non-range indexing");
      BERTH_RETURN_IF_ERROR(AddIndex({begin, i}, shape[slice.region.rank()], slice.region));
    } else {
      BERTH_REQUIRE(steps[i] != 0, "strides[", i, "] must be non-zero");
      const std::optional<int64_t> count =
          result == nullptr ? std::nullopt : std::optional(result->dim(std::ssize(slice.shape)));
      BERTH_RETURN_IF_ERROR(AddRange(op.builder(), bound(begin, masks.begin), bound(end, masks.end),
                                     steps[i], shape[slice.region.rank()], count, slice.region));
      slice.shape.push_back(slice.region.sizes().back());
    }
  }
  AddWholeAxes(shape, std::ssize(shape) - slice.region.rank(), slice);
  return slice;
}

}  // namespace berth
