// Parts of a partitioned variable.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/tensor/host_tensor.h"
#include "core/tensor/shape.h"

namespace tensorflow {
class TensorSliceProto;
}

namespace berth {

// A box within a tensor.
struct TensorSlice {
  // As a length: all of the axis. Checkpoints tell it from the axis's size.
  static constexpr int64_t kWholeAxis = -1;

  Shape whole_shape;
  Dims starts;
  Dims lengths;

  static TensorSlice Whole(const Shape& shape);

  static TensorSlice Of(const tensorflow::TensorSliceProto& box, const Shape& whole_shape);

  // Reads the "300 2 150,150:-" of SaveV2 and RestoreV2: the whole shape, then each axis's start
  // and length. The empty text, which stands for a tensor that is not partitioned, gives nothing.
  static absl::StatusOr<std::optional<TensorSlice>> Parse(std::string_view text);

  // What such a text says of `tensor`, which must have the slice's shape.
  static absl::StatusOr<TensorSlice> ToSave(std::string_view name, std::string_view text,
                                            const HostTensor& tensor);

  // Whether the shape is valid and the box lies within it. The rest require that.
  bool IsValid() const;

  Shape shape() const;
  tensorflow::TensorSliceProto ToProto() const;

  // The key of this slice of the tensor `name` in a checkpoint's index.
  std::string Key(std::string_view name) const;

  // REQUIRES: the same whole shape.
  TensorSlice Intersect(const TensorSlice& other) const;
};

// Copies what two slices of one tensor have in common. Each tensor has its slice's shape.
void CopyOverlap(const TensorSlice& from, const HostTensor& source, const TensorSlice& to,
                 const HostTensor& destination);

}  // namespace berth
