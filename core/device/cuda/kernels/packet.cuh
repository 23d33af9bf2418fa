#pragma once

// A few elements that one thread moves together: with one instruction where they are neighbors at
// an aligned address, and one by one otherwise. The arithmetic between is the same either way, so
// no result depends on an address.

#include "core/device/cuda/kernels/thread.cuh"

namespace berth::cuda {

template <typename T, int kWidth>
struct alignas(sizeof(T) * kWidth < 16 ? sizeof(T) * kWidth : 16) Packet {
  T values[kWidth];
};

// How many elements the packet at `column` has.
template <int kWidth, typename Index>
inline int PacketCount(Index column, Index columns) {
  return columns - column < kWidth ? static_cast<int>(columns - column) : kWidth;
}

template <int kWidth, typename T, typename Index>
inline bool IsVector(const T* first, Index stride, int count) {
  return kWidth > 1 && stride == 1 && count == kWidth &&
         reinterpret_cast<Uint64>(first) % alignof(Packet<T, kWidth>) == 0;
}

// Elements from `count` on repeat the first.
template <int kWidth, typename T, typename Index>
inline Packet<T, kWidth> Load(const T* first, Index stride, int count) {
  using Vector = Packet<T, kWidth>;
  if (IsVector<kWidth>(first, stride, count)) {
    return *static_cast<const Vector*>(__builtin_assume_aligned(first, alignof(Vector)));
  }
  Vector packet;
#pragma unroll
  for (int i = 0; i < kWidth; ++i) packet.values[i] = first[i < count ? i * stride : 0];
  return packet;
}

template <int kWidth, typename T, typename Index>
inline void Store(T* first, Index stride, int count, const Packet<T, kWidth>& packet) {
  using Vector = Packet<T, kWidth>;
  if (IsVector<kWidth>(first, stride, count)) {
    *static_cast<Vector*>(__builtin_assume_aligned(first, alignof(Vector))) = packet;
    return;
  }
#pragma unroll
  for (int i = 0; i < kWidth; ++i) {
    if (i < count) first[i * stride] = packet.values[i];
  }
}

}  // namespace berth::cuda
