#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "core/tensor/host_tensor.h"

namespace berth {

// The uint8 pixels [height, width, channels] of an uncompressed BMP file of 8, 24 or 32 bits.
// `channels` is 0 for as many as the file has.
absl::StatusOr<HostTensor> DecodeBmp(std::string_view file, int channels);

// The uint8 pixels [frames, height, width, 3] of a GIF file. Each frame is drawn over the last.
absl::StatusOr<HostTensor> DecodeGif(std::string_view file);

}  // namespace berth
