#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/tensor/host_tensor.h"

namespace berth {

// A PNG file of uint8 or uint16 pixels [height, width, channels]. The channels are gray, gray and
// alpha, RGB or RGBA. `compression` is zlib's level, or -1.
absl::StatusOr<std::string> EncodePng(const HostTensor& pixels, int compression = -1);

// A 16-bit WAV file of interleaved samples in [-1, 1].
absl::StatusOr<std::string> EncodeWav(absl::Span<const float> samples, int64_t channels,
                                      double sample_rate);

}  // namespace berth
