// What the server and `berth connect` ask of gRPC.
#pragma once

#include <cstdint>
#include <limits>

#include "grpcpp/server_builder.h"

namespace berth {

// The most that Protocol Buffers can parse.
inline constexpr int kMaxMessageBytes = std::numeric_limits<int32_t>::max();

inline void ConfigureForTensorFlow(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // TensorFlow 1.1 logs an error for each one that is advertised.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
}

}  // namespace berth
