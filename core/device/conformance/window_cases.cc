// Convolution and Pool.

#include <cmath>

#include "core/device/conformance/cases.h"
#include "core/device/conformance/trial.h"

namespace berth::conformance {
namespace {

struct Geometry {
  Shape x;
  Shape y;
  Window window;  // Size, strides, dilations, padding before.
  int64_t groups = 1;
};

absl::Status CheckConvolution(Device& device, DType dtype, const Geometry& geometry) {
  using enum Convolution::Kind;
  Shape filter = geometry.window.size;
  filter.push_back(geometry.x.back() / geometry.groups);
  filter.push_back(geometry.y.back());
  const Layout x = Dense(dtype, geometry.x);
  const Layout w = Dense(dtype, filter);
  const Layout y = Dense(dtype, geometry.y);
  const auto kind = [&](Convolution::Kind which) {
    return Convolution{which, geometry.window, geometry.groups};
  };
  for (const KernelSpec& spec :
       {KernelSpec{kind(kForward), {x, w}, {y}}, KernelSpec{kind(kInputGradient), {y, w}, {x}},
        KernelSpec{kind(kFilterGradient), {x, y}, {w}}}) {
    BERTH_RETURN_IF_ERROR(
        Check(device, {spec, {Reals(-1, 1), Reals(-1, 1)}, {.epsilons = 64, .magnitude = 8}}));
  }
  return absl::OkStatus();
}

absl::Status Convolutions(Device& device) {
  const Geometry geometries[] = {
      {{2, 9, 9, 3}, {2, 9, 9, 20}, {{3, 3}, {1, 1}, {1, 1}, {1, 1}}},
      {{3, 12, 10, 16}, {3, 12, 10, 32}, {{3, 3}, {1, 1}, {1, 1}, {1, 1}}},
      {{2, 7, 5, 17}, {2, 7, 5, 6}, {{1, 1}, {1, 1}, {1, 1}, {0, 0}}},
      // More padding after than before; cells that no window reaches; windows of padding alone.
      {{2, 8, 8, 4}, {2, 4, 8, 5}, {{3, 2}, {2, 1}, {1, 1}, {0, 0}}},
      {{1, 11, 9, 2}, {1, 3, 3, 3}, {{2, 1}, {4, 3}, {1, 1}, {0, 0}}},
      {{1, 3, 4, 2}, {1, 9, 6, 3}, {{2, 2}, {1, 1}, {1, 1}, {3, 0}}},
      // Dilated, grouped and depthwise.
      {{2, 10, 11, 3}, {2, 10, 5, 4}, {{3, 3}, {1, 1}, {2, 3}, {2, 0}}},
      {{2, 6, 6, 6}, {2, 6, 6, 9}, {{3, 3}, {1, 1}, {1, 1}, {1, 1}}, 3},
      {{2, 7, 7, 8}, {2, 4, 4, 8}, {{3, 3}, {2, 2}, {1, 1}, {1, 1}}, 8},
      {{1, 5, 5, 3}, {1, 4, 4, 6}, {{2, 2}, {1, 1}, {1, 1}, {0, 0}}, 3},
      {{2, 9, 30, 51}, {2, 5, 15, 51}, {{5, 3}, {2, 2}, {1, 2}, {2, 1}}, 51},
      {{1, 3, 150, 72}, {1, 7, 150, 72}, {{2, 4}, {1, 1}, {1, 1}, {3, 1}}, 72},
      {{3, 23, 16}, {3, 6, 16}, {{2}, {4}, {1}, {0}}, 16},
      {{2, 4, 5, 6, 9}, {2, 4, 2, 6, 9}, {{3, 2, 3}, {1, 2, 1}, {1, 1, 1}, {1, 0, 1}}, 9},
      // Fewer cells than channels.
      {{1, 5, 6, 24}, {1, 3, 3, 40}, {{3, 3}, {2, 2}, {1, 1}, {1, 0}}},
      // One and three spatial axes.
      {{3, 40, 5}, {3, 20, 7}, {{5}, {2}, {1}, {1}}},
      {{2, 4, 5, 6, 3}, {2, 4, 2, 6, 4}, {{3, 2, 3}, {1, 2, 1}, {1, 1, 1}, {1, 0, 1}}}};
  for (const DType dtype : kFloatTypes) {
    for (const Geometry& geometry : geometries) {
      BERTH_RETURN_IF_ERROR(CheckConvolution(device, dtype, geometry));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckPool(Device& device, DType dtype, const Geometry& geometry, const Fill& fill) {
  using enum Pool::Kind;
  const Layout x = Dense(dtype, geometry.x);
  const Layout y = Dense(dtype, geometry.y);
  const Window& window = geometry.window;
  for (const KernelSpec& spec :
       {KernelSpec{Pool{kMax, window}, {x}, {y}}, KernelSpec{Pool{kAverage, window}, {x}, {y}},
        KernelSpec{Pool{kMaxGradient, window}, {x, y}, {x}},
        KernelSpec{Pool{kAverageGradient, window}, {y}, {x}}}) {
    Trial trial{spec, {fill, Reals(-1, 1)}, {.epsilons = 8, .magnitude = 4}};
    trial.fills.resize(spec.inputs.size());
    BERTH_RETURN_IF_ERROR(Check(device, trial));
  }
  return absl::OkStatus();
}

absl::Status Pools(Device& device) {
  const Geometry geometries[] = {
      {{4, 24, 24, 32}, {4, 12, 12, 32}, {{2, 2}, {2, 2}, {1, 1}, {0, 0}}},
      {{2, 9, 8, 19}, {2, 5, 4, 19}, {{3, 3}, {2, 2}, {1, 1}, {1, 0}}},
      {{2, 6, 7, 1}, {2, 6, 7, 1}, {{3, 4}, {1, 1}, {1, 1}, {1, 1}}},
      {{1, 11, 7, 3}, {1, 3, 1, 3}, {{2, 7}, {4, 1}, {1, 1}, {0, 0}}},
      {{3, 20, 5}, {3, 7, 5}, {{4}, {3}, {1}, {1}}},
      {{2, 4, 5, 6, 3}, {2, 2, 5, 3, 3}, {{2, 3, 2}, {2, 1, 2}, {1, 1, 1}, {0, 1, 0}}}};
  for (const DType dtype : kWideFloatTypes) {
    for (const Geometry& geometry : geometries) {
      // Few values make many ties, and negative ones show padding that counts as zero.
      BERTH_RETURN_IF_ERROR(CheckPool(device, dtype, geometry, Integers(-4, -1)));
    }
    BERTH_RETURN_IF_ERROR(CheckPool(device, dtype, geometries[1], Cycle({-INFINITY})));
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<ConformanceCase> WindowCases() {
  return {{"Convolution", Convolutions}, {"Pool", Pools}};
}

}  // namespace berth::conformance
