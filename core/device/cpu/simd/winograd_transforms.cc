#include "core/device/cpu/simd/winograd_transforms.h"

#include <algorithm>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/device/cpu/simd/winograd_transforms.cc"
#include "core/device/cpu/simd/targets.h"
#include "hwy/foreach_target.h"
#include "core/device/cpu/simd/simd-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

using Floats = hn::ScalableTag<float>;
using V = hn::Vec<Floats>;

// Each transform along one axis, from kIn vectors to kOut.

struct Image {
  static constexpr int kIn = 4;
  static constexpr int kOut = 4;
  static HWY_INLINE void Apply(const V* x, V* y) {
    y[0] = hn::Sub(x[0], x[2]);
    y[1] = hn::Add(x[1], x[2]);
    y[2] = hn::Sub(x[2], x[1]);
    y[3] = hn::Sub(x[1], x[3]);
  }
};

struct Filter {
  static constexpr int kIn = 3;
  static constexpr int kOut = 4;
  static HWY_INLINE void Apply(const V* x, V* y) {
    const V half = hn::Set(Floats(), 0.5F);
    const V ends = hn::Add(x[0], x[2]);
    y[0] = x[0];
    y[1] = hn::Mul(hn::Add(ends, x[1]), half);
    y[2] = hn::Mul(hn::Sub(ends, x[1]), half);
    y[3] = x[2];
  }
};

struct Result {
  static constexpr int kIn = 4;
  static constexpr int kOut = 2;
  static HWY_INLINE void Apply(const V* x, V* y) {
    y[0] = hn::Add(x[0], hn::Add(x[1], x[2]));
    y[1] = hn::Sub(hn::Sub(x[1], x[2]), x[3]);
  }
};

struct ResultGradient {
  static constexpr int kIn = 2;
  static constexpr int kOut = 4;
  static HWY_INLINE void Apply(const V* x, V* y) {
    y[0] = x[0];
    y[1] = hn::Add(x[0], x[1]);
    y[2] = hn::Sub(x[0], x[1]);
    y[3] = hn::Neg(x[1]);
  }
};

struct FilterGradient {
  static constexpr int kIn = 4;
  static constexpr int kOut = 3;
  static HWY_INLINE void Apply(const V* x, V* y) {
    const V half = hn::Set(Floats(), 0.5F);
    const V middle = hn::Mul(hn::Add(x[1], x[2]), half);
    y[0] = hn::Add(x[0], middle);
    y[1] = hn::Mul(hn::Sub(x[1], x[2]), half);
    y[2] = hn::Add(middle, x[3]);
  }
};

// Along both axes. `from(i)` and `to(i)` are where cell i of the two squares starts.
template <typename Line, typename From, typename To>
HWY_INLINE void Transform(int64_t count, From from, To to) {
  const Floats d;
  ForEachVector(d, count, [&](int64_t at, auto access) BERTH_INLINE_LAMBDA {
    V rows[Line::kIn][Line::kOut];
    V line[Line::kIn];
    BERTH_UNROLLED for (int i = 0; i < Line::kIn; ++i) {
      BERTH_UNROLLED for (int j = 0; j < Line::kIn; ++j) {
        line[j] = access.Load(d, from(i * Line::kIn + j) + at);
      }
      Line::Apply(line, rows[i]);
    }
    BERTH_UNROLLED for (int j = 0; j < Line::kOut; ++j) {
      V column[Line::kOut];
      BERTH_UNROLLED for (int i = 0; i < Line::kIn; ++i) line[i] = rows[i][j];
      Line::Apply(line, column);
      BERTH_UNROLLED for (int i = 0; i < Line::kOut; ++i) {
        access.Store(column[i], d, to(i * Line::kOut + j) + at);
      }
    }
  });
}

template <typename Line>
void Into(const float* const* cells, int64_t count, float* planes, int64_t stride) {
  Transform<Line>(
      count, [=](int i) { return cells[i]; }, [=](int i) { return planes + i * stride; });
}

template <typename Line>
void OutOf(const float* planes, int64_t stride, int64_t count, float* const* cells) {
  Transform<Line>(
      count, [=](int i) { return planes + i * stride; }, [=](int i) { return cells[i]; });
}

WinogradTransforms FindTransforms() {
  return {Into<Image>, Into<Filter>, OutOf<Result>, Into<ResultGradient>, OutOf<FilterGradient>};
}

}  // namespace
}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(FindTransforms);

WinogradTransforms FindWinogradTransforms() { return HWY_DYNAMIC_DISPATCH(FindTransforms)(); }

}  // namespace berth::cpu
#endif
