#pragma once

// Which cells of x a window covers, and which windows cover a cell. A cell is a place in
// [batch, spatial...], and a tap is a place in the window; both are numbered row-major.
//
// Needs: Index (int or Int64).

#include "core/device/cuda/kernels/thread.cuh"

namespace berth::cuda {

// The taps [begin, end) of one window, along one axis, that do not fall on padding.
struct TapRange {
  Index origin;  // Where tap 0 falls.
  Index begin;
  Index end;
};

inline TapRange RealTaps(Index window, const WindowAxis& axis) {
  const auto dilation = static_cast<Index>(axis.dilation);
  const auto origin = static_cast<Index>(window * axis.stride - axis.padding);
  Index before = scalar::Max<Index>(-origin, 0);
  Index within = scalar::Max<Index>(static_cast<Index>(axis.input) - origin, 0);
  if (dilation != 1) {
    before = CeilDiv(before, dilation);
    within = CeilDiv(within, dilation);
  }
  return {origin, before, scalar::Min(within, static_cast<Index>(axis.size))};
}

// The window of one cell of y.
struct WindowAt {
  TapRange taps[3];
  Index image;

  WindowAt(Index output_cell, const WindowParameters& parameters) {
#pragma unroll
    for (int i = 2; i >= 0; --i) {
      taps[i] = RealTaps(PopDigit(output_cell, parameters.axes[i].output), parameters.axes[i]);
    }
    image = output_cell;
  }

  Index RealCells() const {
    return (taps[0].end - taps[0].begin) * (taps[1].end - taps[1].begin) *
           (taps[2].end - taps[2].begin);
  }
};

// `number` with one more digit.
inline Index PushDigit(Index number, Int64 base, Index digit) {
  return number * static_cast<Index>(base) + digit;
}

inline Index TapAt(const WindowAxis* axes, Index a, Index b, Index c) {
  return PushDigit(PushDigit(a, axes[1].size, b), axes[2].size, c);
}

// Calls visit(input_cell, tap) for the real cells of a window, in order.
template <typename Visit>
inline void ForEachTap(const WindowAt& window, const WindowParameters& parameters, Visit visit) {
  const WindowAxis* axes = parameters.axes;
  const TapRange* taps = window.taps;
  const auto descend = [&](Index cell, int i, Index tap) {
    return PushDigit(cell, axes[i].input, PushDigit(tap, axes[i].dilation, taps[i].origin));
  };
  for (Index a = taps[0].begin; a < taps[0].end; ++a) {
    const Index plane = descend(window.image, 0, a);
    for (Index b = taps[1].begin; b < taps[1].end; ++b) {
      const Index line = descend(plane, 1, b);
      for (Index c = taps[2].begin; c < taps[2].end; ++c) {
        visit(descend(line, 2, c), TapAt(axes, a, b, c));
      }
    }
  }
}

// Calls visit(window, tap) for the windows along one axis that have a tap on `coordinate`.
template <typename Visit>
inline void ForEachCoverAlong(const WindowAxis& axis, Index coordinate, Visit visit) {
  const auto stride = static_cast<Index>(axis.stride);
  const auto dilation = static_cast<Index>(axis.dilation);
  const Index padded = coordinate + static_cast<Index>(axis.padding);
  const auto reach = static_cast<Index>((axis.size - 1) * axis.dilation);
  Index window = scalar::Min(padded / stride, static_cast<Index>(axis.output - 1));
  for (Index offset = padded - window * stride; window >= 0 && offset <= reach;
       --window, offset += stride) {
    const Index tap = dilation == 1 ? offset : offset / dilation;
    if (tap * dilation == offset) visit(window, tap);
  }
}

// Calls visit(output_cell, tap) for the windows that cover a cell of x.
template <typename Visit>
inline void ForEachCover(Index input_cell, const WindowParameters& parameters, Visit visit) {
  const WindowAxis* axes = parameters.axes;
  Index image = input_cell;
  const Index third = PopDigit(image, axes[2].input);
  const Index second = PopDigit(image, axes[1].input);
  const Index first = PopDigit(image, axes[0].input);
  ForEachCoverAlong(axes[0], first, [&](Index i, Index a) {
    const Index plane = PushDigit(image, axes[0].output, i);
    ForEachCoverAlong(axes[1], second, [&](Index j, Index b) {
      const Index line = PushDigit(plane, axes[1].output, j);
      ForEachCoverAlong(axes[2], third, [&](Index k, Index c) {
        visit(PushDigit(line, axes[2].output, k), TapAt(axes, a, b, c));
      });
    });
  });
}

}  // namespace berth::cuda
