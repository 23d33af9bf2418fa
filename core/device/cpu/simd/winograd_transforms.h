#pragma once

#include <cstdint>

namespace berth::cpu {

// The changes of basis in which a 3 by 3 filter gives 2 by 2 results with 16 products and not 36:
// Winograd's F(2x2, 3x3). Each works on `count` channels, between the cells of a square in
// row-major order and 16 planes that lie `stride` elements apart.
struct WinogradTransforms {
  using Into = void (*)(const float* const* cells, int64_t count, float* planes, int64_t stride);
  using OutOf = void (*)(const float* planes, int64_t stride, int64_t count, float* const* cells);

  Into image;             // 4 by 4.
  Into filter;            // 3 by 3.
  OutOf result;           // 2 by 2.
  Into result_gradient;   // The adjoint of `result`.
  OutOf filter_gradient;  // The adjoint of `filter`.
};

WinogradTransforms FindWinogradTransforms();

}  // namespace berth::cpu
