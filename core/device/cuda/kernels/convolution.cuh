#pragma once

// Convolution by its definition, for what no cuDNN engine takes. A thread for each element of the
// result, with channels fastest.
//
// Needs: T, Index.

#include "core/device/cuda/kernels/window.cuh"

namespace berth::cuda {

struct ChannelGroups {
  Index inputs;
  Index outputs;
  Index group_inputs;
  Index group_outputs;

  explicit ChannelGroups(const WindowParameters& parameters)
      : inputs(static_cast<Index>(parameters.input_channels)),
        outputs(static_cast<Index>(parameters.output_channels)),
        group_inputs(inputs / static_cast<Index>(parameters.groups)),
        group_outputs(outputs / static_cast<Index>(parameters.groups)) {}

  // The first input channel of an output channel's group.
  Index FirstInput(Index output) const { return output / group_outputs * group_inputs; }
};

BERTH_KERNEL Convolve(const T* x, const T* w, T* y, const WindowParameters parameters) {
  const ChannelGroups channels(parameters);
  if (ThreadInGrid() >= OutputCells(parameters) * channels.outputs) return;
  auto output_cell = static_cast<Index>(ThreadInGrid());
  const Index output = PopDigit(output_cell, channels.outputs);
  const Index first_input = channels.FirstInput(output);
  T sum = 0;
  ForEachTap(WindowAt(output_cell, parameters), parameters, [&](Index cell, Index tap) {
    const T* inputs = x + (cell * channels.inputs + first_input);
    const T* weights = w + (tap * channels.group_inputs * channels.outputs + output);
    for (Index i = 0; i < channels.group_inputs; ++i) {
      sum += inputs[i] * weights[i * channels.outputs];
    }
  });
  y[ThreadInGrid()] = sum;
}

BERTH_KERNEL InputGradient(const T* dy, const T* w, T* dx, const WindowParameters parameters) {
  const ChannelGroups channels(parameters);
  if (ThreadInGrid() >= InputCells(parameters) * channels.inputs) return;
  auto input_cell = static_cast<Index>(ThreadInGrid());
  Index group = PopDigit(input_cell, channels.inputs);
  const Index input = PopDigit(group, channels.group_inputs);
  const Index first_output = group * channels.group_outputs;
  T sum = 0;
  ForEachCover(input_cell, parameters, [&](Index cell, Index tap) {
    const T* gradients = dy + (cell * channels.outputs + first_output);
    const T* weights =
        w + ((tap * channels.group_inputs + input) * channels.outputs + first_output);
    for (Index i = 0; i < channels.group_outputs; ++i) sum += gradients[i] * weights[i];
  });
  dx[ThreadInGrid()] = sum;
}

// `partials` is [splits, w's shape...]. Split s sums over every splits-th cell of y from s on.
BERTH_KERNEL FilterGradient(const T* x, const T* dy, T* partials,
                            const WindowParameters parameters) {
  const ChannelGroups channels(parameters);
  const WindowAxis* axes = parameters.axes;
  Int64 split = ThreadInGrid();
  const auto output = static_cast<Index>(PopDigit(split, channels.outputs));
  const auto input =
      static_cast<Index>(PopDigit(split, channels.group_inputs)) + channels.FirstInput(output);
  Index shifts[3];
#pragma unroll
  for (int i = 2; i >= 0; --i) {
    shifts[i] =
        static_cast<Index>(PopDigit(split, axes[i].size) * axes[i].dilation - axes[i].padding);
  }
  if (split >= parameters.splits) return;

  T sum = 0;
  for (Int64 next = split; next < OutputCells(parameters); next += parameters.splits) {
    const auto output_cell = static_cast<Index>(next);
    Index cell = output_cell;
    Index coordinates[3];
    bool real = true;
#pragma unroll
    for (int i = 2; i >= 0; --i) {
      coordinates[i] = PushDigit(PopDigit(cell, axes[i].output), axes[i].stride, shifts[i]);
      real = real && coordinates[i] >= 0 && coordinates[i] < axes[i].input;
    }
    if (!real) continue;
#pragma unroll
    for (int i = 0; i < 3; ++i) cell = PushDigit(cell, axes[i].input, coordinates[i]);
    sum += x[cell * channels.inputs + input] * dy[output_cell * channels.outputs + output];
  }
  partials[ThreadInGrid()] = sum;
}

}  // namespace berth::cuda
