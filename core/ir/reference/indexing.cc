// Gather, Scatter, Sort and Compact.

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <numeric>

#include "absl/container/fixed_array.h"
#include "core/ir/reference/dispatch.h"
#include "core/ir/reference/primitives.h"

namespace berth::reference {
namespace {

void GatherWeighted(const KernelSpec& spec, void* const* operands) {
  const Shape& shape = spec.inputs[0].shape;
  const int64_t taps = spec.inputs[2].shape[1];
  const auto* source = static_cast<const float*>(operands[0]);
  const auto* const weights = static_cast<const float*>(operands[2]);
  auto* output = static_cast<float*>(operands[3]);
  std::fill_n(output, spec.outputs[0].elements(), 0.0F);
  for (int64_t outer = 0; outer < shape[0]; ++outer, source += shape[1] * shape[2]) {
    for (int64_t i = 0; i < spec.inputs[1].elements(); ++i) {
      const int64_t row = IndexAt(operands[1], spec.inputs[1].dtype, i);
      for (int64_t column = 0; column < shape[2] && row >= 0 && row < shape[1]; ++column) {
        output[column] += weights[i] * source[row * shape[2] + column];
      }
      if ((i + 1) % taps == 0) output += shape[2];
    }
  }
}

void ScatterWeighted(const KernelSpec& spec, void* const* operands) {
  const DType index_type = spec.inputs[0].dtype;
  const int64_t columns = spec.outputs[0].shape[1];
  const auto* const source = static_cast<const float*>(operands[1]);
  const auto* const weights = static_cast<const float*>(operands[3]);
  auto* const output = static_cast<float*>(operands[4]);
  for (int64_t i = 0; i < spec.inputs[0].elements(); ++i) {
    const int64_t row = IndexAt(operands[0], index_type, i);
    const int64_t pick = IndexAt(operands[2], index_type, i);
    if (row < 0 || row >= spec.outputs[0].shape[0]) continue;
    if (pick < 0 || pick >= spec.inputs[1].shape[0]) continue;
    for (int64_t column = 0; column < columns; ++column) {
      output[row * columns + column] += weights[i] * source[pick * columns + column];
    }
  }
}

void CombineRow(Combiner combiner, DType dtype, const void* update, void* row, int64_t count) {
  if (combiner == Combiner::kReplace) {
    std::memcpy(row, update, count * SizeOf(dtype));
    return;
  }
  DispatchComputeType(dtype, [&]<typename T>(T) {
    DispatchCombiner(combiner, [&]<typename Formula>(Formula) {
      T* const totals = static_cast<T*>(row);
      std::transform(totals, totals + count, static_cast<const T*>(update), totals,
                     Formula::template Combine<T>);
    });
  });
}

template <typename T>
void SortRow(bool descending, absl::Span<const T> row, absl::Span<T> values, int64_t* positions) {
  absl::FixedArray<int64_t> order(row.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
    return descending ? scalar::SortsBefore(row[b], row[a]) : scalar::SortsBefore(row[a], row[b]);
  });
  for (size_t i = 0; i < values.size(); ++i) {
    positions[i] = order[i];
    values[i] = row[order[i]];
  }
}

}  // namespace

void Run(const Gather& /*gather*/, const KernelSpec& spec, void* const* operands) {
  if (spec.inputs.size() == 3) return GatherWeighted(spec, operands);
  const Shape& shape = spec.inputs[0].shape;
  const Layout& indices = spec.inputs[1];
  const int64_t row_bytes = shape[2] * SizeOf(spec.inputs[0].dtype);
  const auto* const source = static_cast<const std::byte*>(operands[0]);
  auto* output = static_cast<std::byte*>(operands[2]);
  for (int64_t outer = 0; outer < shape[0]; ++outer) {
    for (int64_t i = 0; i < indices.shape[0]; ++i, output += row_bytes) {
      const int64_t row = IndexAt(operands[1], indices.dtype, i);
      if (row >= 0 && row < shape[1]) {
        std::memcpy(output, source + (outer * shape[1] + row) * row_bytes, row_bytes);
      } else {
        std::memset(output, 0, row_bytes);
      }
    }
  }
}

void Run(const Scatter& scatter, const KernelSpec& spec, void* const* operands) {
  if (spec.inputs.size() == 4) return ScatterWeighted(spec, operands);
  const Layout& indices = spec.inputs[0];
  const Layout& target = spec.outputs[0];
  const int64_t row_bytes = target.shape[1] * SizeOf(target.dtype);
  for (int64_t i = 0; i < indices.shape[0]; ++i) {
    const int64_t row = IndexAt(operands[0], indices.dtype, i);
    if (row < 0 || row >= target.shape[0]) continue;
    CombineRow(scatter.combiner, target.dtype, static_cast<std::byte*>(operands[1]) + i * row_bytes,
               static_cast<std::byte*>(operands[2]) + row * row_bytes, target.shape[1]);
  }
}

void Run(const Sort& sort, const KernelSpec& spec, void* const* operands) {
  const auto length = static_cast<size_t>(spec.inputs[0].shape[1]);
  const auto kept = static_cast<size_t>(spec.outputs[0].shape[1]);
  DispatchComputeType(spec.inputs[0].dtype, [&]<typename T>(T) {
    for (int64_t row = 0; row < spec.inputs[0].shape[0]; ++row) {
      SortRow<T>(sort.descending,
                 absl::MakeSpan(static_cast<const T*>(operands[0]) + row * length, length),
                 absl::MakeSpan(static_cast<T*>(operands[1]) + row * kept, kept),
                 static_cast<int64_t*>(operands[2]) + row * kept);
    }
  });
}

void Run(const Compact& /*compact*/, const KernelSpec& spec, void* const* operands) {
  const auto* const flags = static_cast<const uint8_t*>(operands[0]);
  auto* output = static_cast<int64_t*>(operands[1]);
  const int64_t* const end = output + spec.outputs[0].elements();
  for (int64_t i = 0, count = spec.inputs[0].elements(); i < count && output != end; ++i) {
    if (flags[i] != 0) *output++ = i;
  }
}

}  // namespace berth::reference
