#include "core/rpc/tensor_chunks.h"

#include <utility>

#include "core/base/status.h"
#include "core/tensor/tensor_proto.h"

namespace berth {
namespace {

// For strings only. A numeric tensor is limited by its shape, which HostTensor::Allocate checks.
constexpr int64_t kMaxStringTensorBytes = int64_t{8} << 30;

}  // namespace

bool SendInChunks(const std::string& name, const HostTensor& tensor,
                  absl::FunctionRef<bool(v1::TensorChunk&&)> send) {
  v1::TensorChunk chunk;
  chunk.set_name(name);
  EncodeTensor(tensor, chunk.mutable_tensor());
  const absl::Cord content = chunk.tensor().tensor_content();
  for (size_t offset = 0;; offset += kChunkBytes) {
    const bool more = offset + kChunkBytes < content.size();
    chunk.mutable_tensor()->set_tensor_content(content.Subcord(offset, kChunkBytes));
    chunk.set_more(more);
    if (!send(std::exchange(chunk, {}))) return false;
    if (!more) return true;
  }
}

absl::Status ChunkAssembler::Add(const v1::TensorChunk& chunk) {
  absl::Status status = open_ ? Continue(chunk) : Begin(chunk);
  if (status.ok()) return status;
  return MakeError(status.code(), "tensor \"", tensors_.back().name, "\": ", status.message());
}

absl::StatusOr<std::vector<NamedTensor>> ChunkAssembler::Take() {
  if (open_) {
    return InvalidArgument("the stream ended within tensor \"", tensors_.back().name, "\"");
  }
  return std::exchange(tensors_, {});
}

absl::Status ChunkAssembler::Begin(const v1::TensorChunk& chunk) {
  HostTensor& tensor = tensors_.emplace_back(chunk.name(), HostTensor()).tensor;
  if (!chunk.more()) {
    BERTH_ASSIGN_OR_RETURN(tensor, DecodeTensor(chunk.tensor()));
    return absl::OkStatus();
  }
  BERTH_ASSIGN_OR_RETURN(const DType dtype, DTypeFromProto(chunk.tensor().dtype()));
  BERTH_ASSIGN_OR_RETURN(Shape shape, ShapeFromProto(chunk.tensor().tensor_shape()));
  received_bytes_ = 0;
  string_shape_.reset();
  if (dtype == DType::kString) {
    string_shape_ = std::move(shape);
  } else if (IsPlainData(dtype)) {
    BERTH_ASSIGN_OR_RETURN(tensor, HostTensor::Allocate(dtype, std::move(shape)));
  } else {
    return InvalidArgument("a tensor of type ", dtype, " cannot be sent");
  }
  return Continue(chunk);
}

absl::Status ChunkAssembler::Continue(const v1::TensorChunk& chunk) {
  HostTensor& tensor = tensors_.back().tensor;
  const absl::Cord& content = chunk.tensor().tensor_content();
  const int64_t offset = received_bytes_;
  received_bytes_ += static_cast<int64_t>(content.size());
  open_ = chunk.more();
  if (string_shape_) {
    if (received_bytes_ > kMaxStringTensorBytes) {
      return ResourceExhausted("a tensor of strings is limited to 8 GiB");
    }
    string_content_.Append(content);
    if (open_) return absl::OkStatus();
    BERTH_ASSIGN_OR_RETURN(
        tensor, DecodeContent(DType::kString, *string_shape_, std::exchange(string_content_, {})));
    return absl::OkStatus();
  }
  if (open_ ? received_bytes_ > tensor.bytes() : received_bytes_ != tensor.bytes()) {
    return InvalidArgument("a ", tensor.Describe(), " tensor takes ", tensor.bytes(),
                           " bytes, but ", received_bytes_, " were sent");
  }
  CopyContent(content, tensor, offset);
  return absl::OkStatus();
}

}  // namespace berth
