#pragma once

#include "core/frontends/tensorflow/ops/op_context.h"

namespace berth {

// Where the channels of a tensor [batch, ...] lie: on the last axis (NHWC) or the second (NCHW).
class DataFormat {
 public:
  // From the node's `data_format`. A bad one is recorded in the builder.
  explicit DataFormat(OpContext& op);

  // Of a tensor of this rank. A vector holds only channels.
  int channel_axis(int rank) const { return channels_first_ && rank > 1 ? 1 : rank - 1; }

  // The axes besides that of the channels.
  Dims OtherAxes(int rank) const;

  // A vector of one number a channel, shaped so that it broadcasts against a tensor of `rank`.
  Value PerChannel(const Value& vector, int rank) const;

  // Views of a tensor in this format with its channels last, and the other way around.
  Value ToChannelsLast(const Value& x) const;
  Value FromChannelsLast(const Value& x) const;

  // Reorders a list that has an entry for each axis, such as a shape or strides.
  Dims ToChannelsLast(Dims per_axis) const;

 private:
  bool channels_first_ = false;
};

}  // namespace berth
