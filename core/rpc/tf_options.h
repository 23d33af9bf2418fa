#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/runtime/session.h"
#include "proto/tensorflow/master.pb.h"

namespace berth {

struct TfSessionOptions {
  SessionOptions session;
  std::string token;
};

// Berth's own options travel as keys of `device_count`, which every client can set, or in the
// target, as "grpc://HOST:PORT?token=T&state=NAME:1".
absl::StatusOr<TfSessionOptions> SessionOptionsFrom(
    const tensorflow::CreateSessionRequest& request);

}  // namespace berth
