#include "core/frontends/tensorflow/ops/codecs/jpeg_files.h"

#include <turbojpeg.h>

#include <algorithm>
#include <memory>

#include "core/frontends/tensorflow/ops/codecs/image_files.h"
#include "core/frontends/tensorflow/ops/op_context.h"

namespace berth {
namespace {

using Codec = std::unique_ptr<void, void (*)(tjhandle)>;

constexpr int64_t kMaxXmpBytes = 65000;  // The length of a segment has 16 bits.

std::string XmpSegment(std::string_view xmp) {
  constexpr std::string_view kName = "http://ns.adobe.com/xap/1.0/";
  const size_t length = 2 + kName.size() + 1 + xmp.size();
  std::string segment = {'\xff', '\xe1', static_cast<char>(length >> 8), static_cast<char>(length)};
  return absl::StrCat(segment, kName, std::string(1, '\0'), xmp);
}

}  // namespace

absl::StatusOr<std::string> EncodeJpeg(const HostTensor& pixels, const JpegEncoding& encoding) {
  const Shape& shape = pixels.shape();
  BERTH_REQUIRE(pixels.dtype() == DType::kUint8 && pixels.rank() == 3 &&
                    (shape[2] == 1 || shape[2] == 3) && pixels.elements() > 0 &&
                    pixels.elements() <= kMaxImageSamples,
                "an image must be uint8, have 1 or 3 channels and 1 to ", kMaxImageSamples,
                " samples, but is ", pixels.Describe());
  BERTH_REQUIRE(encoding.quality >= 0 && encoding.quality <= 100,
                "quality must be in [0,100], got ", encoding.quality);
  BERTH_REQUIRE(std::ssize(encoding.xmp) <= kMaxXmpBytes, "xmp_metadata is limited to ",
                kMaxXmpBytes, " bytes");
  const Codec codec(tj3Init(TJINIT_COMPRESS), tj3Destroy);
  if (codec == nullptr) return ResourceExhausted("there is no memory to encode an image");
  const auto set = [&](int parameter, int64_t value) {
    tj3Set(codec.get(), parameter, static_cast<int>(value));
  };
  const bool gray = shape[2] == 1;
  const int chroma = encoding.halves_chroma ? TJSAMP_420 : TJSAMP_444;
  set(TJPARAM_QUALITY, std::max<int64_t>(encoding.quality, 1));
  set(TJPARAM_SUBSAMP, gray ? TJSAMP_GRAY : chroma);
  set(TJPARAM_PROGRESSIVE, encoding.progressive ? 1 : 0);
  set(TJPARAM_OPTIMIZE, encoding.optimized ? 1 : 0);
  set(TJPARAM_DENSITYUNITS, encoding.density_is_metric ? 2 : 1);
  set(TJPARAM_XDENSITY, std::clamp<int64_t>(encoding.x_density, 1, UINT16_MAX));
  set(TJPARAM_YDENSITY, std::clamp<int64_t>(encoding.y_density, 1, UINT16_MAX));
  unsigned char* bytes = nullptr;
  size_t size = 0;
  const int result =
      tj3Compress8(codec.get(), pixels.values<uint8_t>().data(), static_cast<int>(shape[1]), 0,
                   static_cast<int>(shape[0]), gray ? TJPF_GRAY : TJPF_RGB, &bytes, &size);
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, tj3Free);
  BERTH_REQUIRE(result == 0, "JPEG encoding failed: ", tj3GetErrorStr(codec.get()));
  std::string file(reinterpret_cast<const char*>(bytes), size);
  constexpr size_t kJfifEnd = 20;  // The start marker and the JFIF segment must come first.
  if (!encoding.xmp.empty()) file.insert(kJfifEnd, XmpSegment(encoding.xmp));
  return file;
}

absl::StatusOr<Shape> JpegShape(std::string_view file) {
  const Codec codec(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  if (codec == nullptr) return ResourceExhausted("there is no memory to decode an image");
  tjhandle jpeg = codec.get();
  const int result =
      tj3DecompressHeader(jpeg, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  const int64_t height = tj3Get(jpeg, TJPARAM_JPEGHEIGHT);
  const int64_t width = tj3Get(jpeg, TJPARAM_JPEGWIDTH);
  BERTH_REQUIRE((result == 0 || tj3GetErrorCode(jpeg) == TJERR_WARNING) && height > 0 && width > 0,
                "Invalid JPEG data: ", tj3GetErrorStr(jpeg));
  const int colors = tj3Get(jpeg, TJPARAM_COLORSPACE);
  if (colors == TJCS_CMYK || colors == TJCS_YCCK) return Shape{height, width, 4};
  return Shape{height, width, colors == TJCS_GRAY ? 1 : 3};
}

}  // namespace berth
