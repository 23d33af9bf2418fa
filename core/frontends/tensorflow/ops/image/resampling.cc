#include "core/frontends/tensorflow/ops/image/resampling.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "absl/strings/match.h"

namespace berth {
namespace {

// Input cells for each output cell.
float Scale(const ResizeAxis& axis) {
  const int64_t ends = axis.align_corners && axis.outputs > 1 ? 1 : 0;
  return static_cast<float>(axis.inputs - ends) / static_cast<float>(axis.outputs - ends);
}

// Where an output cell lies among the centers of the input's.
float Source(const ResizeAxis& axis, int64_t output) {
  const float half = axis.half_pixel_centers ? 0.5F : 0;
  return (static_cast<float>(output) + half) * Scale(axis) - half;
}

// The cubic convolution kernel of Keys (1981), at a distance x >= 0.
float Cubic(float a, float x) {
  if (x >= 2) return 0;
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
}

template <int kRadius>
float Lanczos(float x) {
  if (x > kRadius) return 0;
  const float angle = std::numbers::pi_v<float> * x;
  return x <= 1e-3F ? 1 : kRadius * std::sin(angle) * std::sin(angle / kRadius) / (angle * angle);
}

// The cubic of Mitchell and Netravali (1988) with B = C = 1/3.
float Mitchell(float x) {
  if (x >= 2) return 0;
  return x >= 1 ? ((-7 * x + 36) * x - 60) * x / 18 + 16.0F / 9
                : (7 * x - 12) * x * x / 6 + 8.0F / 9;
}

struct FilterKernel {
  std::string_view name;
  float radius;
  float (*weight)(float distance);
};

constexpr FilterKernel kKernels[] = {
    {"lanczos1", 1, Lanczos<1>},
    {"lanczos3", 3, Lanczos<3>},
    {"lanczos5", 5, Lanczos<5>},
    {"gaussian", 1.5F, [](float x) { return x >= 1.5F ? 0 : std::exp(-2 * x * x); }},
    {"box", 1, [](float x) { return x < 0.5F ? 1 : (x == 0.5F ? 0.5F : 0); }},
    {"triangle", 1, [](float x) { return std::max(1 - x, 0.0F); }},
    {"keyscubic", 2, [](float x) { return Cubic(-0.5F, x); }},
    {"mitchellcubic", 2, Mitchell},
};

// Adds the cells from `first` to `last` with their weights scaled to a sum of 1, if they have any.
template <typename Weight>
void AddNormalized(Taps& taps, int64_t output, int64_t first, int64_t last, Weight weight) {
  float total = 0;
  for (int64_t input = first; input <= last; ++input) total += weight(input);
  if (std::abs(total) < 1000 * std::numeric_limits<float>::min()) return;
  for (int64_t input = first; input <= last; ++input)
    taps.Add(output, input, weight(input) / total);
}

}  // namespace

Taps NearestTaps(const ResizeAxis& axis) {
  Taps taps(axis.inputs, axis.outputs);
  for (int64_t output = 0; output < axis.outputs; ++output) {
    const float source =
        (static_cast<float>(output) + (axis.half_pixel_centers ? 0.5F : 0)) * Scale(axis);
    taps.Add(output, axis.align_corners ? std::llround(source) : static_cast<int64_t>(source), 1);
  }
  return taps;
}

Taps BilinearTaps(const ResizeAxis& axis) {
  Taps taps(axis.inputs, axis.outputs);
  for (int64_t output = 0; output < axis.outputs; ++output) {
    const float source = Source(axis, output);
    const float below = std::floor(source);
    taps.Add(output, static_cast<int64_t>(below), 1 - (source - below));
    if (source > below) taps.Add(output, static_cast<int64_t>(below) + 1, source - below);
  }
  return taps;
}

Taps BicubicTaps(const ResizeAxis& axis) {
  constexpr float kSteps = 1024;  // TensorFlow rounds a position to so many parts of a cell.
  Taps taps(axis.inputs, axis.outputs);
  for (int64_t output = 0; output < axis.outputs; ++output) {
    const float source = Source(axis, output);
    const auto below = static_cast<int64_t>(std::floor(source));
    const float offset = std::rint((source - std::floor(source)) * kSteps) / kSteps;
    const auto weight = [&](int64_t input) {
      return Cubic(axis.half_pixel_centers ? -0.5F : -0.75F,
                   std::abs(static_cast<float>(input - below) - offset));
    };
    if (axis.half_pixel_centers) {  // Cells beyond the edge are left out, not repeated.
      AddNormalized(taps, output, std::max<int64_t>(below - 1, 0),
                    std::min(below + 2, axis.inputs - 1), weight);
    } else {
      AddNormalized(taps, output, below - 1, below + 2, weight);
    }
  }
  return taps;
}

Taps AreaTaps(const ResizeAxis& axis) {
  Taps taps(axis.inputs, axis.outputs);
  const float scale = Scale(axis);
  for (int64_t output = 0; output < axis.outputs; ++output) {
    const float start = static_cast<float>(output) * scale;
    const float end = static_cast<float>(output + 1) * scale;
    for (auto input = static_cast<int64_t>(start); static_cast<float>(input) < end; ++input) {
      const auto edge = static_cast<float>(input);
      taps.Add(output, input, (std::min(edge + 1, end) - std::max(edge, start)) / scale);
    }
  }
  return taps;
}

absl::StatusOr<Taps> FilterTaps(const ResizeAxis& axis, const FilterOptions& options) {
  const FilterKernel* kernel = std::ranges::find_if(kKernels, [&](const FilterKernel& candidate) {
    return absl::EqualsIgnoreCase(candidate.name, options.kernel);
  });
  if (kernel == std::end(kKernels)) {
    return InvalidArgument("Unrecognized kernel type: ", options.kernel);
  }
  if (!(options.scale > 0)) {
    return InvalidArgument("Scale must be greater than zero, but is ", options.scale);
  }
  const float step = 1 / options.scale;
  const float stretch = options.antialias ? std::max(step, 1.0F) : 1;
  const float reach = kernel->radius * stretch;
  const auto size = static_cast<float>(axis.inputs);
  Taps taps(axis.inputs, axis.outputs);
  int64_t entries = 0;
  for (int64_t output = 0; output < axis.outputs; ++output) {
    const float center = (static_cast<float>(output) + 0.5F) * step - step * options.translation;
    if (!(center >= 0 && center <= size)) continue;
    const auto first =
        static_cast<int64_t>(std::clamp(std::ceil(center - reach - 0.5F), 0.0F, size - 1));
    const auto last =
        static_cast<int64_t>(std::clamp(std::floor(center + reach - 0.5F), 0.0F, size - 1));
    entries += last - first + 1;
    if (entries > Taps::kMaxEntries) {
      return InvalidArgument("the filter takes more than ", Taps::kMaxEntries, " weights");
    }
    AddNormalized(taps, output, first, last, [&](int64_t input) {
      return kernel->weight(std::abs((static_cast<float>(input) + 0.5F - center) / stretch));
    });
  }
  return taps;
}

}  // namespace berth
