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

// The compiler would split a plain store, to share its first element with the scalar path.
template <typename Word, typename Vector>
inline void StoreWords(void* address, const Vector& packet) {
  constexpr int kWords = sizeof(Vector) / sizeof(Word);
  Word words[kWords];
  memcpy(words, &packet, sizeof(Vector));
  auto* first = static_cast<Word*>(__builtin_assume_aligned(address, sizeof(Word)));
#pragma unroll
  for (int i = 0; i < kWords; ++i) __stwb(first + i, words[i]);
}

template <int kWidth, typename T, typename Index>
inline void Store(T* first, Index stride, int count, const Packet<T, kWidth>& packet) {
  if constexpr (kWidth > 1) {
    if (IsVector<kWidth>(first, stride, count)) {
      if constexpr (sizeof(packet) >= 16) {
        StoreWords<uint4>(first, packet);
      } else if constexpr (sizeof(packet) == 8) {
        StoreWords<uint2>(first, packet);
      } else {
        StoreWords<unsigned>(first, packet);
      }
      return;
    }
  }
#pragma unroll
  for (int i = 0; i < kWidth; ++i) {
    if (i < count) first[i * stride] = packet.values[i];
  }
}

}  // namespace berth::cuda
