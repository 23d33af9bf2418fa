#pragma once

// The Philox-4x32-10 generator (Salmon et al., 2011) and the distributions that TensorFlow draws
// from it, for the host and for CUDA. NVRTC embeds this file.
//
// A distribution fills an output in groups of kGroupSize<T> elements, the last of which may be cut
// short. Each group is a pure function of the stream and of its index.

#include "core/ir/kernel_math/scalar_math.h"

namespace berth::philox {

// Has the layout of Random's input.
struct Stream {
  unsigned long long key;
  unsigned long long counter_low;
  unsigned long long counter_high;
};

template <typename T, int kSize>
struct Array {
  T values[kSize];
};

using Block = Array<unsigned, 4>;

template <typename T>
inline constexpr int kGroupSize = sizeof(T) == 8 ? 2 : 4;
template <typename T>
using Group = Array<T, kGroupSize<T>>;

inline constexpr int kRounds = 10;
inline constexpr unsigned kMultiplier0 = 0xD2511F53U;
inline constexpr unsigned kMultiplier1 = 0xCD9E8D57U;
inline constexpr unsigned kKeyStep0 = 0x9E3779B9U;
inline constexpr unsigned kKeyStep1 = 0xBB67AE85U;

// The Box-Muller transform raises smaller uniform values to this before it takes their logarithm.
inline constexpr double kLeastRadiusSample = 1e-7;
inline constexpr double kTwoPi = 6.28318530717958647692;

// A truncated normal lies strictly within this many standard deviations.
inline constexpr int kTruncation = 2;

// Group g of a truncated normal draws from block g * kTruncatedStride<T> on: 256 words an element.
template <typename T>
inline constexpr int kTruncatedStride = kGroupSize<T> * 256 / 4;

// The stream that starts `blocks` later.
BERTH_HOST_DEVICE inline Stream Skip(Stream stream, unsigned long long blocks) {
  stream.counter_low += blocks;
  if (stream.counter_low < blocks) ++stream.counter_high;
  return stream;
}

BERTH_HOST_DEVICE inline Block BlockAt(Stream stream, unsigned long long index) {
  stream = Skip(stream, index);
  auto key0 = static_cast<unsigned>(stream.key);
  auto key1 = static_cast<unsigned>(stream.key >> 32);
  Block block = {{static_cast<unsigned>(stream.counter_low),
                  static_cast<unsigned>(stream.counter_low >> 32),
                  static_cast<unsigned>(stream.counter_high),
                  static_cast<unsigned>(stream.counter_high >> 32)}};
  for (int round = 0; round < kRounds; ++round) {
    const unsigned long long first = 1ULL * kMultiplier0 * block.values[0];
    const unsigned long long second = 1ULL * kMultiplier1 * block.values[2];
    block = {{static_cast<unsigned>(second >> 32) ^ block.values[1] ^ key0,
              static_cast<unsigned>(second),
              static_cast<unsigned>(first >> 32) ^ block.values[3] ^ key1,
              static_cast<unsigned>(first)}};
    key0 += kKeyStep0;
    key1 += kKeyStep1;
  }
  return block;
}

// Values in [0, 1) whose mantissas are the low bits of the block's words.
template <typename T>
BERTH_HOST_DEVICE inline Group<T> UniformOf(const Block& block) {
  Group<T> group;
  for (int i = 0; i < kGroupSize<T>; ++i) {
    if constexpr (scalar::kSame<T, double>) {
      const unsigned long long high = 0x3ff00000U | (block.values[2 * i] & 0xfffffU);
      group.values[i] = BitCast<double>(high << 32 | block.values[2 * i + 1]) - 1;
    } else {
      constexpr int kBits = scalar::kSame<T, float> ? 23 : scalar::kSame<T, Float16> ? 10 : 7;
      const unsigned mantissa = (block.values[i] << (23 - kBits)) & 0x7fffffU;
      group.values[i] = T(BitCast<float>(0x3f800000U | mantissa) - 1);
    }
  }
  return group;
}

// Standard normal values by the Box-Muller transform. T is float or double.
template <typename T>
BERTH_HOST_DEVICE inline Group<T> NormalOf(const Block& block) {
  Group<T> group = UniformOf<T>(block);
  for (int i = 0; i < kGroupSize<T>; i += 2) {
    const T sample = scalar::Max(group.values[i], static_cast<T>(kLeastRadiusSample));
    const T radius = sqrt(-2 * log(sample));
    const auto angle = static_cast<T>(kTwoPi * group.values[i + 1]);
    group.values[i] = sin(angle) * radius;
    group.values[i + 1] = cos(angle) * radius;
  }
  return group;
}

// The type in which normal values of T are drawn.
template <typename T>
struct Drawn {
  using Type = float;
};
template <>
struct Drawn<double> {
  using Type = double;
};

template <typename T>
BERTH_HOST_DEVICE inline Group<T> Uniform(Stream stream, unsigned long long group) {
  return UniformOf<T>(BlockAt(stream, group));
}

template <typename T>
BERTH_HOST_DEVICE inline Group<T> Normal(Stream stream, unsigned long long group) {
  const auto drawn = NormalOf<typename Drawn<T>::Type>(BlockAt(stream, group));
  Group<T> result;
  for (int i = 0; i < kGroupSize<T>; ++i) result.values[i] = T(drawn.values[i]);
  return result;
}

template <typename T>
BERTH_HOST_DEVICE inline Group<T> TruncatedNormal(Stream stream, unsigned long long group) {
  Group<T> result;
  int count = 0;
  for (unsigned long long index = group * kTruncatedStride<T>; count < kGroupSize<T>; ++index) {
    const auto drawn = NormalOf<typename Drawn<T>::Type>(BlockAt(stream, index));
    for (int i = 0; i < kGroupSize<T> && count < kGroupSize<T>; ++i) {
      if (fabs(drawn.values[i]) < kTruncation) result.values[count++] = T(drawn.values[i]);
    }
  }
  return result;
}

// T is an unsigned integer of 32 or 64 bits.
template <typename T>
BERTH_HOST_DEVICE inline Group<T> Bits(Stream stream, unsigned long long group) {
  return BitCast<Group<T>>(BlockAt(stream, group));
}

}  // namespace berth::philox
