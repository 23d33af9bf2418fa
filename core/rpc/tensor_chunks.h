// Tensors of any size over a stream of small messages. Both ends of the Berth service use this.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "core/tensor/named_tensor.h"
#include "proto/berth/v1/api.pb.h"

namespace berth {

// Well under the 4 MiB that gRPC clients accept by default.
inline constexpr int64_t kChunkBytes = int64_t{1} << 20;

// When a step is only checked, the elements of a larger feed are neither sent nor looked at.
inline constexpr int64_t kMaxCheckedBytes = int64_t{64} << 10;

// Hands `send` the chunks of a tensor, which share its elements, for as long as it returns true.
// Returns whether all were sent.
bool SendInChunks(const std::string& name, const HostTensor& tensor,
                  absl::FunctionRef<bool(v1::TensorChunk&&)> send);

// Puts tensors together again, copying each chunk into its place as it comes.
class ChunkAssembler {
 public:
  // After an error the assembler must not be used.
  absl::Status Add(const v1::TensorChunk& chunk);

  // The tensors added since the last call. An error if the last of them lacks a chunk.
  absl::StatusOr<std::vector<NamedTensor>> Take();

 private:
  absl::Status Begin(const v1::TensorChunk& chunk);
  absl::Status Continue(const v1::TensorChunk& chunk);

  std::vector<NamedTensor> tensors_;

  // Whether the last tensor awaits chunks, and what has come of it. Numbers go straight into the
  // tensor; strings wait here, since their layout is known only at the end.
  bool open_ = false;
  int64_t received_bytes_ = 0;
  std::optional<Shape> string_shape_;
  absl::Cord string_content_;
};

}  // namespace berth
