#include "core/frontends/tensorflow/ops/summaries/summaries.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <set>

#include "core/frontends/tensorflow/ops/codecs/media.h"
#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/ops/parsing/tensor_bytes.h"
#include "core/frontends/tensorflow/ops/summaries/histogram.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"
#include "proto/tensorflow/summary.pb.h"

namespace berth {
namespace {

using tensorflow::Summary;

absl::StatusOr<Value> Summarize(OpContext& op, absl::Span<const Value> arguments,
                                std::function<absl::Status(TensorSpan, Summary&)> fill) {
  BERTH_RETURN_IF_ERROR(op.builder().status());
  auto serialize = [fill = std::move(fill)](TensorSpan in) -> absl::StatusOr<HostTensors> {
    Summary summary;
    BERTH_RETURN_IF_ERROR(fill(in, summary));
    BERTH_RETURN_IF_ERROR(StringMeter().Add(summary.ByteSizeLong() + 1));
    return HostTensors{StringScalar(summary.SerializeAsString())};
  };
  return op.builder().Compute(std::string(op.op()), arguments, {Type::Tensor(DType::kString, {})},
                              std::move(serialize))[0];
}

absl::Status FillHistogram(TensorSpan in, Summary& summary) {
  Histogram histogram;
  for (int64_t i = 0, count = in[1].elements(); i < count; ++i) {
    const double x = in[1].DoubleAt(i);
    BERTH_REQUIRE(std::isfinite(x), std::isnan(x) ? "Nan" : "Infinity",
                  " in summary histogram for: ", Quoted(TextOf(in[0])));
    histogram.Add(x);
  }
  histogram.AppendTo(summary, TextOf(in[0]));
  return absl::OkStatus();
}

absl::Status FillMerged(TensorSpan in, Summary& merged) {
  std::set<std::string> tags;
  for (const HostTensor& tensor : in) {
    for (const std::string& serialized : tensor.values<std::string>()) {
      Summary part;
      BERTH_REQUIRE(part.ParseFromString(serialized), "Could not parse one of the summary inputs");
      for (Summary::Value& value : *part.mutable_value()) {
        BERTH_REQUIRE(value.tag().empty() || tags.insert(value.tag()).second, "Duplicate tag ",
                      Quoted(value.tag()), " found in summary inputs");
        *merged.add_value() = std::move(value);
      }
    }
  }
  return absl::OkStatus();
}

// The tag of item i of a batch of which up to `most` are shown.
std::string ItemTag(const HostTensor& tag, std::string_view kind, int64_t i, int64_t most) {
  return absl::StrCat(TextOf(tag), "/", kind, most > 1 ? absl::StrCat("/", i) : "");
}

// Stretches a float32 image over [0, 255], with zero at 128 if it has negative values. Pixels that
// are not finite get `bad_color`.
HostTensor ToPixels(const HostTensor& image, const HostTensor& bad_color) {
  const int64_t depth = image.shape()[2];
  const absl::Span<const float> values = image.values<float>();
  const auto is_good = [&](size_t i) {
    return std::ranges::all_of(values.subspan(i - i % depth, depth),
                               [](float x) { return std::isfinite(x); });
  };
  float low = 0;
  float high = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!is_good(i)) continue;
    low = std::min(low, values[i]);
    high = std::max(high, std::abs(values[i]));
  }
  const float scale = high < 1e-6F ? 0 : (low < 0 ? 127.0F : 255.0F) / high;
  const float offset = low < 0 ? 128 : 0;
  HostTensor pixels(DType::kUint8, image.shape());
  const absl::Span<uint8_t> out = pixels.values<uint8_t>();
  for (size_t i = 0; i < values.size(); ++i) {
    out[i] = is_good(i) ? static_cast<uint8_t>(values[i] * scale + offset)
                        : bad_color.values<uint8_t>()[i % depth];
  }
  return pixels;
}

Value BadColor(OpContext& op, int input) {
  if (input < op.input_count()) return op.input(input);
  if (op.Has("bad_color")) return op.TensorAttribute("bad_color");
  return op.builder().Integers(DType::kUint8, {255, 0, 0, 255});
}

}  // namespace

absl::StatusOr<Value> ScalarSummary(OpContext& op, int tag) {
  const Value tags = TypedInput(op, tag, DType::kString);
  const Value values = NumericInput(op, tag + 1);
  BERTH_REQUIRE(tags.shape() == values.shape(),
                "tags and values are not the same shape: ", ShapeString(tags.shape()),
                " != ", ShapeString(values.shape()));
  return Summarize(op, {tags, values}, [](TensorSpan in, Summary& summary) {
    for (int64_t i = 0; i < in[0].elements(); ++i) {
      Summary::Value& value = *summary.add_value();
      value.set_tag(in[0].values<std::string>()[i]);
      value.set_simple_value(static_cast<float>(in[1].DoubleAt(i)));
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<Value> HistogramSummary(OpContext& op, int tag) {
  return Summarize(op, {ScalarInput(op, tag, DType::kString), NumericInput(op, tag + 1)},
                   FillHistogram);
}

absl::StatusOr<Value> ImageSummary(OpContext& op, int tag) {
  const Value images = NumericInput(op, tag + 1);
  const int64_t depth = images.dim(3);
  BERTH_REQUIRE(images.rank() == 4 && (depth == 1 || depth == 3 || depth == 4),
                "Tensor must be 4-D with last dim 1, 3, or 4, not ", ShapeString(images.shape()));
  const int64_t most = op.Int("max_images", 3);
  BERTH_REQUIRE(most >= 1, "max_images must be at least 1, but is ", most);
  const Value bad_color = BadColor(op, tag + 2);
  BERTH_REQUIRE(bad_color.dtype() == DType::kUint8 && bad_color.elements() >= depth,
                "bad_color must be uint8 and cover every channel, but is ", bad_color.Describe());
  Value shown = Narrow(images, 0, 0, std::min(most, images.dim(0)));
  if (shown.dtype() != DType::kUint8) shown = Cast(shown, DType::kFloat32);
  return Summarize(op, {ScalarInput(op, tag, DType::kString), shown, bad_color},
                   [most](TensorSpan in, Summary& summary) -> absl::Status {
                     for (int64_t i = 0; i < in[1].shape()[0]; ++i) {
                       HostTensor pixels = in[1].Row(i);
                       if (pixels.dtype() != DType::kUint8) pixels = ToPixels(pixels, in[2]);
                       Summary::Value& value = *summary.add_value();
                       value.set_tag(ItemTag(in[0], "image", i, most));
                       Summary::Image& image = *value.mutable_image();
                       BERTH_ASSIGN_OR_RETURN(*image.mutable_encoded_image_string(),
                                              EncodePng(pixels));
                       image.set_height(static_cast<int32_t>(pixels.shape()[0]));
                       image.set_width(static_cast<int32_t>(pixels.shape()[1]));
                       image.set_colorspace(static_cast<int32_t>(pixels.shape()[2]));
                     }
                     return absl::OkStatus();
                   });
}

absl::StatusOr<Value> AudioSummary(OpContext& op, int tag) {
  const Value sample_rate = ScalarInput(op, tag + 2, DType::kFloat32);
  const Value clips = TypedInput(op, tag + 1, DType::kFloat32);
  BERTH_REQUIRE(clips.rank() == 2 || clips.rank() == 3,
                "Tensor must be 3-D or 2-D, got: ", ShapeString(clips.shape()));
  const int64_t most = op.Int("max_outputs", 3);
  BERTH_REQUIRE(most >= 1, "max_outputs must be at least 1, but is ", most);
  const int64_t count = clips.elements() == 0 ? 0 : std::min(most, clips.dim(0));
  return Summarize(
      op, {ScalarInput(op, tag, DType::kString), Narrow(clips, 0, 0, count), sample_rate},
      [most, channels = clips.dim(2)](TensorSpan in, Summary& summary) -> absl::Status {
        for (int64_t i = 0; i < in[1].shape()[0]; ++i) {
          Summary::Value& value = *summary.add_value();
          value.set_tag(ItemTag(in[0], "audio", i, most));
          Summary::Audio& audio = *value.mutable_audio();
          audio.set_sample_rate(in[2].values<float>()[0]);
          audio.set_num_channels(channels);
          audio.set_length_frames(in[1].shape()[1]);
          audio.set_content_type("audio/wav");
          BERTH_ASSIGN_OR_RETURN(
              *audio.mutable_encoded_audio_string(),
              EncodeWav(in[1].Row(i).values<float>(), channels, audio.sample_rate()));
        }
        return absl::OkStatus();
      });
}

absl::StatusOr<Value> TensorSummary(OpContext& op, int tag, int tensor, int metadata) {
  return Summarize(op,
                   {ScalarInput(op, tag, DType::kString), op.input(tensor),
                    ScalarInput(op, metadata, DType::kString)},
                   [](TensorSpan in, Summary& summary) {
                     Summary::Value& value = *summary.add_value();
                     value.set_tag(TextOf(in[0]));
                     value.set_metadata(TextOf(in[2]));
                     BERTH_ASSIGN_OR_RETURN(*value.mutable_tensor(), SerializeTensor(in[1]));
                     return absl::OkStatus();
                   });
}

absl::StatusOr<Value> UntaggedSummary(OpContext& op, int tensor) {
  return Summarize(op, {op.input(tensor)},
                   [node = std::string(op.name())](TensorSpan in, Summary& summary) {
                     Summary::Value& value = *summary.add_value();
                     value.set_node_name(node);
                     BERTH_ASSIGN_OR_RETURN(*value.mutable_tensor(), SerializeTensor(in[0]));
                     return absl::OkStatus();
                   });
}

absl::StatusOr<Value> MergedSummary(OpContext& op, int first) {
  std::vector<Value> parts;
  for (int i = first; i < op.input_count(); ++i) parts.push_back(TypedInput(op, i, DType::kString));
  return Summarize(op, parts, FillMerged);
}

}  // namespace berth
