#include "core/device/cpu/simd/random_groups.h"

#include <array>

#include "core/ir/reference/dispatch.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/device/cpu/simd/random_groups.cc"
#include "core/device/cpu/simd/targets.h"
#include "hwy/foreach_target.h"
#include "core/device/cpu/simd/simd-inl.h"
#include "hwy/contrib/math/math-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
constexpr int64_t kBatchElements = kRandomBatch * philox::kGroupSize<T>;

// Writes the kRandomBatch blocks that lie `stride` apart from the start of the stream. Each word of
// a block is kept in the low half of a 64-bit lane, whose high half may hold anything.
void DrawBlocks(philox::Stream stream, uint64_t stride, void* blocks) {
  const hn::ScalableTag<uint64_t> d;
  const hn::Repartition<uint32_t, decltype(d)> words;
  using V = hn::Vec<decltype(d)>;
  const auto multiply = [&](V x, uint32_t factor) BERTH_INLINE_LAMBDA {
    return hn::MulEven(hn::BitCast(words, x), hn::Set(words, factor));
  };
  const auto join = [&](V low, V high) BERTH_INLINE_LAMBDA {
    return hn::BitCast(
        d, hn::InterleaveEven(words, hn::BitCast(words, low), hn::BitCast(words, high)));
  };
  V offset = hn::Mul(hn::Iota(d, 0), hn::Set(d, stride));
  for (size_t i = 0; i < kRandomBatch; i += hn::Lanes(d)) {
    V w0 = hn::Add(hn::Set(d, stream.counter_low), offset);
    V w2 = hn::Sub(hn::Set(d, stream.counter_high), hn::VecFromMask(d, hn::Lt(w0, offset)));
    V w1 = hn::ShiftRight<32>(w0);
    V w3 = hn::ShiftRight<32>(w2);
#pragma GCC unroll 10
    for (uint64_t round = 0; round < philox::kRounds; ++round) {
      const V first = multiply(w0, philox::kMultiplier0);
      const V second = multiply(w2, philox::kMultiplier1);
      w0 = hn::Xor3(hn::ShiftRight<32>(second), w1,
                    hn::Set(d, stream.key + round * philox::kKeyStep0));
      w2 = hn::Xor3(hn::ShiftRight<32>(first), w3,
                    hn::Set(d, (stream.key >> 32) + round * philox::kKeyStep1));
      w1 = second;
      w3 = first;
    }
    const V front = join(w0, w1);
    const V back = join(w2, w3);
    auto* const to = static_cast<uint64_t*>(blocks) + 2 * i;
    hn::StoreU(hn::InterleaveWholeLower(d, front, back), d, to);
    hn::StoreU(hn::InterleaveWholeUpper(d, front, back), d, to + hn::Lanes(d));
    offset = hn::Add(offset, hn::Set(d, stride * hn::Lanes(d)));
  }
}

// philox::UniformOf, for float or double.
template <typename T>
void DrawUniform(philox::Stream stream, uint64_t stride, T* values) {
  const hn::ScalableTag<T> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  const auto one = hn::Set(d, 1);
  DrawBlocks(stream, stride, values);
  for (size_t i = 0; i < kBatchElements<T>; i += hn::Lanes(d)) {
    auto bits = hn::BitCast(du, hn::LoadU(d, values + i));
    if constexpr (sizeof(T) == 8) bits = hn::RotateRight<32>(bits);
    const auto mantissa = hn::BitCast(d, hn::And(bits, hn::Set(du, hwy::MantissaMask<T>())));
    hn::StoreU(hn::Sub(hn::Or(mantissa, one), one), d, values + i);
  }
}

// philox::NormalOf.
template <typename T>
void DrawNormal(philox::Stream stream, uint64_t stride, T* values) {
  const hn::ScalableTag<T> d;
  constexpr auto kTurn = static_cast<T>(philox::kTwoPi);
  constexpr auto kTurnError = static_cast<T>(philox::kTwoPi - kTurn);
  DrawUniform(stream, stride, values);
  for (size_t i = 0; i < kBatchElements<T>; i += 2 * hn::Lanes(d)) {
    hn::Vec<decltype(d)> sample, turns;
    hn::LoadInterleaved2(d, values + i, sample, turns);
    sample = hn::Max(sample, hn::Set(d, static_cast<T>(philox::kLeastRadiusSample)));
    const auto radius = hn::Sqrt(hn::Mul(hn::Set(d, -2), hn::Log(d, sample)));
    const auto angle = hn::MulAdd(turns, hn::Set(d, kTurn), hn::Mul(turns, hn::Set(d, kTurnError)));
    hn::StoreInterleaved2(hn::Mul(hn::Sin(d, angle), radius), hn::Mul(hn::Cos(d, angle), radius), d,
                          values + i);
  }
}

void Bits(philox::Stream stream, uint64_t first, void* output) {
  DrawBlocks(philox::Skip(stream, first), 1, output);
}

template <typename T>
void Uniform(philox::Stream stream, uint64_t first, void* output) {
  if constexpr (scalar::kIsHalf<T>) {
    std::array<philox::Block, kRandomBatch> blocks;
    Bits(stream, first, blocks.data());
    auto* groups = static_cast<philox::Group<T>*>(output);
    for (const philox::Block& block : blocks) *groups++ = philox::UniformOf<T>(block);
  } else {
    DrawUniform(philox::Skip(stream, first), 1, static_cast<T*>(output));
  }
}

template <typename T>
void Normal(philox::Stream stream, uint64_t first, void* output) {
  std::array<typename philox::Drawn<T>::Type, kBatchElements<T>> drawn;
  DrawNormal(philox::Skip(stream, first), 1, drawn.data());
  for (size_t i = 0; i < drawn.size(); ++i) static_cast<T*>(output)[i] = T(drawn[i]);
}

// Two blocks nearly always hold enough values for a group.
template <typename T>
void TruncatedNormal(philox::Stream stream, uint64_t first, void* output) {
  constexpr int kSize = philox::kGroupSize<T>;
  constexpr uint64_t kStride = philox::kTruncatedStride<T>;
  using Drawn = philox::Drawn<T>::Type;
  std::array<Drawn, kBatchElements<T>> drawn[2];
  for (const int block : {0, 1}) {
    DrawNormal(philox::Skip(stream, first * kStride + block), kStride, drawn[block].data());
  }
  for (int64_t group = 0; group < kRandomBatch; ++group) {
    Drawn kept[2 * kSize];
    int count = 0;
    for (const auto& block : drawn) {
      for (int i = 0; i < kSize; ++i) {
        kept[count] = block[group * kSize + i];
        count += scalar::Abs(block[group * kSize + i]) < philox::kTruncation ? 1 : 0;
      }
    }
    philox::Group<T>& result = static_cast<philox::Group<T>*>(output)[group];
    if (count < kSize) {
      result = philox::TruncatedNormal<T>(stream, first + group);
    } else {
      for (int i = 0; i < kSize; ++i) result.values[i] = T(kept[i]);
    }
  }
}

RandomGroups Find(Random::Distribution distribution, DType dtype) {
  if (distribution == Random::Distribution::kBits) return Bits;
  return DispatchFloatType(dtype, [distribution]<typename T>(T) -> RandomGroups {
    if (distribution == Random::Distribution::kUniform) return Uniform<T>;
    return distribution == Random::Distribution::kNormal ? Normal<T> : TruncatedNormal<T>;
  });
}

}  // namespace
}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(Find);

RandomGroups FindRandomGroups(Random::Distribution distribution, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(Find)(distribution, dtype);
}

}  // namespace berth::cpu
#endif
