#include "core/frontends/tensorflow/ops/codecs/image_files.h"

#include <png.h>
#include <turbojpeg.h>

#include <csetjmp>
#include <cstring>
#include <memory>
#include <string>

#include "core/frontends/tensorflow/ops/host_op.h"

namespace berth {
namespace {

absl::StatusOr<HostTensor> BlankImage(DType dtype, int64_t height, int64_t width, int channels) {
  BERTH_REQUIRE(height * width <= kMaxImageSamples / channels, "Image too large: ", height, " by ",
                width, " pixels of ", channels, " channels exceed the limit of ", kMaxImageSamples,
                " samples");
  return HostTensor(dtype, {height, width, channels});
}

// libpng reports an error by a long jump, so the functions that call it own no objects.
class PngReader {
 public:
  explicit PngReader(std::string_view file)
      : rest_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, Fail,
                                    [](png_structp, const char*) {})),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  absl::StatusOr<HostTensor> Read(const ImageDecoding& decoding) {
    BERTH_REQUIRE(info_ != nullptr && ReadHeader(decoding), "Invalid PNG header: ", error_);
    BERTH_ASSIGN_OR_RETURN(
        HostTensor pixels,
        BlankImage(decoding.deep ? DType::kUint16 : DType::kUint8,
                   png_get_image_height(png_, info_), png_get_image_width(png_, info_),
                   png_get_channels(png_, info_)));
    const int64_t rows = pixels.shape()[0];
    BERTH_REQUIRE(static_cast<int64_t>(png_get_rowbytes(png_, info_)) * rows == pixels.bytes() &&
                      ReadRows(reinterpret_cast<png_bytep>(pixels.data()), rows),
                  "Invalid PNG data: ", error_);
    return pixels;
  }

 private:
  [[noreturn]] static void Fail(png_structp png, const char* message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->error_ = message;
    png_longjmp(png, 1);
  }

  static void Supply(png_structp png, png_bytep destination, size_t size) {
    std::string_view& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (rest.size() < size) png_error(png, "the file ends too soon");
    std::memcpy(destination, rest.data(), size);
    rest.remove_prefix(size);
  }

  bool ReadHeader(const ImageDecoding& decoding) {
    if (setjmp(png_jmpbuf(png_)) != 0) return false;
    png_set_read_fn(png_, this, Supply);
    png_read_info(png_, info_);
    Convert(decoding);
    passes_ = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    return true;
  }

  void Convert(const ImageDecoding& decoding) {
    const int type = png_get_color_type(png_, info_);
    int channels = decoding.channels;
    if (channels == 0 && type == PNG_COLOR_TYPE_PALETTE) {
      channels = png_get_valid(png_, info_, PNG_INFO_tRNS) != 0 ? 4 : 3;
    }
    if (channels == 0) channels = png_get_channels(png_, info_);
    png_set_expand(png_);
    if (decoding.deep) {
      png_set_expand_16(png_);
      png_set_swap(png_);
    } else {
      png_set_strip_16(png_);
    }
    if (channels % 2 == 0) {
      png_set_add_alpha(png_, UINT16_MAX, PNG_FILLER_AFTER);
    } else {
      png_set_strip_alpha(png_);
    }
    const bool has_color = (type & PNG_COLOR_MASK_COLOR) != 0;
    if (channels >= 3 && !has_color) png_set_gray_to_rgb(png_);
    if (channels < 3 && has_color) png_set_rgb_to_gray(png_, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  }

  bool ReadRows(png_bytep first, int64_t rows) {
    if (setjmp(png_jmpbuf(png_)) != 0) return false;
    for (int64_t i = 0; i < passes_ * rows; ++i) {
      png_read_row(png_, first + i % rows * png_get_rowbytes(png_, info_), nullptr);
    }
    return true;
  }

  std::string_view rest_;
  std::string error_;
  png_structp png_;
  png_infop info_;
  int passes_ = 1;
};

absl::StatusOr<HostTensor> DecodeJpeg(std::string_view file, const ImageDecoding& decoding) {
  constexpr int kMaxScans = 500;  // A progressive file with many more takes minutes.
  const std::unique_ptr<void, void (*)(tjhandle)> owner(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  tjhandle jpeg = owner.get();
  if (jpeg == nullptr) return ResourceExhausted("there is no memory to decode an image");
  // Many real files have flaws that do not harm the picture.
  const auto passed = [&](int result) {
    if (result == 0) return true;
    const bool cut = std::string_view(tj3GetErrorStr(jpeg)).starts_with("Premature end");
    return tj3GetErrorCode(jpeg) == TJERR_WARNING && (!cut || decoding.accepts_truncation);
  };
  const auto* bytes = reinterpret_cast<const unsigned char*>(file.data());
  BERTH_REQUIRE(passed(tj3DecompressHeader(jpeg, bytes, file.size())) &&
                    tj3Get(jpeg, TJPARAM_JPEGWIDTH) > 0 && tj3Get(jpeg, TJPARAM_JPEGHEIGHT) > 0,
                "Invalid JPEG data: ", tj3GetErrorStr(jpeg));
  const int own = tj3Get(jpeg, TJPARAM_COLORSPACE) == TJCS_GRAY ? 1 : 3;
  const int channels = decoding.channels == 0 ? own : decoding.channels;
  BERTH_REQUIRE(channels == 1 || channels == 3, "a JPEG has 1 or 3 channels, not ", channels);
  const tjscalingfactor scale = {1, decoding.shrink};
  BERTH_REQUIRE(tj3SetScalingFactor(jpeg, scale) == 0, "ratio must be 1, 2, 4 or 8");
  tj3Set(jpeg, TJPARAM_FASTDCT, decoding.fast_transform ? 1 : 0);
  tj3Set(jpeg, TJPARAM_FASTUPSAMPLE, decoding.smooth_upsampling ? 0 : 1);
  tj3Set(jpeg, TJPARAM_SCANLIMIT, kMaxScans);
  tj3Set(jpeg, TJPARAM_MAXPIXELS, kMaxImageSamples);
  BERTH_ASSIGN_OR_RETURN(
      HostTensor pixels,
      BlankImage(DType::kUint8, TJSCALED(tj3Get(jpeg, TJPARAM_JPEGHEIGHT), scale),
                 TJSCALED(tj3Get(jpeg, TJPARAM_JPEGWIDTH), scale), channels));
  BERTH_REQUIRE(passed(tj3Decompress8(jpeg, bytes, file.size(), pixels.values<uint8_t>().data(), 0,
                                      channels == 1 ? TJPF_GRAY : TJPF_RGB)),
                "Invalid JPEG data: ", tj3GetErrorStr(jpeg));
  return pixels;
}

}  // namespace

absl::StatusOr<HostTensor> DecodeImage(std::string_view file, const ImageDecoding& decoding) {
  if (file.starts_with("\x89PNG")) return PngReader(file).Read(decoding);
  if (file.starts_with("\xff\xd8\xff")) return DecodeJpeg(file, decoding);
  return InvalidArgument("Unknown image file format. One of JPEG, PNG, GIF and BMP is required, ",
                         "but the file starts with ", Quoted(file.substr(0, 16)));
}

}  // namespace berth
