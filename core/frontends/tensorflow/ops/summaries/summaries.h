// Each function makes a serialized Summary from a node's inputs. Its integers are their positions.
#pragma once

#include "core/frontends/tensorflow/ops/op_context.h"

namespace berth {

// The data follows the tag. After it may come an image's bad color, and comes a clip's sample rate.
absl::StatusOr<Value> ScalarSummary(OpContext& op, int tag);
absl::StatusOr<Value> HistogramSummary(OpContext& op, int tag);
absl::StatusOr<Value> ImageSummary(OpContext& op, int tag);
absl::StatusOr<Value> AudioSummary(OpContext& op, int tag);

absl::StatusOr<Value> TensorSummary(OpContext& op, int tag, int tensor, int metadata);

// Goes by the name of the node.
absl::StatusOr<Value> UntaggedSummary(OpContext& op, int tensor);

// Of all the serialized summaries from that input on.
absl::StatusOr<Value> MergedSummary(OpContext& op, int first);

}  // namespace berth
