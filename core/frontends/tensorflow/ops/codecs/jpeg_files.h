#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/tensor/host_tensor.h"

namespace berth {

struct JpegEncoding {
  int64_t quality = 95;
  bool progressive = false;
  bool optimized = false;
  bool halves_chroma = true;

  // What the file says about itself.
  bool density_is_metric = false;
  int64_t x_density = 300;
  int64_t y_density = 300;
  std::string xmp = {};
};

// A JPEG file of uint8 pixels [height, width, 1 or 3].
absl::StatusOr<std::string> EncodeJpeg(const HostTensor& pixels, const JpegEncoding& encoding);

// The height, width and channels that the file's header states.
absl::StatusOr<Shape> JpegShape(std::string_view file);

}  // namespace berth
