#include "core/frontends/tensorflow/ops/codecs/image_file_ops.h"

#include "core/frontends/tensorflow/ops/codecs/bitmap_files.h"
#include "core/frontends/tensorflow/ops/codecs/image_files.h"
#include "core/frontends/tensorflow/ops/codecs/jpeg_files.h"
#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/resources/host/batching.h"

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

absl::StatusOr<ImageDecoding> DecodingOf(OpContext& op, DType dtype) {
  BERTH_REQUIRE(dtype == DType::kUint8 || dtype == DType::kUint16 || dtype == DType::kFloat32,
                "pixels can be uint8, uint16 or float32, but not ", dtype);
  const int64_t channels = op.Int("channels", 0);
  BERTH_REQUIRE(channels >= 0 && channels <= 4, "channels must be 0 to 4, but is ", channels);
  return ImageDecoding{.channels = static_cast<int>(channels),
                       .deep = dtype != DType::kUint8,
                       .shrink = static_cast<int>(op.Int("ratio", 1)),
                       .fast_transform = op.String("dct_method", "") != "INTEGER_ACCURATE",
                       .smooth_upsampling = op.Bool("fancy_upscaling", true),
                       .accepts_truncation = op.Bool("try_recover_truncated", false)};
}

// What an op does about the axis of frames that only a GIF has.
enum class Frames : uint8_t { kAlways, kIfGif, kFirst, kOnlyOne };

absl::StatusOr<HostTensor> DecodeFile(std::string_view file, const ImageDecoding& decoding,
                                      Frames frames) {
  if (file.starts_with("GIF8")) {
    BERTH_REQUIRE(decoding.channels == 0 || decoding.channels == 3,
                  "channels must be 0 or 3 for GIF, got ", decoding.channels);
    BERTH_ASSIGN_OR_RETURN(const HostTensor all, DecodeGif(file));
    BERTH_REQUIRE(frames != Frames::kOnlyOne || all.shape()[0] == 1, "Got ", all.shape()[0],
                  " frames, but animated gifs can only be decoded by decode_gif or decode_image");
    return frames == Frames::kAlways || frames == Frames::kIfGif ? all : CopyOfRow(all, 0);
  }
  BERTH_ASSIGN_OR_RETURN(const HostTensor pixels, file.starts_with("BM")
                                                      ? DecodeBmp(file, decoding.channels)
                                                      : DecodeImage(file, decoding));
  return frames == Frames::kAlways ? pixels.Reshaped(BatchShape(1, pixels.shape())) : pixels;
}

// Each of the ops reads every format.
absl::Status Decode(OpContext& op, Frames frames) {
  const DType dtype = op.TypeAttribute("dtype", DType::kUint8);
  BERTH_ASSIGN_OR_RETURN(const ImageDecoding decoding, DecodingOf(op, dtype));
  return ReturnComputed(op, {ScalarInput(op, 0, DType::kString)}, {Type::OpenTensor(dtype)},
                        [=](TensorSpan in) -> absl::StatusOr<HostTensors> {
                          BERTH_ASSIGN_OR_RETURN(const HostTensor pixels,
                                                 DecodeFile(TextOf(in[0]), decoding, frames));
                          return HostTensors{Rescaled(pixels, dtype)};
                        });
}

// `window` is the top, the left, the height and the width.
absl::StatusOr<HostTensor> Cropped(const HostTensor& pixels, const Dims& window) {
  const Shape& shape = pixels.shape();
  for (int axis = 0; axis < 2; ++axis) {
    BERTH_REQUIRE(
        window[axis] >= 0 && window[axis + 2] > 0 && window[axis] + window[axis + 2] <= shape[axis],
        "Invalid JPEG data or crop window: ", ShapeString(window), " in ", pixels.Describe());
  }
  const HostTensor crop(pixels.dtype(), {window[2], window[3], shape[2]});
  const int64_t row = window[3] * shape[2];
  for (int64_t y = 0; y < window[2]; ++y) {
    CopyElements(pixels, ((window[0] + y) * shape[1] + window[1]) * shape[2], crop, y * row, row);
  }
  return crop;
}

absl::Status DecodeAndCrop(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const ImageDecoding decoding, DecodingOf(op, DType::kUint8));
  const Value window = TypedInput(op, 1, DType::kInt32);
  BERTH_REQUIRE(window.shape() == Shape{4}, "crop_window must have four elements, but is ",
                window.Describe());
  const auto decode = [decoding](TensorSpan in) -> absl::StatusOr<HostTensors> {
    BERTH_ASSIGN_OR_RETURN(const HostTensor pixels, DecodeImage(TextOf(in[0]), decoding));
    BERTH_ASSIGN_OR_RETURN(const HostTensor crop, Cropped(pixels, in[1].ToIntegers()));
    return HostTensors{crop};
  };
  return ReturnComputed(op, {ScalarInput(op, 0, DType::kString), window},
                        {Type::OpenTensor(DType::kUint8)}, decode);
}

absl::Status ExtractShape(OpContext& op) {
  const DType dtype = op.TypeAttribute("output_type", DType::kInt32);
  BERTH_REQUIRE(IsInteger(dtype), "a shape cannot have type ", dtype);
  return ReturnComputed(op, {ScalarInput(op, 0, DType::kString)}, {Type::Tensor(dtype, {3})},
                        [dtype](TensorSpan in) -> absl::StatusOr<HostTensors> {
                          BERTH_ASSIGN_OR_RETURN(const Shape shape, JpegShape(TextOf(in[0])));
                          return HostTensors{HostTensor::FromIntegers(dtype, {3}, shape)};
                        });
}

// A second input is the quality.
absl::Status Encode(OpContext& op) {
  std::vector<Value> arguments = {TypedInput(op, 0, DType::kUint8, 3)};
  if (op.input_count() > 1) arguments.push_back(ScalarInput(op, 1, DType::kInt32));
  const std::string format = op.String("format", "");
  BERTH_REQUIRE(format.empty() || format == (arguments[0].dim(2) == 1 ? "grayscale" : "rgb"),
                "format ", Quoted(format), " does not suit ", arguments[0].Describe());
  const JpegEncoding fixed = {.quality = op.Int("quality", 95),
                              .progressive = op.Bool("progressive", false),
                              .optimized = op.Bool("optimize_size", false),
                              .halves_chroma = op.Bool("chroma_downsampling", true),
                              .density_is_metric = op.String("density_unit", "in") == "cm",
                              .x_density = op.Int("x_density", 300),
                              .y_density = op.Int("y_density", 300),
                              .xmp = op.String("xmp_metadata", "")};
  return ReturnComputed(op, arguments, {Type::Tensor(DType::kString, {})},
                        [fixed](TensorSpan in) -> absl::StatusOr<HostTensors> {
                          JpegEncoding encoding = fixed;
                          if (in.size() > 1) encoding.quality = in[1].IntegerAt(0);
                          BERTH_ASSIGN_OR_RETURN(std::string file, EncodeJpeg(in[0], encoding));
                          return HostTensors{StringScalar(std::move(file))};
                        });
}

}  // namespace

void AddImageFileOps(OpTable& ops) {
  for (const char* name : {"DecodeBmp", "DecodeJpeg", "DecodePng"}) {
    ops.Add(name, 1, [](OpContext& op) { return Decode(op, Frames::kOnlyOne); });
  }
  ops.Add("DecodeGif", 1, [](OpContext& op) { return Decode(op, Frames::kAlways); });
  ops.Add("DecodeImage", 1, [](OpContext& op) {
    return Decode(op, op.Bool("expand_animations", true) ? Frames::kIfGif : Frames::kFirst);
  });
  ops.Add("DecodeAndCropJpeg", 2, DecodeAndCrop);
  ops.Add("EncodeJpeg", 1, Encode);
  ops.Add("EncodeJpegVariableQuality", 2, Encode);
  ops.Add("ExtractJpegShape", 1, ExtractShape);
}

}  // namespace berth
