#include "core/ops/host/families.h"
#include "core/ops/host/host_op.h"
#include "core/ops/host/image_files.h"

namespace berth {
namespace {

// Stretches samples over the range of a wider type, which for floats is [0, 1].
HostTensor Rescaled(const HostTensor& pixels, DType dtype) {
  if (pixels.dtype() == dtype) return pixels;
  const float most = pixels.dtype() == DType::kUint8 ? UINT8_MAX : UINT16_MAX;
  const float scale = (dtype == DType::kFloat32 ? 1.0F : UINT16_MAX) / most;
  HostTensor result(dtype, pixels.shape());
  for (int64_t i = 0, count = pixels.elements(); i < count; ++i) {
    result.SetDouble(i, static_cast<float>(pixels.DoubleAt(i)) * scale);
  }
  return result;
}

// As in TensorFlow, each of the ops reads both formats.
absl::Status Decode(OpContext& op) {
  const DType dtype = op.TypeAttribute("dtype", DType::kUint8);
  BERTH_REQUIRE(dtype == DType::kUint8 || dtype == DType::kUint16 || dtype == DType::kFloat32,
                "pixels can be uint8, uint16 or float32, but not ", dtype);
  const int64_t channels = op.Int("channels", 0);
  BERTH_REQUIRE(channels >= 0 && channels <= 4, "channels must be 0 to 4, but is ", channels);
  const ImageDecoding decoding = {
      .channels = static_cast<int>(channels),
      .deep = dtype != DType::kUint8,
      .shrink = static_cast<int>(op.Int("ratio", 1)),
      .fast_transform = op.String("dct_method", "") != "INTEGER_ACCURATE",
      .smooth_upsampling = op.Bool("fancy_upscaling", true),
      .accepts_truncation = op.Bool("try_recover_truncated", false)};
  return ReturnComputed(op, {ScalarInput(op, 0, DType::kString)}, {Type::OpenTensor(dtype)},
                        [decoding, dtype](TensorSpan in) -> absl::StatusOr<HostTensors> {
                          BERTH_ASSIGN_OR_RETURN(const HostTensor pixels,
                                                 DecodeImage(TextOf(in[0]), decoding));
                          return HostTensors{Rescaled(pixels, dtype)};
                        });
}

}  // namespace

void AddImageFileOps(OpTable& ops) {
  for (const char* name : {"DecodeImage", "DecodeJpeg", "DecodePng"}) ops.Add(name, 1, Decode);
}

}  // namespace berth
