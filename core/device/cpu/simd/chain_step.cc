// A run of float32 arithmetic as one step. The running value of a few vectors stays in registers,
// so a link costs one instruction for each, and one jump for all.

#include "core/device/cpu/simd/step.h"
#include "hwy/cache_control.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/device/cpu/simd/chain_step.cc"
#include "core/device/cpu/simd/targets.h"
#include "hwy/foreach_target.h"
#include "core/device/cpu/simd/simd-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

using Floats = hn::ScalableTag<float>;
using V = hn::Vec<Floats>;
using enum Link::Op;

constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(Floats()));

constexpr int64_t kPrefetchedAhead = 512;  // Elements.

template <Link::Op kOp>
HWY_INLINE V Apply(V x, V y) {
  const Floats d;
  if constexpr (kOp == kLoad) return y;
  if constexpr (kOp == kAdd) return hn::Add(x, y);
  if constexpr (kOp == kSub) return hn::Sub(x, y);
  if constexpr (kOp == kSubFrom) return hn::Sub(y, x);
  if constexpr (kOp == kMul) return hn::Mul(x, y);
  if constexpr (kOp == kDiv) return hn::Div(x, y);
  if constexpr (kOp == kDivInto) return hn::Div(y, x);
  if constexpr (kOp == kMin) return Least(x, y);
  if constexpr (kOp == kMax) return Greatest(x, y);
  if constexpr (kOp == kLess) return hn::VecFromMask(d, hn::Lt(x, y));
  if constexpr (kOp == kGreater) return hn::VecFromMask(d, hn::Lt(y, x));
  if constexpr (kOp == kLessEqual) return hn::VecFromMask(d, hn::Le(x, y));
  if constexpr (kOp == kGreaterEqual) return hn::VecFromMask(d, hn::Le(y, x));
  if constexpr (kOp == kEqual) return hn::VecFromMask(d, hn::Eq(x, y));
  if constexpr (kOp == kAnd) return hn::And(x, y);
}

template <Link::Op kOp>
HWY_INLINE V Apply(V x) {
  if constexpr (kOp == kSquare) return hn::Mul(x, x);
  if constexpr (kOp == kNeg) return hn::Neg(x);
  if constexpr (kOp == kAbs) return hn::Abs(x);
  if constexpr (kOp == kSqrt) return hn::Sqrt(x);
  if constexpr (kOp == kOneIfSet) return hn::And(x, hn::Set(Floats(), 1));
}

// The running value of kVectors vectors, from element `first` on.
template <int kVectors, typename Access>
struct Running {
  HWY_INLINE float* FirstIn(Place place) const {
    float* address = place.In<float>(bases) + first;
    asm("" : "+r"(address));  // Or GCC keeps an offset for each vector, on the stack.
    return address;
  }

  template <Link::Op kOp>
  HWY_INLINE void Unary() {
    BERTH_UNROLLED for (V& x : value) x = Apply<kOp>(x);
  }

  template <Link::Op kOp>
  HWY_INLINE void Binary(Place operand) {
    if (operand.index_mask == 0) {
      const V y = hn::Load(Floats(), operand.In<const float>(bases));
      BERTH_UNROLLED for (V& x : value) x = Apply<kOp>(x, y);
      return;
    }
    const float* const from = FirstIn(operand);
    BERTH_UNROLLED for (int i = 0; i < kVectors; ++i) {
      value[i] = Apply<kOp>(value[i], access.Load(Floats(), from + i * kLanes));
    }
  }

  HWY_INLINE void Select(Place if_set, Place otherwise) {
    BERTH_UNROLLED for (int i = 0; i < kVectors; ++i) {
      value[i] = hn::IfThenElse(hn::MaskFromVec(value[i]), Load(if_set, i), Load(otherwise, i));
    }
  }

  HWY_INLINE V Load(Place place, int i) const {
    const int64_t at = place.index_mask == 0 ? 0 : first + i * kLanes;
    return access.Load(Floats(), place.In<const float>(bases) + at);
  }

  HWY_INLINE void Store(Place place) const {
    float* const to = FirstIn(place);
    BERTH_UNROLLED for (int i = 0; i < kVectors; ++i) {
      access.Store(value[i], Floats(), to + i * kLanes);
    }
  }

  HWY_INLINE void Prefetch(Place place) const {
    const float* const ahead = FirstIn(place) + kPrefetchedAhead;
    BERTH_UNROLLED for (int i = 0; i < kVectors * kLanes; i += 16) hwy::Prefetch(ahead + i);
  }

  const uintptr_t* bases;
  int64_t first;
  Access access;
  V value[kVectors] = {};
};

template <int kVectors, typename Access>
HWY_INLINE void RunLinks(const Link* link, const Link* end, const uintptr_t* bases, int64_t first,
                         Access access) {
  Running<kVectors, Access> running{bases, first, access};
  for (; link != end; ++link) {
    // clang-format off
    switch (link->op) {
      case kLoad: running.template Binary<kLoad>(link->operand); break;
      case kStore: running.Store(link->operand); break;
      case kPrefetch: running.Prefetch(link->operand); break;
      case kAdd: running.template Binary<kAdd>(link->operand); break;
      case kSub: running.template Binary<kSub>(link->operand); break;
      case kSubFrom: running.template Binary<kSubFrom>(link->operand); break;
      case kMul: running.template Binary<kMul>(link->operand); break;
      case kDiv: running.template Binary<kDiv>(link->operand); break;
      case kDivInto: running.template Binary<kDivInto>(link->operand); break;
      case kMin: running.template Binary<kMin>(link->operand); break;
      case kMax: running.template Binary<kMax>(link->operand); break;
      case kLess: running.template Binary<kLess>(link->operand); break;
      case kGreater: running.template Binary<kGreater>(link->operand); break;
      case kLessEqual: running.template Binary<kLessEqual>(link->operand); break;
      case kGreaterEqual: running.template Binary<kGreaterEqual>(link->operand); break;
      case kEqual: running.template Binary<kEqual>(link->operand); break;
      case kAnd: running.template Binary<kAnd>(link->operand); break;
      case kSquare: running.template Unary<kSquare>(); break;
      case kNeg: running.template Unary<kNeg>(); break;
      case kAbs: running.template Unary<kAbs>(); break;
      case kSqrt: running.template Unary<kSqrt>(); break;
      case kOneIfSet: running.template Unary<kOneIfSet>(); break;
      case kSelect: running.Select(link->operand, link->otherwise); break;
      default: __builtin_unreachable();
    }
    // clang-format on
  }
}

void RunChain(const Step& step, const uintptr_t* bases, int64_t count) {
  const Link* const links = step.links.data();
  const Link* const end = links + step.links.size();
  int64_t i = 0;
  for (; i + 12 * kLanes <= count; i += 12 * kLanes) RunLinks<12>(links, end, bases, i, Whole{});
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) RunLinks<4>(links, end, bases, i, Whole{});
  ForEachVector(Floats(), count - i, [&](int64_t at, auto access) BERTH_INLINE_LAMBDA {
    RunLinks<1>(links, end, bases, i + at, access);
  });
}

Step::Function FindChain() { return RunChain; }

}  // namespace
}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(FindChain);

Step::Function FindChainStep() { return HWY_DYNAMIC_DISPATCH(FindChain)(); }

}  // namespace berth::cpu
#endif
