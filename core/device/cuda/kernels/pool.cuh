#pragma once

// A thread for each packet of channels of the result. Gradients gather, so they need no atomics.
//
// Needs: T, Index.

#include "core/device/cuda/kernels/packet.cuh"
#include "core/device/cuda/kernels/window.cuh"

// Left to itself, the compiler spills a few registers to fit a fifth block on some cards.
#undef BERTH_KERNEL
#define BERTH_KERNEL extern "C" __global__ void __launch_bounds__(kMaxBlockThreads, 16 / sizeof(T))

namespace berth::cuda {

inline Int64 InputCells(const WindowParameters& parameters) {
  const WindowAxis* axes = parameters.axes;
  return parameters.batch * axes[0].input * axes[1].input * axes[2].input;
}

inline Int64 OutputCells(const WindowParameters& parameters) {
  const WindowAxis* axes = parameters.axes;
  return parameters.batch * axes[0].output * axes[1].output * axes[2].output;
}

template <typename Element>
using Channels = Packet<Element, kPacketWidth>;

// This thread's channels, and the cell at which it writes them.
struct Share {
  Index channels;
  Index cell = 0;
  Index channel = 0;
  int count = 0;  // 0 for a thread beyond the last cell.

  Share(Int64 cells, const WindowParameters& parameters)
      : channels(static_cast<Index>(parameters.channels)) {
    const Index packets = CeilDiv<Index>(channels, kPacketWidth);
    if (ThreadInGrid() >= cells * packets) return;
    cell = static_cast<Index>(ThreadInGrid());
    channel = PopDigit(cell, packets) * kPacketWidth;
    count = PacketCount<kPacketWidth>(channel, channels);
  }

  template <typename Element>
  Channels<Element> Read(const Element* tensor, Index at) const {
    return Load<kPacketWidth>(tensor + (at * channels + channel), 1, count);
  }

  template <typename Element>
  void Write(Element* tensor, const Channels<Element>& packet) const {
    Store<kPacketWidth>(tensor + (cell * channels + channel), 1, count, packet);
  }
};

BERTH_KERNEL MaxPool(const T* x, T* y, const WindowParameters parameters) {
  const Share share(OutputCells(parameters), parameters);
  if (share.count == 0) return;
  Channels<T> best;
  for (T& value : best.values) value = scalar::Lowest<T>();
  ForEachTap(WindowAt(share.cell, parameters), parameters, [&](Index cell, Index /*tap*/) {
    const Channels<T> next = share.Read(x, cell);
    for (int i = 0; i < kPacketWidth; ++i) {
      best.values[i] = scalar::Max(best.values[i], next.values[i]);
    }
  });
  share.Write(y, best);
}

BERTH_KERNEL AveragePool(const T* x, T* y, const WindowParameters parameters) {
  const Share share(OutputCells(parameters), parameters);
  if (share.count == 0) return;
  const WindowAt window(share.cell, parameters);
  Channels<T> sum{};
  ForEachTap(window, parameters, [&](Index cell, Index /*tap*/) {
    const Channels<T> next = share.Read(x, cell);
    for (int i = 0; i < kPacketWidth; ++i) sum.values[i] += next.values[i];
  });
  for (T& value : sum.values) value /= static_cast<T>(window.RealCells());
  share.Write(y, sum);
}

// `winners` has y's shape, and takes the tap of the first greatest cell of each window.
BERTH_KERNEL FindWinners(const T* x, Index* winners, const WindowParameters parameters) {
  const Share share(OutputCells(parameters), parameters);
  if (share.count == 0) return;
  Channels<T> best{};
  Channels<Index> winner{};
  bool first = true;
  ForEachTap(WindowAt(share.cell, parameters), parameters, [&](Index cell, Index tap) {
    const Channels<T> next = share.Read(x, cell);
    for (int i = 0; i < kPacketWidth; ++i) {
      if (first || scalar::ArgMaxCombiner::Beats(next.values[i], best.values[i])) {
        best.values[i] = next.values[i];
        winner.values[i] = tap;
      }
    }
    first = false;
  });
  share.Write(winners, winner);
}

BERTH_KERNEL MaxPoolGradient(const Index* winners, const T* dy, T* dx,
                             const WindowParameters parameters) {
  const Share share(InputCells(parameters), parameters);
  if (share.count == 0) return;
  Channels<T> sum{};
  ForEachCover(share.cell, parameters, [&](Index cell, Index tap) {
    const Channels<Index> winner = share.Read(winners, cell);
    const Channels<T> next = share.Read(dy, cell);
    for (int i = 0; i < kPacketWidth; ++i) {
      if (winner.values[i] == tap) sum.values[i] += next.values[i];
    }
  });
  share.Write(dx, sum);
}

BERTH_KERNEL AveragePoolGradient(const T* dy, T* dx, const WindowParameters parameters) {
  const Share share(InputCells(parameters), parameters);
  if (share.count == 0) return;
  Channels<T> sum{};
  ForEachCover(share.cell, parameters, [&](Index cell, Index /*tap*/) {
    const Channels<T> next = share.Read(dy, cell);
    const auto cells = static_cast<T>(WindowAt(cell, parameters).RealCells());
    for (int i = 0; i < kPacketWidth; ++i) sum.values[i] += next.values[i] / cells;
  });
  share.Write(dx, sum);
}

}  // namespace berth::cuda
