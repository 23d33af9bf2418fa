// SampleDistortedBoundingBox: a random crop of bounded area and aspect that covers some object.

#include <algorithm>
#include <cmath>

#include "core/frontends/tensorflow/ops/image/image_ops.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/random/streams.h"

namespace berth {
namespace {

constexpr int64_t kMaxAttempts = 1 << 16;
constexpr int64_t kMaxSide = int64_t{1} << 24;
constexpr float kMaxAspect = 1e6;

struct Rectangle {
  int64_t top = 0;
  int64_t left = 0;
  int64_t height = 0;
  int64_t width = 0;

  float area() const { return static_cast<float>(height * width); }

  float SharedArea(const Rectangle& other) const {
    const int64_t rows =
        std::min(top + height, other.top + other.height) - std::max(top, other.top);
    const int64_t columns =
        std::min(left + width, other.left + other.width) - std::max(left, other.left);
    return rows > 0 && columns > 0 ? static_cast<float>(rows * columns) : 0;
  }
};

struct Constraints {
  std::vector<float> aspects;  // The least and the greatest width for a height of 1.
  std::vector<float> areas;    // Likewise, as shares of the image.
  int64_t attempts;
  bool allows_no_objects;
};

std::optional<Rectangle> Propose(const Constraints& limits, const Rectangle& image,
                                 RandomWords& words) {
  const float aspect = words.Float() * (limits.aspects[1] - limits.aspects[0]) + limits.aspects[0];
  const float least = limits.areas[0] * image.width * image.height;
  const float most = limits.areas[1] * image.width * image.height;
  const auto of_height = [aspect](int64_t height) {
    return Rectangle{0, 0, height, std::llrint(static_cast<float>(height) * aspect)};
  };
  int64_t tallest = std::llrint(std::sqrt(most / aspect));
  if (of_height(tallest).width > image.width) {
    tallest = static_cast<int64_t>((static_cast<double>(image.width) + 0.5) / aspect);
    if (of_height(tallest).width > image.width) --tallest;
  }
  tallest = std::min(tallest, image.height);
  int64_t height = std::min<int64_t>(tallest, std::llrint(std::sqrt(least / aspect)));
  if (height < tallest) height += words.Below32(tallest - height + 1);
  if (of_height(height).area() < least) ++height;  // Rounding may have crossed a bound.
  if (of_height(height).area() > most) --height;
  Rectangle crop = of_height(height);
  if (crop.area() < least || crop.area() > most || crop.width > image.width ||
      crop.height > image.height || crop.width <= 0) {
    return std::nullopt;
  }
  if (crop.height < image.height) crop.top = words.Below32(image.height - crop.height);
  if (crop.width < image.width) crop.left = words.Below32(image.width - crop.width);
  return crop;
}

absl::StatusOr<std::vector<Rectangle>> ReadObjects(const Constraints& limits,
                                                   const Rectangle& image,
                                                   absl::Span<const float> corners) {
  BERTH_REQUIRE(!corners.empty() || limits.allows_no_objects,
                "No bounding boxes provided as input. Set use_image_if_no_bounding_boxes");
  if (corners.empty()) return std::vector{image};
  BERTH_REQUIRE(std::ranges::all_of(corners, [](float x) { return x >= 0 && x <= 1; }),
                "All bounding box coordinates must be in [0.0, 1.0]");
  std::vector<Rectangle> objects;
  for (size_t i = 0; i < corners.size(); i += 4) {
    const auto pixel = [&](int j) {
      return static_cast<int64_t>(corners[i + j] * (j % 2 == 0 ? image.height : image.width));
    };
    objects.push_back({pixel(0), pixel(1), pixel(2) - pixel(0), pixel(3) - pixel(1)});
  }
  return objects;
}

// Takes the image's shape, the objects, the share of one that must be covered, and a stream.
absl::StatusOr<HostTensors> SampleCrop(const Constraints& limits, absl::Span<const HostTensor> in) {
  const Rectangle image{0, 0, in[0].IntegerAt(0), in[0].IntegerAt(1)};
  BERTH_REQUIRE(
      std::min(image.height, image.width) > 0 && std::max(image.height, image.width) <= kMaxSide,
      "image height and width must be in [1, ", kMaxSide, "]: ", in[0].Summarize(3));
  BERTH_ASSIGN_OR_RETURN(const auto objects, ReadObjects(limits, image, in[1].values<float>()));
  RandomWords words(StreamIn(in[3]));
  Rectangle crop = image;
  for (int64_t attempt = 0; attempt < limits.attempts; ++attempt) {
    const std::optional<Rectangle> proposal = Propose(limits, image, words);
    const auto is_covered = [&](const Rectangle& object) {
      return object.area() >= 1 &&
             proposal->SharedArea(object) / object.area() >= in[2].DoubleAt(0);
    };
    if (proposal && std::ranges::any_of(objects, is_covered)) {
      crop = *proposal;
      break;
    }
  }
  const auto down = [&](int64_t y) { return static_cast<float>(y) / image.height; };
  const auto across = [&](int64_t x) { return static_cast<float>(x) / image.width; };
  return HostTensors{HostTensor::FromIntegers(in[0].dtype(), {3}, {crop.top, crop.left, 0}),
                     HostTensor::FromIntegers(in[0].dtype(), {3}, {crop.height, crop.width, -1}),
                     HostTensor::Of<float>({1, 1, 4}, {down(crop.top), across(crop.left),
                                                       down(crop.top + crop.height),
                                                       across(crop.left + crop.width)})};
}

absl::StatusOr<std::vector<float>> RangeAttribute(OpContext& op, std::string_view name,
                                                  std::vector<float> range, float least,
                                                  float most) {
  if (op.Has(name)) range = op.Floats(name);
  const auto admitted = [=](float x) { return x >= least && x <= most; };
  BERTH_REQUIRE(range.size() == 2 && std::ranges::all_of(range, admitted), name,
                " must be two numbers in [", least, ", ", most, "]");
  return range;
}

absl::Status SampleBox(OpContext& op) {
  Constraints limits{
      {}, {}, op.Int("max_attempts", 100), op.Bool("use_image_if_no_bounding_boxes", false)};
  BERTH_ASSIGN_OR_RETURN(limits.aspects, RangeAttribute(op, "aspect_ratio_range", {0.75, 1.33},
                                                        1 / kMaxAspect, kMaxAspect));
  BERTH_ASSIGN_OR_RETURN(limits.areas, RangeAttribute(op, "area_range", {0.05, 1}, 0, 1));
  BERTH_REQUIRE(limits.attempts > 0 && limits.attempts <= kMaxAttempts,
                "max_attempts must be in [1, ", kMaxAttempts, "], but is ", limits.attempts);
  const Value size = ExactInput(op, 0, "image_size", NumericInput(op, 0).dtype(), {3});
  const Value objects = ExactInput(op, 1, "bounding_boxes", DType::kFloat32,
                                   {op.input(1).dim(0), op.input(1).dim(1), 4});
  const Value coverage =
      op.input_count() > 2
          ? FloatInput(op, 2, 0)
          : op.builder().Scalar(DType::kFloat32, op.Float("min_object_covered", 0.1F));
  const Value stream = op.input_count() > 3 ? SeededStream(op, 3) : NodeStream(op, limits.attempts);
  const Type triple = Type::Tensor(size.dtype(), {3});
  return op.Return(op.builder().Compute(
      "sample a crop", {size, objects, coverage, stream},
      {triple, triple, Type::Tensor(DType::kFloat32, {1, 1, 4})},
      [limits](absl::Span<const HostTensor> in) { return SampleCrop(limits, in); }));
}

}  // namespace

void AddRandomBoxOps(OpTable& ops) {
  constexpr std::string_view kOutputs = "begin size bboxes";
  ops.Add("SampleDistortedBoundingBox", 2, SampleBox).Outputs(kOutputs).Stateful();
  ops.Add("SampleDistortedBoundingBoxV2", 3, SampleBox).Outputs(kOutputs).Stateful();
  ops.Add("StatelessSampleDistortedBoundingBox", 4, SampleBox).Outputs(kOutputs);
}

}  // namespace berth
