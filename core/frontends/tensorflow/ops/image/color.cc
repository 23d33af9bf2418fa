#include "core/frontends/tensorflow/ops/image/image_ops.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// Red, green and blue; or hue (in turns), saturation and value.
struct Color {
  Value first;
  Value second;
  Value third;
};

// A color in terms that need no division by its brightness, which may be zero or negative.
struct Hexcone {
  Value hue;  // In sixths of a turn.
  Value chroma;
  Value value;
};

Hexcone FromRgb(const Color& rgb) {
  const auto& [r, g, b] = rgb;
  const Value value = Max(Max(r, g), b);
  const Value chroma = value - Min(Min(r, g), b);
  const Value hue = Select(Equal(r, value), (g - b) / chroma,
                           Select(Equal(g, value), (b - r) / chroma + 2, (r - g) / chroma + 4));
  return {Select(chroma > 0, Select(hue < 0, hue + 6, hue), 0), chroma, value};
}

Color ToRgb(const Hexcone& color) {
  const auto channel = [&](const Value& share) {
    return color.value - color.chroma * (1 - Min(Max(share, 0), 1));
  };
  return {channel(Abs(color.hue - 3) - 1), channel(2 - Abs(color.hue - 2)),
          channel(2 - Abs(color.hue - 4))};
}

Value Saturation(const Hexcone& color) {
  return Select(color.value > 0, color.chroma / color.value, 0);
}

Value Amount(OpContext& op, const Value& like) { return Cast(FloatInput(op, 1, 0), like.dtype()); }

Color RgbToHsv(OpContext& /*op*/, const Color& rgb) {
  const Hexcone color = FromRgb(rgb);
  return {color.hue / 6, Saturation(color), color.value};
}

Color HsvToRgb(OpContext& /*op*/, const Color& hsv) {
  return ToRgb({hsv.first * 6, hsv.second * hsv.third, hsv.third});
}

Color AdjustHue(OpContext& op, const Color& rgb) {
  Hexcone color = FromRgb(rgb);
  const Value turns = color.hue / 6 + Amount(op, color.hue);
  color.hue = (turns - Floor(turns)) * 6;
  return ToRgb(color);
}

Color AdjustSaturation(OpContext& op, const Color& rgb) {
  Hexcone color = FromRgb(rgb);
  color.chroma = Min(Max(Saturation(color) * Amount(op, color.hue), 0), 1) * color.value;
  return ToRgb(color);
}

template <Color (*kConvert)(OpContext&, const Color&),
          absl::StatusCode kWrongDepth = absl::StatusCode::kInvalidArgument>
absl::Status MapColors(OpContext& op) {
  const Value images = FloatInput(op, 0);
  if (images.dim(-1) != 3) {
    return MakeError(kWrongDepth, "input must have 3 channels, but is ", images.Describe());
  }
  const int axis = images.rank() - 1;
  const auto channel = [&](int i) { return Widen(Pick(images, axis, i)); };
  const Color result = kConvert(op, {channel(0), channel(1), channel(2)});
  return op.Return(Cast(Stack({result.first, result.second, result.third}, axis), images.dtype()));
}

absl::Status AdjustContrast(OpContext& op) {
  const Value images = FloatInput(op, 0);
  BERTH_REQUIRE(images.rank() >= 3, "input must be at least 3-D, but is ", images.Describe());
  const Value x = Widen(images);
  const Value mean = Mean(x, {x.rank() - 3, x.rank() - 2}, true);
  return op.Return(Cast((x - mean) * Amount(op, x) + mean, images.dtype()));
}

}  // namespace

void AddColorOps(OpTable& ops) {
  ops.Add("RGBToHSV", 1, MapColors<RgbToHsv, absl::StatusCode::kFailedPrecondition>);
  ops.Add("HSVToRGB", 1, MapColors<HsvToRgb, absl::StatusCode::kFailedPrecondition>);
  ops.Add("AdjustHue", 2, MapColors<AdjustHue>);
  ops.Add("AdjustSaturation", 2, MapColors<AdjustSaturation>);
  ops.Add("AdjustContrastv2", 2, AdjustContrast);
}

}  // namespace berth
