#pragma once

#include <cstdint>

#include "core/ir/host_call.h"

// The arithmetic of speech features, on the host.

namespace berth {

struct Framing {
  int64_t window = 2;
  int64_t stride = 1;

  // [channels, frames, bins] for audio [samples, channels].
  Shape SpectrogramShape(const Shape& audio) const;
};

// The squared magnitudes of the Fourier transform of each frame of float32 audio, under a Hann
// window and padded to a power of two. REQUIRES: window >= 2 and stride >= 1.
absl::StatusOr<HostTensor> PowerSpectrogram(const HostTensor& audio, const Framing& framing,
                                            StepServices& step);

// Triangles of equal width in mels between two frequencies.
struct MelBank {
  int64_t bins = 2;
  int64_t bands = 1;
  double lowest = 0;
  double highest = 1;

  // float32 [bins, bands]. REQUIRES: bins >= 2, 0 <= lowest < highest and a positive rate.
  HostTensor Weights(double sample_rate) const;
};

// The first `count` functions of the type II cosine transform, as float32 [size, count].
HostTensor CosineBasis(int64_t size, int64_t count);

}  // namespace berth
