#pragma once

// Between an image and the patches [cells of y, groups, taps, channels of a group] that turn its
// convolution into a matrix product. A thread for each packet of a group's channels.
//
// Needs: T, Index.

#include "core/device/cuda/kernels/packet.cuh"
#include "core/device/cuda/kernels/window.cuh"

namespace berth::cuda {

// Takes this thread's channels within a group off the end of `thread`.
struct GroupShare {
  Index depth;
  Index channel;
  int count;

  GroupShare(Index& thread, const PatchParameters& parameters)
      : depth(static_cast<Index>(parameters.depth)),
        channel(PopDigit(thread, CeilDiv<Index>(depth, kPacketWidth)) * kPacketWidth),
        count(PacketCount<kPacketWidth>(channel, depth)) {}

  // In the image or in the patches, both of which are made of rows of one group's channels.
  Index Offset(Index row) const { return row * depth + channel; }
};

BERTH_KERNEL Unfold(const T* x, T* patches, const PatchParameters parameters) {
  if (ThreadInGrid() >= parameters.threads) return;
  const WindowAxis* axes = parameters.window.axes;
  auto rest = static_cast<Index>(ThreadInGrid());
  const GroupShare share(rest, parameters);
  const Index patch_row = rest;
  Index coordinates[3];
#pragma unroll
  for (int i = 2; i >= 0; --i) coordinates[i] = PopDigit(rest, axes[i].size);
  const Index group = PopDigit(rest, parameters.groups);

  Index cell = rest + static_cast<Index>(parameters.first_output_cell);
  bool real = true;
#pragma unroll
  for (int i = 2; i >= 0; --i) {
    const Index shift = PushDigit(coordinates[i], axes[i].dilation, -axes[i].padding);
    coordinates[i] = PushDigit(PopDigit(cell, axes[i].output), axes[i].stride, shift);
    real = real && coordinates[i] >= 0 && coordinates[i] < axes[i].input;
  }
  Packet<T, kPacketWidth> packet{};
  if (real) {
#pragma unroll
    for (int i = 0; i < 3; ++i) cell = PushDigit(cell, axes[i].input, coordinates[i]);
    const Index row = PushDigit(cell, parameters.groups, group);
    packet = Load<kPacketWidth>(x + share.Offset(row), 1, share.count);
  }
  Store<kPacketWidth>(patches + share.Offset(patch_row), 1, share.count, packet);
}

// Adds each element of the patches to the element of `dx` that Unfold would take it from.
BERTH_KERNEL Fold(const T* patches, T* dx, const PatchParameters parameters) {
  if (ThreadInGrid() >= parameters.threads) return;
  const WindowAxis* axes = parameters.window.axes;
  auto cell = static_cast<Index>(ThreadInGrid());
  const GroupShare share(cell, parameters);
  const Index group = PopDigit(cell, parameters.groups);
  cell += static_cast<Index>(parameters.first_input_cell);

  T* first = dx + share.Offset(PushDigit(cell, parameters.groups, group));
  auto sum = Load<kPacketWidth>(first, 1, share.count);
  ForEachCover(cell, parameters.window, [&](Index output_cell, Index tap) {
    const Index patch = output_cell - static_cast<Index>(parameters.first_output_cell);
    if (patch < 0 || patch >= parameters.patches) return;
    const Index row = PushDigit(PushDigit(patch, parameters.groups, group),
                                axes[0].size * axes[1].size * axes[2].size, tap);
    const auto next = Load<kPacketWidth>(patches + share.Offset(row), 1, share.count);
    for (int i = 0; i < kPacketWidth; ++i) sum.values[i] += next.values[i];
  });
  Store<kPacketWidth>(first, 1, share.count, sum);
}

}  // namespace berth::cuda
