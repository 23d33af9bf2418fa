#pragma once

#include <cstdint>

#include "absl/types/span.h"

namespace berth::cpu {

// Cells of a depthwise convolution whose windows have the same taps. Offsets count elements.
struct DepthwiseRun {
  struct Tap {
    int64_t weight;  // From the start of the filter.
    int64_t source;  // From the start of the source, for the first cell.
  };
  absl::Span<const Tap> taps;
  int64_t cells;
  int64_t channels;
  int64_t source_step;  // From one cell's taps to the next's.
  int64_t cell_step;
};

struct DepthwiseLoops {
  // Each cell becomes the weighted sum of its taps.
  void (*convolve)(const DepthwiseRun& run, const float* source, const float* filter, float* cells);

  // Each weight gains the products of the cells with their taps.
  void (*correlate)(const DepthwiseRun& run, const float* source, const float* cells,
                    float* filter);
};

DepthwiseLoops FindDepthwiseLoops();

}  // namespace berth::cpu
