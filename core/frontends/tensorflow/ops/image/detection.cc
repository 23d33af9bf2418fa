// The ops that select among detected boxes.

#include <algorithm>
#include <functional>

#include "core/frontends/tensorflow/ops/image/image_ops.h"
#include "core/frontends/tensorflow/ops/image/suppression.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/long_computation.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

constexpr int64_t kMaxPaddedDetections = int64_t{1} << 24;

Value Float32Input(OpContext& op, int i, int rank) {
  return Cast(FloatInput(op, i, rank), DType::kFloat32);
}

Corners BoxAt(const HostTensor& boxes, int64_t position) {
  return boxes.values<float>().subspan(4 * position, 4);
}

// From the scalars that the op's version has: the limit, the two thresholds and sigma.
absl::StatusOr<SuppressionRule> ReadRule(absl::Span<const HostTensor> scalars, bool of_boxes) {
  SuppressionRule rule;
  rule.limit = scalars[0].IntegerAt(0);
  rule.overlap_threshold = scalars[1].values<float>()[0];
  if (scalars.size() > 2) rule.score_threshold = scalars[2].values<float>()[0];
  if (scalars.size() > 3) rule.sigma = scalars[3].values<float>()[0];
  BERTH_REQUIRE(rule.limit >= 0, "max_output_size must be non-negative, but is ", rule.limit);
  BERTH_REQUIRE(!of_boxes || (rule.overlap_threshold >= 0 && rule.overlap_threshold <= 1),
                "iou_threshold must be in [0, 1], but is ", rule.overlap_threshold);
  BERTH_REQUIRE(rule.sigma >= 0, "soft_nms_sigma_data must be >= 0, but is ", rule.sigma);
  return rule;
}

struct Variant {
  bool of_boxes = true;  // Otherwise input 0 is the matrix of their overlaps.
  bool gives_scores = false;
  bool gives_count = false;
};

// Takes the boxes, the scores and the rule. Results have `padded` entries, if that is given.
absl::StatusOr<HostTensors> SelectBoxes(Variant variant, std::optional<int64_t> padded,
                                        DType score_type, absl::Span<const HostTensor> in,
                                        const Stop& stop) {
  BERTH_ASSIGN_OR_RETURN(const SuppressionRule rule, ReadRule(in.subspan(2), variant.of_boxes));
  const absl::Span<const float> scores = in[1].values<float>();
  const auto overlap = [&](int64_t a, int64_t b) {
    return variant.of_boxes ? IntersectionOverUnion(BoxAt(in[0], a), BoxAt(in[0], b))
                            : in[0].values<float>()[a * scores.size() + b];
  };
  const std::vector<Detection> kept = Suppress(scores, rule, overlap, stop);
  const Shape shape = {padded.value_or(std::ssize(kept))};
  HostTensors results = {HostTensor(DType::kInt32, shape), HostTensor(score_type, shape)};
  for (int64_t i = 0; i < std::ssize(kept); ++i) {
    results[0].values<int32_t>()[i] = static_cast<int32_t>(kept[i].box);
    results[1].SetDouble(i, kept[i].score);
  }
  if (!variant.gives_scores) results.pop_back();
  if (variant.gives_count) results.push_back(HostTensor::Scalar(static_cast<int32_t>(kept.size())));
  return results;
}

absl::StatusOr<int64_t> PaddedSize(OpContext& op, int i) {
  BERTH_ASSIGN_OR_RETURN(const int64_t size, op.KnownInteger(i));
  BERTH_REQUIRE(size >= 0 && size <= kMaxPaddedDetections,
                "the number of detections must be in [0, ", kMaxPaddedDetections, "], but is ",
                size);
  return size;
}

absl::Status NonMaxSuppression(OpContext& op, Variant variant) {
  std::vector<Value> arguments = {Float32Input(op, 0, 2), Float32Input(op, 1, 1),
                                  IndexInput(op, 2, 0)};
  const int64_t count = arguments[1].dim(0);
  const Shape expected = {count, variant.of_boxes ? 4 : count};
  BERTH_REQUIRE(arguments[0].shape() == expected, "input 0 must be ", ShapeString(expected),
                " for ", count, " scores, but is ", ShapeString(arguments[0].shape()));
  for (int i = 3; i < op.input_count(); ++i) arguments.push_back(Float32Input(op, i, 0));
  if (op.input_count() == 3) {
    arguments.push_back(op.builder().Scalar(DType::kFloat32, op.Float("iou_threshold", 0.5F)));
  }
  std::optional<int64_t> padded;
  if (op.Bool("pad_to_max_output_size", false)) {
    BERTH_ASSIGN_OR_RETURN(padded, PaddedSize(op, 2));
  }
  const auto list_of = [&](DType dtype) {
    return padded ? Type::Tensor(dtype, {*padded}) : Type::OpenTensor(dtype);
  };
  const DType score_type = op.input(1).dtype();
  std::vector<Type> types = {list_of(DType::kInt32)};
  if (variant.gives_scores) types.push_back(list_of(score_type));
  if (variant.gives_count) types.push_back(Type::Tensor(DType::kInt32, {}));
  const auto select = [=](absl::Span<const HostTensor> in, const Stop& stop) {
    return SelectBoxes(variant, padded, score_type, in, stop);
  };
  return op.Return(ComputeUntilStopped(op, arguments, types, select));
}

struct Finding : Detection {
  int64_t label;
};

// The detections of all classes in one image, the best first. `scores` is [classes, boxes], and
// `boxes` is [boxes, 1 or classes, 4].
std::vector<Finding> FindInImage(const HostTensor& boxes, const HostTensor& scores,
                                 const SuppressionRule& rule, const Stop& stop) {
  const int64_t variants = boxes.shape()[1];
  std::vector<Finding> findings;
  for (int64_t label = 0; label < scores.shape()[0]; ++label) {
    const auto position = [&](int64_t box) { return box * variants + (variants > 1 ? label : 0); };
    const auto overlap = [&](int64_t a, int64_t b) {
      return IntersectionOverUnion(BoxAt(boxes, position(a)), BoxAt(boxes, position(b)));
    };
    for (const Detection& kept : Suppress(scores.Row(label).values<float>(), rule, overlap, stop)) {
      findings.push_back({{position(kept.box), kept.score}, label});
    }
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::score);
  return findings;
}

// Takes the boxes, the scores [batch, classes, boxes] and the rule.
absl::StatusOr<HostTensors> SelectInBatch(int64_t size, absl::Span<const HostTensor> in,
                                          const Stop& stop) {
  BERTH_ASSIGN_OR_RETURN(const SuppressionRule rule, ReadRule(in.subspan(2), true));
  const int64_t batch = in[0].shape()[0];
  const HostTensor boxes(DType::kFloat32, {batch, size, 4});
  const HostTensor scores(DType::kFloat32, {batch, size});
  const HostTensor labels(DType::kFloat32, {batch, size});
  const HostTensor counts(DType::kInt32, {batch});
  for (int64_t image = 0; image < batch && in[1].elements() > 0; ++image) {
    const HostTensor candidates = in[0].Row(image);
    const std::vector<Finding> findings = FindInImage(candidates, in[1].Row(image), rule, stop);
    const int64_t count = std::min(size, std::ssize(findings));
    counts.values<int32_t>()[image] = static_cast<int32_t>(count);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t at = image * size + i;
      std::ranges::copy(BoxAt(candidates, findings[i].box), &boxes.values<float>()[4 * at]);
      scores.values<float>()[at] = findings[i].score;
      labels.values<float>()[at] = static_cast<float>(findings[i].label);
    }
  }
  return HostTensors{boxes, scores, labels, counts};
}

absl::Status CombinedSuppression(OpContext& op) {
  const Value boxes = Float32Input(op, 0, 4);
  const Value scores = Float32Input(op, 1, 3);
  const int64_t batch = scores.dim(0);
  const int64_t classes = scores.dim(2);
  BERTH_REQUIRE((boxes.shape() == Shape{batch, scores.dim(1), boxes.dim(2) == 1 ? 1 : classes, 4}),
                "boxes ", boxes.Describe(), " do not fit scores ", scores.Describe());
  BERTH_ASSIGN_OR_RETURN(const int64_t per_class, PaddedSize(op, 2));
  BERTH_ASSIGN_OR_RETURN(int64_t size, PaddedSize(op, 3));
  BERTH_REQUIRE(per_class > 0 && size > 0,
                "max_size_per_class and max_total_size must be positive");
  if (op.Bool("pad_per_class", false)) size = std::min(size, per_class * std::min(classes, size));
  BERTH_REQUIRE(batch <= kMaxPaddedDetections / std::max<int64_t>(size, 1), "a batch may have ",
                kMaxPaddedDetections, " detections, not ", batch, " times ", size);
  const Type list = Type::Tensor(DType::kFloat32, {batch, size});
  std::vector<Value> results = ComputeUntilStopped(
      op,
      {boxes, MoveAxis(scores, 2, 1), op.input(2), Float32Input(op, 4, 0), Float32Input(op, 5, 0)},
      {Type::Tensor(DType::kFloat32, {batch, size, 4}), list, list,
       Type::Tensor(DType::kInt32, {batch})},
      std::bind_front(SelectInBatch, size));
  if (op.Bool("clip_boxes", true)) results[0] = Min(Max(results[0], 0), 1);
  return op.Return(std::move(results));
}

}  // namespace

void AddDetectionOps(OpTable& ops) {
  const auto add = [&](const std::string& suffix, int inputs, Variant variant) -> OpDefinition& {
    return ops.Add("NonMaxSuppression" + suffix, inputs,
                   [variant](OpContext& op) { return NonMaxSuppression(op, variant); });
  };
  add("", 3, {});
  add("V2", 4, {});
  add("V3", 5, {});
  add("V4", 5, {.gives_count = true}).Outputs("selected_indices valid_outputs");
  add("V5", 6, {.gives_scores = true, .gives_count = true})
      .Outputs("selected_indices selected_scores valid_outputs");
  add("WithOverlaps", 5, {.of_boxes = false});
  ops.Add("CombinedNonMaxSuppression", 6, CombinedSuppression)
      .Outputs("nmsed_boxes nmsed_scores nmsed_classes valid_detections");
}

}  // namespace berth
