// The loop of a Step.

#if defined(BERTH_STEP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BERTH_STEP_INL_H
#undef BERTH_STEP_INL_H
#else
#define BERTH_STEP_INL_H
#endif

#include <algorithm>
#include <utility>

#include "core/device/cpu/simd/simd-inl.h"
#include "core/device/cpu/simd/step.h"

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {

// An argument of a step, read as vectors with as many lanes as D has.
template <typename T, typename D>
class Argument {
 public:
  HWY_INLINE Argument(Place place, const uintptr_t* bases)
      : data_(place.In<const T>(bases)),
        mask_(place.index_mask) {}  // NOLINT(bugprone-signed-char-misuse)

  template <typename Access>
  HWY_INLINE auto Load(int64_t index, Access access) const {
    return access.Load(hn::Rebind<T, D>(), data_ + (index & mask_));
  }

 private:
  const T* data_;
  int64_t mask_;
};

// Stores `function` of the step's arguments, whose lanes are T and the types that follow. Vectors
// have as many lanes as fit for the widest of Result and those.
template <typename Result, typename... T, typename Function>
HWY_INLINE void ApplyStep(const Step& step, const uintptr_t* bases, int64_t count,
                          Function function) {
  using D = hn::ScalableTag<hwy::UnsignedFromSize<std::max({sizeof(Result), sizeof(T)...})>>;
  auto* const result = step.result.In<Result>(bases);
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) BERTH_INLINE_LAMBDA {
    [&](const Argument<T, D>... arguments) BERTH_INLINE_LAMBDA {
      ForEachVector(D(), count, [&](int64_t i, auto access) BERTH_INLINE_LAMBDA {
        access.Store(function(arguments.Load(i, access)...), hn::Rebind<Result, D>(), result + i);
      });
    }(Argument<T, D>(step.arguments[kIndex], bases)...);
  }(std::index_sequence_for<T...>());
}

}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
