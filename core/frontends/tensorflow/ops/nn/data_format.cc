#include "core/frontends/tensorflow/ops/nn/data_format.h"

#include <algorithm>

#include "core/ir/builder/movement.h"

namespace berth {

DataFormat::DataFormat(OpContext& op) {
  const std::string name = op.String("data_format", "NHWC");
  channels_first_ = name == "NCHW" || name == "NCDHW" || name == "CHANNELS_FIRST";
  if (!channels_first_ && name != "NHWC" && name != "NDHWC" && name != "CHANNELS_LAST") {
    op.builder().Fail(
        InvalidArgument("Invalid data format \"", name, "\": use NHWC, NCHW, NDHWC or NCDHW"));
  }
}

Dims DataFormat::OtherAxes(int rank) const {
  Dims axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis != channel_axis(rank)) axes.push_back(axis);
  }
  return axes;
}

Value DataFormat::PerChannel(const Value& vector, int rank) const {
  Shape shape(rank - channel_axis(rank), 1);
  shape[0] = vector.elements();
  return Reshape(vector, shape);
}

Value DataFormat::ToChannelsLast(const Value& x) const {
  return channels_first_ ? MoveAxis(x, 1, x.rank() - 1) : x;
}

Value DataFormat::FromChannelsLast(const Value& x) const {
  return channels_first_ ? MoveAxis(x, x.rank() - 1, 1) : x;
}

Dims DataFormat::ToChannelsLast(Dims per_axis) const {
  if (channels_first_ && per_axis.size() > 2) {
    std::rotate(per_axis.begin() + 1, per_axis.begin() + 2, per_axis.end());
  }
  return per_axis;
}

}  // namespace berth
