#include "core/device/cpu/simd/depthwise_runs.h"

#include <algorithm>

#include "hwy/cache_control.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/device/cpu/simd/depthwise_runs.cc"
#include "core/device/cpu/simd/targets.h"
#include "hwy/foreach_target.h"
#include "core/device/cpu/simd/simd-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

using Floats = hn::ScalableTag<float>;
using V = hn::Vec<Floats>;
using Tap = DepthwiseRun::Tap;

constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(Floats()));
constexpr int64_t kLine = 16;  // The floats of a cache line.

// Calls `body.operator()<kVectors>(channel, access)` for strips of channels, the widest first.
template <typename Body>
HWY_INLINE void ForEachStrip(int64_t channels, const Body& body) {
  int64_t first = 0;
  for (; first + 4 * kLanes <= channels; first += 4 * kLanes) {
    body.template operator()<4>(first, Whole{});
  }
  if (first + 2 * kLanes <= channels) {
    body.template operator()<2>(first, Whole{});
    first += 2 * kLanes;
  }
  ForEachVector(Floats(), channels - first, [&](int64_t i, auto access) BERTH_INLINE_LAMBDA {
    body.template operator()<1>(first + i, access);
  });
}

template <int kVectors>
HWY_INLINE void PrefetchStrip(const float* strip) {
  BERTH_UNROLLED for (int i = 0; i < kVectors * kLanes; i += kLine) hwy::Prefetch(strip + i);
}

// How far to prefetch, so that memory has time to answer.
HWY_INLINE int64_t Ahead(int64_t step, int64_t least_cells) {
  constexpr int64_t kElements = 768;
  return std::max(kElements / step, least_cells) * step;
}

template <int kCells>
HWY_INLINE void ConvolveCells(const DepthwiseRun& run, const float* source, const float* filter,
                              float* cells) {
  const Floats d;
  const int64_t step = run.source_step;
  const int64_t next_cells = Ahead(run.cell_step, kCells);
  // With a stride of 1, only the last tap meets cells that no window has had.
  const int64_t fresh = (run.taps.empty() ? 0 : run.taps.back().source) + Ahead(step, kCells);
  ForEachStrip(run.channels, [&]<int kVectors>(int64_t first, auto access) BERTH_INLINE_LAMBDA {
    V sums[kCells][kVectors];
    BERTH_UNROLLED for (int i = 0; i < kCells; ++i) {
      if (step == run.channels) PrefetchStrip<kVectors>(source + fresh + i * step + first);
      PrefetchStrip<kVectors>(cells + next_cells + i * run.cell_step + first);
      BERTH_UNROLLED for (V& sum : sums[i]) sum = hn::Zero(d);
    }
    for (const Tap& tap : run.taps) {
      const float* const weights = filter + tap.weight + first;
      const float* const from = source + tap.source + first;
      BERTH_UNROLLED for (int j = 0; j < kVectors; ++j) {
        const V weight = access.Load(d, weights + j * kLanes);
        BERTH_UNROLLED for (int i = 0; i < kCells; ++i) {
          sums[i][j] = hn::MulAdd(weight, access.Load(d, from + i * step + j * kLanes), sums[i][j]);
        }
      }
    }
    BERTH_UNROLLED for (int i = 0; i < kCells; ++i) {
      BERTH_UNROLLED for (int j = 0; j < kVectors; ++j) {
        access.Store(sums[i][j], d, cells + i * run.cell_step + first + j * kLanes);
      }
    }
  });
}

void Convolve(const DepthwiseRun& given, const float* source, const float* filter, float* cells) {
  const DepthwiseRun run = given;
  int64_t i = 0;
  for (; i + 3 <= run.cells; i += 3) {
    ConvolveCells<3>(run, source + i * run.source_step, filter, cells + i * run.cell_step);
  }
  for (; i < run.cells; ++i) {
    ConvolveCells<1>(run, source + i * run.source_step, filter, cells + i * run.cell_step);
  }
}

template <int kTaps>
HWY_INLINE void CorrelateTaps(const DepthwiseRun& run, const Tap* taps, const float* source,
                              const float* cells, float* filter) {
  const Floats d;
  // The first group of taps asks for the next cells, and each other for the next of its last tap.
  const int64_t ahead = run.cells * run.source_step;
  const bool is_first = taps == run.taps.data();
  ForEachStrip(run.channels, [&]<int kVectors>(int64_t first, auto access) BERTH_INLINE_LAMBDA {
    V sums[kTaps][kVectors] = {};
    const float* from[kTaps];
    BERTH_UNROLLED for (int t = 0; t < kTaps; ++t) from[t] = source + taps[t].source + first;
    const float* cell = cells + first;
    for (int64_t i = 0, at = 0; i < run.cells; ++i, at += run.source_step, cell += run.cell_step) {
      PrefetchStrip<kVectors>(is_first ? cell + run.cells * run.cell_step
                                       : from[kTaps - 1] + at + ahead);
      BERTH_UNROLLED for (int j = 0; j < kVectors; ++j) {
        const V factor = access.Load(d, cell + j * kLanes);
        BERTH_UNROLLED for (int t = 0; t < kTaps; ++t) {
          sums[t][j] = hn::MulAdd(factor, access.Load(d, from[t] + at + j * kLanes), sums[t][j]);
        }
      }
    }
    BERTH_UNROLLED for (int t = 0; t < kTaps; ++t) {
      BERTH_UNROLLED for (int j = 0; j < kVectors; ++j) {
        float* const weight = filter + taps[t].weight + first + j * kLanes;
        access.Store(hn::Add(access.Load(d, weight), sums[t][j]), d, weight);
      }
    }
  });
}

void Correlate(const DepthwiseRun& whole, const float* source, const float* cells, float* filter) {
  // Few enough cells at a time to stay in the nearest cache for all taps.
  const int64_t most = std::clamp<int64_t>(1536 / whole.channels, 8, 64);
  const int64_t parts = (whole.cells + most - 1) / most;
  DepthwiseRun run = whole;
  for (int64_t part = 0; part < parts; ++part) {
    run.cells = whole.cells * (part + 1) / parts - whole.cells * part / parts;
    const Tap* tap = run.taps.begin();
    for (; run.taps.end() - tap >= 3; tap += 3) CorrelateTaps<3>(run, tap, source, cells, filter);
    for (; tap != run.taps.end(); ++tap) CorrelateTaps<1>(run, tap, source, cells, filter);
    source += run.cells * run.source_step;
    cells += run.cells * run.cell_step;
  }
}

DepthwiseLoops FindLoops() { return {Convolve, Correlate}; }

}  // namespace
}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(FindLoops);

DepthwiseLoops FindDepthwiseLoops() { return HWY_DYNAMIC_DISPATCH(FindLoops)(); }

}  // namespace berth::cpu
#endif
