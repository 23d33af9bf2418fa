#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/types/span.h"

namespace berth {

// A short list of sizes, strides or axes.
using Dims = absl::InlinedVector<int64_t, 5>;

// The sizes of a tensor, outermost first.
using Shape = Dims;

inline constexpr int kMaxRank = 32;

// Keeps every size in bytes, and sums of many of them, far from overflow.
inline constexpr int64_t kMaxElements = int64_t{1} << 52;

// Checks sizes that come from a client: none negative, within kMaxRank, and the product of the
// non-zero ones within kMaxElements.
absl::Status ValidateShape(absl::Span<const int64_t> shape);

// REQUIRES: the shape is valid.
inline int64_t NumElements(absl::Span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

// "[2,3]"
std::string ShapeString(absl::Span<const int64_t> shape);

// The shape to which NumPy's rules broadcast both, if there is one.
std::optional<Shape> BroadcastShapes(absl::Span<const int64_t> a, absl::Span<const int64_t> b);

// What a graph declares of a shape: the rank may be unknown, and an unknown size is -1.
struct PartialShape {
  std::optional<Shape> dims;

  bool IsComplete() const;
  bool Admits(absl::Span<const int64_t> shape) const;

  // "[?,3]", or "<unknown>".
  std::string ToString() const;

  bool operator==(const PartialShape&) const = default;
};

}  // namespace berth
