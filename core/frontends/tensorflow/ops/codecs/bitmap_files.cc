#include "core/frontends/tensorflow/ops/codecs/bitmap_files.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "core/frontends/tensorflow/ops/codecs/byte_reader.h"
#include "core/frontends/tensorflow/ops/codecs/image_files.h"
#include "core/frontends/tensorflow/ops/op_context.h"

namespace berth {
namespace {

constexpr int kRgb = 3;
constexpr size_t kMaxFrames = size_t{1} << 16;

// REQUIRES: sizes of at most 32 bits.
absl::Status CheckSamples(int64_t height, int64_t width, int64_t per_pixel) {
  BERTH_REQUIRE(height > 0 && width > 0, "the image has ", height, " by ", width, " pixels");
  BERTH_REQUIRE(height <= kMaxImageSamples / width / per_pixel, "Image too large: ", height, " by ",
                width, " pixels exceed the limit of ", kMaxImageSamples, " samples");
  return absl::OkStatus();
}

struct GifFrame {
  int64_t left = 0;
  int64_t top = 0;
  int64_t width = 0;
  int64_t height = 0;
  bool interlaced = false;
  int64_t transparent = -1;
  std::string_view palette;
  int64_t root_bits = 0;
  std::string codes;
};

std::string_view ReadPalette(ByteReader& gif, int64_t flags) {
  return gif.Take((flags & 0x80) != 0 ? uint64_t{kRgb} << ((flags & 7) + 1) : 0);
}

// Data comes in blocks that start with their length, up to an empty one.
std::string ReadBlocks(ByteReader& gif) {
  std::string data;
  while (const int64_t size = gif.Number(1)) data += gif.Take(size);
  return data;
}

absl::StatusOr<std::vector<GifFrame>> ReadFrames(ByteReader& gif, std::string_view palette) {
  constexpr int64_t kGraphicControl = 0xf9;
  std::vector<GifFrame> frames;
  int64_t transparent = -1;
  for (int64_t kind = gif.Number(1); kind != ';'; kind = gif.Number(1)) {
    BERTH_REQUIRE(kind == '!' || kind == ',', "Invalid GIF data: the file is damaged or cut short");
    if (kind == '!') {
      const int64_t label = gif.Number(1);
      const std::string data = ReadBlocks(gif);
      if (label == kGraphicControl && data.size() == 4) {
        transparent = (data[0] & 1) != 0 ? static_cast<uint8_t>(data[3]) : -1;
      }
      continue;
    }
    BERTH_REQUIRE(frames.size() < kMaxFrames, "a GIF is limited to ", kMaxFrames, " frames");
    GifFrame& frame = frames.emplace_back();
    for (int64_t* field : {&frame.left, &frame.top, &frame.width, &frame.height}) {
      *field = gif.Number(2);
    }
    const int64_t flags = gif.Number(1);
    frame.interlaced = (flags & 0x40) != 0;
    frame.transparent = std::exchange(transparent, -1);
    frame.palette = ReadPalette(gif, flags);
    if (frame.palette.empty()) frame.palette = palette;
    frame.root_bits = gif.Number(1);
    frame.codes = ReadBlocks(gif);
  }
  BERTH_REQUIRE(!frames.empty(), "Invalid GIF data: the file has no image");
  return frames;
}

// The color number of each pixel, by Lempel-Ziv-Welch. A phrase is a stretch of the output so far.
absl::StatusOr<std::vector<uint8_t>> Decompress(const GifFrame& frame) {
  constexpr int64_t kMaxBits = 12;
  BERTH_REQUIRE(frame.root_bits >= 1 && frame.root_bits <= 8, "Invalid GIF data: colors have ",
                frame.root_bits, " bits");
  const int64_t clear = int64_t{1} << frame.root_bits;
  const int64_t count = frame.width * frame.height;
  std::vector<uint8_t> colors;
  std::vector<int64_t> starts;  // Of what each code since the last clearing gave.
  ByteReader codes(frame.codes);
  int64_t bits = frame.root_bits + 1;
  int64_t held = 0;
  int64_t held_bits = 0;
  while (std::ssize(colors) < count) {
    for (; held_bits < bits; held_bits += 8) held |= codes.Number(1) << held_bits;
    const int64_t code = held & ((int64_t{1} << bits) - 1);
    held >>= bits;
    held_bits -= bits;
    const int64_t phrase = code - clear - 2;
    BERTH_REQUIRE(codes.ok() && phrase != -1 && phrase < std::ssize(starts),
                  "Invalid GIF data: a frame is damaged or cut short");
    if (code == clear) {
      starts.clear();
      bits = frame.root_bits + 1;
      continue;
    }
    if (std::ssize(starts) <= int64_t{1} << kMaxBits) starts.push_back(std::ssize(colors));
    if (code < clear) {
      colors.push_back(static_cast<uint8_t>(code));
    } else {
      for (int64_t i = starts[phrase]; i <= starts[phrase + 1]; ++i) colors.push_back(colors[i]);
    }
    if (bits < kMaxBits && clear + 1 + std::ssize(starts) >= int64_t{1} << bits) ++bits;
  }
  return colors;
}

// The rows of a frame in the order of the file.
std::vector<int64_t> RowOrder(const GifFrame& frame) {
  using Passes = std::vector<std::pair<int64_t, int64_t>>;
  std::vector<int64_t> rows;
  for (const auto& [first, step] :
       frame.interlaced ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
    for (int64_t row = first; row < frame.height; row += step) rows.push_back(row);
  }
  return rows;
}

absl::Status Draw(const GifFrame& frame, const HostTensor& canvas) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<uint8_t> colors, Decompress(frame));
  const int64_t width = canvas.shape()[1];
  int64_t next = 0;
  for (const int64_t row : RowOrder(frame)) {
    const int64_t y = frame.top + row;
    for (int64_t x = frame.left; x < frame.left + frame.width; ++x) {
      const int64_t color = colors[next++];
      if (color == frame.transparent || y >= canvas.shape()[0] || x >= width) continue;
      BERTH_REQUIRE(color * kRgb < std::ssize(frame.palette), "Invalid GIF data: color ", color,
                    " is not in the palette");
      std::memcpy(canvas.data() + (y * width + x) * kRgb, &frame.palette[color * kRgb], kRgb);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<HostTensor> DecodeBmp(std::string_view file, int channels) {
  ByteReader header(file);
  header.Take(10);
  const int64_t offset = header.Number(4);
  header.Take(4);
  const int64_t width = static_cast<int32_t>(header.Number(4));
  const int64_t signed_height = static_cast<int32_t>(header.Number(4));  // Negative if top-down.
  header.Take(2);
  const int64_t bits = header.Number(2);
  BERTH_REQUIRE(header.ok(), "Incomplete bmp content: the header is cut short");
  BERTH_REQUIRE(bits == 8 || bits == 24 || bits == 32, "a BMP must have 8, 24 or 32 bits a pixel, ",
                "but has ", bits);
  const int64_t own = bits / 8;
  const int64_t depth = channels == 0 ? own : channels;
  BERTH_REQUIRE(depth == own || depth >= kRgb, "a BMP of ", own, " channels cannot give ", depth);
  const int64_t height = std::abs(signed_height);
  BERTH_RETURN_IF_ERROR(CheckSamples(height, width, depth));
  const int64_t stride = (width * own + 3) / 4 * 4;
  BERTH_REQUIRE(offset + (height - 1) * stride + width * own <= std::ssize(file),
                "Incomplete bmp content: ", file.size(), " bytes cannot hold ", height, " by ",
                width, " pixels");
  const HostTensor pixels(DType::kUint8, {height, width, depth});
  uint8_t* out = pixels.values<uint8_t>().data();
  for (int64_t y = 0; y < height; ++y) {
    const char* in = &file[offset + (signed_height < 0 ? y : height - 1 - y) * stride];
    for (int64_t x = 0; x < width; ++x, in += own) {
      for (int64_t c = 0; c < std::min<int64_t>(depth, kRgb); ++c) {
        *out++ = in[own == 1 ? 0 : 2 - c];  // Blue comes first.
      }
      if (depth > kRgb) *out++ = own > kRgb ? in[kRgb] : UINT8_MAX;
    }
  }
  return pixels;
}

absl::StatusOr<HostTensor> DecodeGif(std::string_view file) {
  ByteReader gif(file);
  gif.Take(10);  // The signature, and a screen size that TensorFlow ignores.
  const int64_t flags = gif.Number(1);
  gif.Take(2);
  BERTH_ASSIGN_OR_RETURN(const std::vector<GifFrame> frames,
                         ReadFrames(gif, ReadPalette(gif, flags)));
  const int64_t height = std::ranges::max_element(frames, {}, &GifFrame::height)->height;
  const int64_t width = std::ranges::max_element(frames, {}, &GifFrame::width)->width;
  BERTH_RETURN_IF_ERROR(CheckSamples(height, width, std::ssize(frames) * kRgb));
  const HostTensor pixels(DType::kUint8, {std::ssize(frames), height, width, kRgb});
  for (int64_t i = 0; i < std::ssize(frames); ++i) {
    const HostTensor canvas = pixels.Row(i);
    if (i > 0) std::memcpy(canvas.data(), pixels.Row(i - 1).data(), canvas.bytes());
    BERTH_RETURN_IF_ERROR(Draw(frames[i], canvas));
  }
  return pixels;
}

}  // namespace berth
