// Tensors to and from TensorFlow's encodings. Decoding trusts nothing in its input.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "core/tensor/host_tensor.h"
#include "proto/tensorflow/tensor.pb.h"

namespace berth {

// A few typed values can stand for a tensor of any size. They are repeated up to this many bytes,
// which is what one message could have carried in full.
inline constexpr int64_t kMaxExpandedBytes = int64_t{1} << 31;

// A reference type gives its base. Unimplemented for a type of TensorFlow's that Berth lacks.
absl::StatusOr<DType> DTypeFromProto(int data_type);
tensorflow::DataType DTypeToProto(DType dtype);

// Refuses unknown sizes.
absl::StatusOr<Shape> ShapeFromProto(const tensorflow::TensorShapeProto& proto);
absl::StatusOr<PartialShape> PartialShapeFromProto(const tensorflow::TensorShapeProto& proto);
tensorflow::TensorShapeProto ShapeToProto(absl::Span<const int64_t> shape);

// Reads `tensor_content` or the typed values, copying each byte once.
absl::StatusOr<HostTensor> DecodeTensor(const tensorflow::TensorProto& proto);

// Whether the encoding says that all elements are equal, as that of tf.zeros does. Such a tensor
// need not be expanded: DecodeUniformValue gives its one value as a scalar.
bool IsUniform(const tensorflow::TensorProto& proto);
absl::StatusOr<HostTensor> DecodeUniformValue(const tensorflow::TensorProto& proto);

// Writes `tensor_content`, which shares the elements of a large numeric tensor.
void EncodeTensor(const HostTensor& tensor, tensorflow::TensorProto* proto);

// The bytes of `tensor_content` alone.
absl::StatusOr<HostTensor> DecodeContent(DType dtype, Shape shape, const absl::Cord& content);
absl::Cord EncodeContent(const HostTensor& tensor);

// Decodes a part of `tensor_content` into a numeric or bool tensor, from the byte at `offset` on.
// REQUIRES: it fits.
void CopyContent(const absl::Cord& content, const HostTensor& tensor, int64_t offset);

}  // namespace berth
