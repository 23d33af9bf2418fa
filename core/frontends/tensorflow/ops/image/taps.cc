#include "core/frontends/tensorflow/ops/image/taps.h"

#include <algorithm>

#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {

void Taps::Add(int64_t output, int64_t input, float weight) {
  entries_.push_back({output, std::clamp<int64_t>(input, 0, inputs_ - 1), weight});
}

Taps Taps::Transposed() const {
  Taps transposed(outputs_, inputs_);
  for (const Entry& entry : entries_) transposed.Add(entry.input, entry.output, entry.weight);
  return transposed;
}

Value Taps::Apply(const Value& x, int axis) const {
  Builder& builder = x.builder();
  std::vector<int64_t> counts(outputs_);
  int64_t width = 1;
  for (const Entry& entry : entries_) width = std::max(width, ++counts[entry.output]);
  if (width * outputs_ > kMaxEntries) {
    return builder.Fail(InvalidArgument("resizing ", inputs_, " cells to ", outputs_,
                                        " takes more than ", kMaxEntries, " weights"));
  }
  // Tables [outputs, width]. A place that an output does not use gathers zeros.
  const HostTensor inputs(DType::kInt32, {outputs_, width});
  const HostTensor weights(DType::kFloat32, {outputs_, width});
  std::ranges::fill(inputs.values<int32_t>(), -1);
  for (const Entry& entry : entries_) {
    const int64_t place = entry.output * width + --counts[entry.output];
    inputs.values<int32_t>()[place] = static_cast<int32_t>(entry.input);
    weights.values<float>()[place] = entry.weight;
  }
  const bool only_copies =
      std::ranges::all_of(entries_, [](const Entry& entry) { return entry.weight == 1; });
  if (x.dtype() == DType::kFloat32 && (width > 1 || !only_copies)) {
    return TakeWeighted(x, builder.Constant(inputs), builder.Constant(weights), axis);
  }
  Value gathered = Take(x, builder.Constant(inputs), axis);
  Shape spread = weights.shape();
  spread.resize(std::max(2, gathered.rank() - axis), 1);
  if (!only_copies)
    gathered = gathered * Cast(builder.Constant(weights.Reshaped(spread)), x.dtype());
  return width == 1 ? Squeeze(gathered, axis + 1) : Sum(gathered, {axis + 1});
}

}  // namespace berth
