// Ops that only need to know which axis holds the channels.

#include <algorithm>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/nn/data_format.h"
#include "core/frontends/tensorflow/ops/nn/nn_ops.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

absl::Status BiasAdd(OpContext& op) {
  const DataFormat format(op);
  const Value x = NumericInput(op, 0);
  const Value bias = NumericInput(op, 1);
  BERTH_REQUIRE(x.rank() >= 2, "Input tensor must be at least 2D: ", x.Describe());
  BERTH_REQUIRE(bias.rank() == 1, "Biases must be 1D: ", bias.Describe());
  BERTH_REQUIRE(
      bias.dim(0) == x.dim(format.channel_axis(x.rank())),
      "Must provide as many biases as the last dimension of the input tensor: ", bias.Describe(),
      " does not match axis ", format.channel_axis(x.rank()), " of ", x.Describe());
  return op.Return(x + format.PerChannel(bias, x.rank()));
}

absl::Status BiasAddGrad(OpContext& op) {
  const Value dy = NumericInput(op, 0);
  BERTH_REQUIRE(dy.rank() >= 2, "Input tensor must be at least 2D: ", dy.Describe());
  return op.Return(Sum(dy, DataFormat(op).OtherAxes(dy.rank())));
}

// Two spellings of the same axes, such as NHWC and NCHW.
struct Relabeling {
  std::string from;
  std::string to;
};

absl::StatusOr<Relabeling> ReadRelabeling(OpContext& op) {
  Relabeling formats{op.String("src_format", "NHWC"), op.String("dst_format", "NCHW")};
  const auto& [from, to] = formats;
  BERTH_REQUIRE(from.size() == 4 || from.size() == 5,
                "Source format must be of length 4 or 5, but is \"", from, "\"");
  BERTH_REQUIRE(std::ranges::is_permutation(from, to),
                "Destination and source format must determine a permutation, got \"", from,
                "\" and \"", to, "\"");
  return formats;
}

// For each letter of `letters`, its position in `format`.
Value PositionsIn(Builder& builder, DType dtype, std::string_view format,
                  std::string_view letters) {
  Dims positions;
  for (const char letter : letters) positions.push_back(static_cast<int64_t>(format.find(letter)));
  return builder.Integers(dtype, positions);
}

absl::Status DataFormatDimMap(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Relabeling formats, ReadRelabeling(op));
  const Value axes = IndexInput(op, 0);
  const int64_t rank = std::ssize(formats.from);
  return op.Return(Take(PositionsIn(op.builder(), axes.dtype(), formats.to, formats.from),
                        (axes + rank) % rank));
}

absl::Status DataFormatVecPermute(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(Relabeling formats, ReadRelabeling(op));
  const Value x = IndexInput(op, 0);
  if (x.dim(0) == std::ssize(formats.from) - 2) {
    const auto is_not_spatial = [](char letter) { return letter == 'N' || letter == 'C'; };
    std::erase_if(formats.from, is_not_spatial);
    std::erase_if(formats.to, is_not_spatial);
  }
  BERTH_REQUIRE(
      (x.rank() == 1 || (x.rank() == 2 && x.dim(1) == 2)) && x.dim(0) == std::ssize(formats.from),
      "the input must have an entry or a pair for each axis of \"", formats.from, "\", but is ",
      x.Describe());
  return op.Return(Take(x, PositionsIn(op.builder(), DType::kInt32, formats.from, formats.to)));
}

}  // namespace

void AddChannelOps(OpTable& ops) {
  ops.Add("BiasAdd", 2, BiasAdd);
  ops.Add("BiasAddV1", 2, BiasAdd);
  ops.Add("BiasAddGrad", 1, BiasAddGrad);
  ops.Add("DataFormatDimMap", 1, DataFormatDimMap);
  ops.Add("DataFormatVecPermute", 1, DataFormatVecPermute);
}

}  // namespace berth
