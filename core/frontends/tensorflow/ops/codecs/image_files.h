#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/tensor/host_tensor.h"

namespace berth {

// The most samples (pixels times channels) that a decoded image may have.
inline constexpr int64_t kMaxImageSamples = int64_t{1} << 29;

struct ImageDecoding {
  int channels = 0;   // 0 for as many as the file has.
  bool deep = false;  // A PNG gives uint16. A JPEG always gives uint8.

  // For JPEG.
  int shrink = 1;  // 1, 2, 4 or 8.
  bool fast_transform = true;
  bool smooth_upsampling = true;
  bool accepts_truncation = false;
};

// The pixels [height, width, channels] of a PNG or a JPEG file.
absl::StatusOr<HostTensor> DecodeImage(std::string_view file, const ImageDecoding& decoding);

}  // namespace berth
