// The last stage of a beam search: each beam's tokens are traced back through its parents.

#include <algorithm>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/nn/nn_ops.h"

namespace berth {
namespace {

// Of int32 tensors [time, batch, width].
class Beams {
 public:
  Beams(const HostTensor& tokens, const HostTensor& parents, int32_t end_token)
      : tokens_(tokens.values<int32_t>()),
        parents_(parents.values<int32_t>()),
        end_token_(end_token),
        traced_(DType::kInt32, tokens.shape()) {
    std::ranges::fill(traced_.values<int32_t>(), end_token);
  }

  absl::Status Trace(int64_t batch, int64_t beam, int64_t length) {
    const absl::Span<int32_t> traced = traced_.values<int32_t>();
    int64_t parent = beam;
    for (int64_t t = length; t-- > 0;) {
      BERTH_REQUIRE(parent >= 0 && parent < traced_.shape()[2], "Saw invalid parent id ", parent,
                    " at (batch, time, beam) == (", batch, ", ", t, ", ", beam, ")");
      traced[At(t, batch, beam)] = tokens_[At(t, batch, parent)];
      parent = parents_[At(t, batch, parent)];
    }
    for (int64_t t = 1; t < length; ++t) {
      if (traced[At(t - 1, batch, beam)] == end_token_) traced[At(t, batch, beam)] = end_token_;
    }
    return absl::OkStatus();
  }

  const HostTensor& traced() const { return traced_; }

 private:
  int64_t At(int64_t t, int64_t batch, int64_t beam) const {
    return (t * traced_.shape()[1] + batch) * traced_.shape()[2] + beam;
  }

  absl::Span<const int32_t> tokens_;
  absl::Span<const int32_t> parents_;
  int32_t end_token_;
  HostTensor traced_;
};

absl::StatusOr<HostTensors> TraceAll(absl::Span<const HostTensor> in) {
  const Shape& shape = in[0].shape();
  if (in[0].elements() == 0) return HostTensors{in[0]};
  Beams beams(in[0], in[1], in[3].values<int32_t>()[0]);
  for (int64_t batch = 0; batch < shape[1]; ++batch) {
    const int64_t length = std::min(shape[0], in[2].IntegerAt(batch));
    for (int64_t beam = 0; beam < shape[2]; ++beam) {
      BERTH_RETURN_IF_ERROR(beams.Trace(batch, beam, length));
    }
  }
  return HostTensors{beams.traced()};
}

absl::Status GatherTree(OpContext& op) {
  const Value tokens = IndexInput(op, 0, 3);
  return op.Return(op.builder().Compute(
      "trace beams",
      {ExactInput(op, 0, "step_ids", DType::kInt32, tokens.shape()),
       ExactInput(op, 1, "parent_ids", DType::kInt32, tokens.shape()),
       ExactInput(op, 2, "max_sequence_lengths", DType::kInt32, {tokens.dim(1)}),
       ExactInput(op, 3, "end_token", DType::kInt32, {})},
      {Type::Tensor(DType::kInt32, tokens.shape())}, TraceAll));
}

}  // namespace

void AddGatherTreeOps(OpTable& ops) { ops.Add("GatherTree", 4, GatherTree); }

}  // namespace berth
