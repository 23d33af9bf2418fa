#include "core/frontends/tensorflow/ops/codecs/media.h"

#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csetjmp>

#include "core/frontends/tensorflow/ops/host_op.h"

namespace berth {
namespace {

void AppendLittleEndian(std::string& out, uint64_t value, int bytes) {
  for (int i = 0; i < bytes; ++i) out += static_cast<char>(value >> (8 * i));
}

// libpng reports an error by a long jump, so this owns no objects.
bool WritePng(png_structp png, png_infop info, const HostTensor& pixels, int compression,
              std::string* file) {
  constexpr std::array kColorTypes = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                      PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  if (info == nullptr) return false;
  if (setjmp(png_jmpbuf(png)) != 0) return false;
  const auto append = [](png_structp writer, png_bytep bytes, size_t count) {
    static_cast<std::string*>(png_get_io_ptr(writer))
        ->append(reinterpret_cast<char*>(bytes), count);
  };
  png_set_write_fn(png, file, append, [](png_structp) {});
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_compression_level(png, compression);
  const int64_t rows = pixels.shape()[0];
  png_set_IHDR(png, info, pixels.shape()[1], rows, 8 * SizeOf(pixels.dtype()),
               kColorTypes[pixels.shape()[2] - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  png_set_swap(png);
  for (int64_t row = 0; row < rows; ++row) {
    png_write_row(png, reinterpret_cast<png_bytep>(pixels.data()) + row * (pixels.bytes() / rows));
  }
  png_write_end(png, nullptr);
  return true;
}

}  // namespace

absl::StatusOr<std::string> EncodePng(const HostTensor& pixels, int compression) {
  BERTH_REQUIRE((pixels.dtype() == DType::kUint8 || pixels.dtype() == DType::kUint16) &&
                    pixels.rank() == 3 && pixels.elements() > 0 && pixels.shape()[2] <= 4,
                "an image must be uint8 or uint16, not empty, and have 1 to 4 channels, but is ",
                pixels.Describe());
  BERTH_REQUIRE(compression >= -1 && compression <= 9, "compression should be in [-1,9], got ",
                compression);
  BERTH_RETURN_IF_ERROR(StringMeter().Add(pixels.bytes() * 2));

  png_structp writer = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(writer);
  std::string png;
  const bool is_written = WritePng(writer, info, pixels, compression, &png);
  png_destroy_write_struct(&writer, &info);
  if (!is_written) return ResourceExhausted("there is no memory to compress an image");
  return png;
}

absl::StatusOr<std::string> EncodeWav(absl::Span<const float> samples, int64_t channels,
                                      double sample_rate) {
  BERTH_REQUIRE(channels >= 1 && channels <= UINT16_MAX, "audio needs 1 to 65535 channels, not ",
                channels);
  BERTH_REQUIRE(sample_rate > 0 && sample_rate <= UINT32_MAX, "sample_rate must be > 0, but is ",
                sample_rate);
  const size_t data_bytes = samples.size() * 2;
  BERTH_RETURN_IF_ERROR(StringMeter().Add(data_bytes));
  const uint64_t rate = std::max<int64_t>(std::llrint(sample_rate), 1);

  std::string wav = "RIFF";
  AppendLittleEndian(wav, 36 + data_bytes, 4);
  wav += "WAVEfmt ";
  AppendLittleEndian(wav, 16, 4);  // The size of the format that follows.
  AppendLittleEndian(wav, 1, 2);   // PCM.
  AppendLittleEndian(wav, channels, 2);
  AppendLittleEndian(wav, rate, 4);
  AppendLittleEndian(wav, rate * channels * 2, 4);
  AppendLittleEndian(wav, channels * 2, 2);
  AppendLittleEndian(wav, 16, 2);
  wav += "data";
  AppendLittleEndian(wav, data_bytes, 4);
  for (const float sample : samples) {
    const float level = std::isnan(sample) ? 0 : std::round(sample * 32768);
    AppendLittleEndian(wav, static_cast<int>(std::clamp(level, -32768.0F, 32767.0F)), 2);
  }
  return wav;
}

}  // namespace berth
