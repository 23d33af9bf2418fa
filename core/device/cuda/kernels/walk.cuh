#pragma once

// Finds a packet in strided operands. Sizes, strides and even the rank are arguments, so one kernel
// serves every shape. primitives/walk.h lays these structures out on the host.
//
// Needs: Index (int or Int64), kWidth, kAxes, kCursors, kScalars.

#include "core/device/cuda/kernels/packet.cuh"

namespace berth::cuda {

// A cursor is a linear function of the coordinates. The operands' offsets follow these two.
inline constexpr int kColumnCursor = 0;    // The coordinate along which packets lie.
inline constexpr int kPositionCursor = 1;  // The row-major position.

struct Cursors {
  Index at[kCursors];
};

struct Axis {
  Index size;
  Index multiplier;  // With `shift`, divides a 31-bit number by `size`.
  Index shift;
  Cursors strides;
};

struct Walk {
  Index packets;
  Index columns;
  Index rank;
  Cursors steps;     // From one element of a packet to the next.
  Axis axes[kAxes];  // Fastest first.
};

// Constants, each in the low bytes of a word.
struct Scalars {
  Uint64 bits[kScalars];
};

template <typename T>
inline T FromBits(Uint64 bits) {
  T value;
  memcpy(&value, &bits, sizeof(T));
  return value;
}

inline Index Divide(Index number, const Axis& axis) {
  if constexpr (sizeof(Index) == 4) {
    return (__umulhi(number, axis.multiplier) + number) >> axis.shift;
  } else {
    return number < axis.size ? 0 : number / axis.size;
  }
}

// The cursors at the first element of a packet, counted from `cursors`.
inline Cursors Locate(const Walk& walk, Index packet, Cursors cursors) {
#pragma unroll 1
  for (int i = 0; i < walk.rank; ++i) {
    const Axis& axis = walk.axes[i];
    const Index rest = Divide(packet, axis);
    const Index coordinate = packet - rest * axis.size;
    packet = rest;
#pragma unroll
    for (int c = 0; c < kCursors; ++c) cursors.at[c] += coordinate * axis.strides.at[c];
  }
  return cursors;
}

// One packet of every operand.
struct Place {
  const Walk& walk;
  Cursors cursors;
  int count;

  Place(const Walk& walk, Index packet, const Cursors& origin)
      : walk(walk),
        cursors(Locate(walk, packet, origin)),
        count(PacketCount<kWidth>(cursors.at[kColumnCursor], walk.columns)) {}

  template <typename T>
  Packet<T, kWidth> Read(const T* operand, int cursor) const {
    return Load<kWidth>(operand + cursors.at[cursor], walk.steps.at[cursor], count);
  }

  template <typename T>
  void Write(T* operand, int cursor, const Packet<T, kWidth>& packet) const {
    Store<kWidth>(operand + cursors.at[cursor], walk.steps.at[cursor], count, packet);
  }

  Int64 Value(int cursor, int element) const {
    return cursors.at[cursor] + static_cast<Int64>(element) * walk.steps.at[cursor];
  }
};

// The body of a Map: calls `evaluate` with this thread's Place.
template <typename Evaluate>
inline void MapPacket(const int* fault, const Walk& walk, Evaluate evaluate) {
  const Int64 packet = ThreadInGrid();
  if (packet >= walk.packets || FaultIsPending(fault)) return;
  const Place place(walk, static_cast<Index>(packet), Cursors{});
  if (place.count > 0) evaluate(place);  // A tile may reach beyond the last column.
}

}  // namespace berth::cuda
