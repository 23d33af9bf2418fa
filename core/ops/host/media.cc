#include "core/ops/host/media.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/ops/host/host_op.h"

namespace berth {
namespace {

void AppendLittleEndian(std::string& out, uint64_t value, int bytes) {
  for (int i = 0; i < bytes; ++i) out += static_cast<char>(value >> (8 * i));
}

void AppendBigEndian(std::string& out, uint64_t value, int bytes) {
  for (int i = bytes - 1; i >= 0; --i) out += static_cast<char>(value >> (8 * i));
}

void AppendChunk(std::string& png, std::string_view type, std::string_view data) {
  AppendBigEndian(png, data.size(), 4);
  const size_t start = png.size();
  absl::StrAppend(&png, type, data);
  const auto* checked = reinterpret_cast<const Bytef*>(png.data() + start);
  AppendBigEndian(png, crc32_z(0, checked, png.size() - start), 4);
}

// Each row is a filter byte, here "none", and then its samples.
std::string Scanlines(const HostTensor& pixels) {
  const int64_t row = pixels.shape()[1] * pixels.shape()[2];
  const bool deep = pixels.dtype() == DType::kUint16;
  std::string lines;
  for (int64_t y = 0; y < pixels.shape()[0]; ++y) {
    lines += '\0';
    if (deep) {
      for (const uint16_t sample : pixels.Row(y).values<uint16_t>()) {
        AppendBigEndian(lines, sample, 2);
      }
    } else {
      lines.append(reinterpret_cast<const char*>(pixels.data()) + y * row, row);
    }
  }
  return lines;
}

}  // namespace

absl::StatusOr<std::string> EncodePng(const HostTensor& pixels, int compression) {
  constexpr std::array<char, 4> kColorTypes = {0, 4, 2, 6};
  BERTH_REQUIRE((pixels.dtype() == DType::kUint8 || pixels.dtype() == DType::kUint16) &&
                    pixels.rank() == 3 && pixels.elements() > 0 && pixels.shape()[2] <= 4,
                "an image must be uint8 or uint16, not empty, and have 1 to 4 channels, but is ",
                pixels.Describe());
  BERTH_REQUIRE(compression >= -1 && compression <= 9, "compression should be in [-1,9], got ",
                compression);
  BERTH_RETURN_IF_ERROR(StringMeter().Add(pixels.bytes() * 2));

  std::string header;
  AppendBigEndian(header, pixels.shape()[1], 4);
  AppendBigEndian(header, pixels.shape()[0], 4);
  header += static_cast<char>(8 * SizeOf(pixels.dtype()));
  header += kColorTypes[pixels.shape()[2] - 1];
  header.append(3, '\0');  // Deflate, the usual filters, no interlacing.

  const std::string lines = Scanlines(pixels);
  uLongf size = compressBound(lines.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
                reinterpret_cast<const Bytef*>(lines.data()), lines.size(), compression) != Z_OK) {
    return ResourceExhausted("there is no memory to compress an image");
  }
  packed.resize(size);

  std::string png = "\x89PNG\r\n\x1a\n";
  AppendChunk(png, "IHDR", header);
  AppendChunk(png, "IDAT", packed);
  AppendChunk(png, "IEND", "");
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
