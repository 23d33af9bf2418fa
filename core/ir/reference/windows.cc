// Convolution and Pool.

#include <algorithm>
#include <vector>

#include "core/ir/kernel_math/scalar_math.h"
#include "core/ir/reference/dispatch.h"
#include "core/ir/reference/primitives.h"
#include "core/ir/reference/window_geometry.h"

namespace berth::reference {
namespace {

// Each kind of convolution sums the same products x * w * y, with its output left out.
template <typename T>
void Convolve(const Convolution& convolution, const KernelSpec& spec, void* const* operands) {
  const ConvolutionRoles roles = RolesOf(convolution.kind);
  const Shape& x = OperandLayout(spec, roles.x).shape;
  const Shape& y = OperandLayout(spec, roles.y).shape;
  const WindowGeometry geometry(convolution.window, x, y);
  const int64_t group_in = x.back() / convolution.groups;
  const int64_t group_out = y.back() / convolution.groups;
  const auto* const first = static_cast<const T*>(operands[0]);
  const auto* const second = static_cast<const T*>(operands[1]);
  std::vector<double> sums(spec.outputs[0].elements());
  for (int64_t y_cell = 0; y_cell < geometry.y_cells(); ++y_cell) {
    geometry.ForEachTap(y_cell, [&](int64_t tap, int64_t x_cell) {
      for (int64_t out = 0; out < y.back(); ++out) {
        for (int64_t in = 0; in < group_in; ++in) {
          std::array<int64_t, 3> at{};
          at[roles.x] = x_cell * x.back() + out / group_out * group_in + in;
          at[roles.w] = (tap * group_in + in) * y.back() + out;
          at[roles.y] = y_cell * y.back() + out;
          sums[at[2]] += scalar::Cast<double>(first[at[0]]) * scalar::Cast<double>(second[at[1]]);
        }
      }
    });
  }
  std::ranges::transform(sums, static_cast<T*>(operands[2]), scalar::Cast<T, double>);
}

// Handles one channel of one window. `cells` holds the positions in x under it.
template <typename T>
void PoolWindow(Pool::Kind kind, const std::vector<int64_t>& cells, int64_t y,
                void* const* operands) {
  const auto* const input = static_cast<const T*>(operands[0]);
  auto* const second = static_cast<T*>(operands[1]);
  const auto count = static_cast<T>(cells.size());
  if (kind == Pool::Kind::kMax) {
    second[y] = input[cells[0]];
    for (const int64_t x : cells) second[y] = scalar::Max(second[y], input[x]);
  } else if (kind == Pool::Kind::kAverage) {
    double sum = 0;
    for (const int64_t x : cells) sum += input[x];
    second[y] = static_cast<T>(sum / count);
  } else if (kind == Pool::Kind::kAverageGradient) {
    for (const int64_t x : cells) second[x] += input[y] / count;
  } else {
    int64_t best = cells[0];
    for (const int64_t x : cells) {
      if (scalar::ArgMaxCombiner::Beats(input[x], input[best])) best = x;
    }
    static_cast<T*>(operands[2])[best] += second[y];
  }
}

template <typename T>
void PoolAll(const Pool& pool, const KernelSpec& spec, void* const* operands) {
  const WindowGeometry geometry = GeometryOf(pool, spec);
  const int64_t channels = spec.outputs[0].shape.back();
  std::fill_n(static_cast<T*>(operands[spec.inputs.size()]), spec.outputs[0].elements(), T{0});
  std::vector<int64_t> cells;
  for (int64_t y = 0; y < geometry.y_cells() * channels; ++y) {
    cells.clear();
    geometry.ForEachTap(y / channels, [&](int64_t /*tap*/, int64_t x_cell) {
      cells.push_back(x_cell * channels + y % channels);
    });
    PoolWindow<T>(pool.kind, cells, y, operands);
  }
}

}  // namespace

void Run(const Convolution& convolution, const KernelSpec& spec, void* const* operands) {
  DispatchFloatType(spec.outputs[0].dtype,
                    [&]<typename T>(T /*type*/) { Convolve<T>(convolution, spec, operands); });
}

void Run(const Pool& pool, const KernelSpec& spec, void* const* operands) {
  if (spec.outputs[0].dtype == DType::kFloat32) return PoolAll<float>(pool, spec, operands);
  PoolAll<double>(pool, spec, operands);
}

}  // namespace berth::reference
