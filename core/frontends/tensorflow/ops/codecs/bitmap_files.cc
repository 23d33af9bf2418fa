#include "core/frontends/tensorflow/ops/codecs/bitmap_files.h"

#include <gif_lib.h>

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
constexpr int64_t kMaxFrames = 1 << 16;

// REQUIRES: sizes of at most 32 bits.
absl::Status CheckSamples(int64_t height, int64_t width, int64_t per_pixel) {
  BERTH_REQUIRE(height > 0 && width > 0, "the image has ", height, " by ", width, " pixels");
  BERTH_REQUIRE(height <= kMaxImageSamples / width / per_pixel, "Image too large: ", height, " by ",
                width, " pixels exceed the limit of ", kMaxImageSamples, " samples");
  return absl::OkStatus();
}

// Reads a file's frames one by one.
class GifReader {
 public:
  explicit GifReader(std::string_view file) : rest_(file), gif_(DGifOpen(this, Supply, &error_)) {}
  GifReader(const GifReader&) = delete;
  GifReader& operator=(const GifReader&) = delete;
  ~GifReader() { DGifCloseFile(gif_, nullptr); }

  // Moves to the next frame, which must then be skipped or drawn. False at the end.
  absl::StatusOr<bool> Next() {
    transparent_ = NO_TRANSPARENT_COLOR;
    for (GifRecordType record; gif_ != nullptr && DGifGetRecordType(gif_, &record) == GIF_OK;) {
      if (record == TERMINATE_RECORD_TYPE) return false;
      if (record == IMAGE_DESC_RECORD_TYPE && DGifGetImageHeader(gif_) == GIF_OK) return true;
      if (record != EXTENSION_RECORD_TYPE || !ReadExtension()) break;
    }
    return Damage();
  }

  const GifImageDesc& frame() const { return gif_->Image; }

  absl::Status Skip() {
    int bits = 0;
    GifByteType* block = nullptr;
    for (int read = DGifGetCode(gif_, &bits, &block); read == GIF_OK;
         read = DGifGetCodeNext(gif_, &block)) {
      if (block == nullptr) return absl::OkStatus();
    }
    return Damage();
  }

  absl::Status Draw(const HostTensor& canvas) {
    const ColorMapObject* palette =
        frame().ColorMap != nullptr ? frame().ColorMap : gif_->SColorMap;
    if (frame().Width == 0 || frame().Height == 0) return Skip();
    const int64_t width = canvas.shape()[1];
    std::vector<GifPixelType> colors(frame().Width);
    for (const int row : RowOrder()) {
      if (DGifGetLine(gif_, colors.data(), frame().Width) != GIF_OK) return Damage();
      const int64_t y = frame().Top + row;
      for (int64_t x = frame().Left; x < frame().Left + frame().Width; ++x) {
        const int color = colors[x - frame().Left];
        if (color == transparent_ || y >= canvas.shape()[0] || x >= width) continue;
        BERTH_REQUIRE(palette != nullptr && color < palette->ColorCount, "Invalid GIF data: color ",
                      color, " is not in the palette");
        std::memcpy(canvas.data() + (y * width + x) * kRgb, &palette->Colors[color], kRgb);
      }
    }
    return absl::OkStatus();
  }

 private:
  static int Supply(GifFileType* gif, GifByteType* destination, int size) {
    std::string_view& rest = static_cast<GifReader*>(gif->UserData)->rest_;
    const size_t count = rest.copy(reinterpret_cast<char*>(destination), size);
    rest.remove_prefix(count);
    return static_cast<int>(count);
  }

  bool ReadExtension() {
    int kind = 0;
    GifByteType* block = nullptr;
    int read = DGifGetExtension(gif_, &kind, &block);
    GraphicsControlBlock control;
    if (read == GIF_OK && kind == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      transparent_ = control.TransparentColor;
    }
    while (read == GIF_OK && block != nullptr) read = DGifGetExtensionNext(gif_, &block);
    return read == GIF_OK;
  }

  // The rows of the frame in the order of the file.
  std::vector<int> RowOrder() const {
    using Passes = std::vector<std::pair<int, int>>;
    std::vector<int> rows;
    for (const auto& [first, step] :
         frame().Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
      for (int row = first; row < frame().Height; row += step) rows.push_back(row);
    }
    return rows;
  }

  absl::Status Damage() const {
    const char* cause = GifErrorString(gif_ != nullptr ? gif_->Error : error_);
    return InvalidArgument("Invalid GIF data: the file is damaged or cut short (",
                           cause != nullptr ? cause : "no cause is given", ")");
  }

  std::string_view rest_;
  int error_ = 0;
  GifFileType* const gif_;
  int transparent_ = NO_TRANSPARENT_COLOR;
};

// The number of frames, and their greatest height and width. TensorFlow ignores the screen's size.
absl::StatusOr<Shape> MeasureGif(std::string_view file) {
  Shape shape = {0, 0, 0, kRgb};
  for (GifReader gif(file);; ++shape[0]) {
    BERTH_ASSIGN_OR_RETURN(const bool has_frame, gif.Next());
    if (!has_frame) break;
    BERTH_REQUIRE(shape[0] < kMaxFrames, "a GIF is limited to ", kMaxFrames, " frames");
    shape[1] = std::max<int64_t>(shape[1], gif.frame().Height);
    shape[2] = std::max<int64_t>(shape[2], gif.frame().Width);
    BERTH_RETURN_IF_ERROR(gif.Skip());
  }
  BERTH_REQUIRE(shape[0] > 0, "Invalid GIF data: the file has no image");
  BERTH_RETURN_IF_ERROR(CheckSamples(shape[1], shape[2], shape[0] * kRgb));
  return shape;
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
  BERTH_ASSIGN_OR_RETURN(const Shape shape, MeasureGif(file));
  const HostTensor pixels(DType::kUint8, shape);
  GifReader gif(file);
  for (int64_t i = 0; i < shape[0]; ++i) {
    const HostTensor canvas = pixels.Row(i);
    if (i > 0) std::memcpy(canvas.data(), pixels.Row(i - 1).data(), canvas.bytes());
    BERTH_RETURN_IF_ERROR(gif.Next().status());
    BERTH_RETURN_IF_ERROR(gif.Draw(canvas));
  }
  return pixels;
}

}  // namespace berth
