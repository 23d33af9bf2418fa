#pragma once

#include <cstdint>
#include <optional>

#include "absl/types/span.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace berth {

// How a tensor's elements lie relative to the address of its first one. Strides count elements; a
// stride may be zero (a broadcast) or negative (a reversal). The stride of an axis of size 1 has
// no meaning.
struct Layout {
  DType dtype = DType::kInvalid;
  Shape shape;
  Dims strides;

  // Row-major with no gaps.
  static Layout Dense(DType dtype, absl::Span<const int64_t> shape);

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t elements() const { return NumElements(shape); }

  bool IsDense() const;

  // Whether all positions name the same element.
  bool IsUniform() const;

  // The same elements in the same row-major order under another shape, if strides can say that.
  // REQUIRES: the shapes have equally many elements.
  std::optional<Layout> Reshaped(absl::Span<const int64_t> new_shape) const;

  // The same bytes with a last axis of the real and the imaginary part. REQUIRES: it is complex.
  Layout Parts() const;

  // Ignores the strides of axes of size 1.
  bool operator==(const Layout& other) const;
};

// Rewrites layouts of one shape to the fewest axes that visit the same elements in the same order.
// Axes before `boundary` are never joined with those from it on. Returns how many axes now lie
// before the boundary. Axes of size 1 vanish, so the rank may become 0.
int CoalesceAxes(absl::Span<Layout> layouts, int boundary = 0);

}  // namespace berth
