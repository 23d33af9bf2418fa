// Between TensorFlow's messages and the engine's types.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/frontends/tensorflow/session/graph_session.h"
#include "core/runtime/engine.h"
#include "proto/tensorflow/master.pb.h"
#include "server/tf_sessions.h"

namespace berth {

Callable CallableFrom(const tensorflow::CallableOptions& options);

absl::StatusOr<HostTensor> DecodeFeed(std::string_view name, const tensorflow::TensorProto& proto);

// Refuses fetches that would not fit in one message.
absl::Status CheckReplySize(const google::protobuf::MessageLite& reply);

// The host, and the GPU if the engine has one.
void ListDevices(const Engine& engine, tensorflow::ListDevicesResponse& response);

// What TensorFlow's timeline module turns into a Chrome trace.
void AddStepStats(const Engine& engine, const std::vector<TraceEvent>& trace,
                  tensorflow::RunMetadata& metadata);

}  // namespace berth
