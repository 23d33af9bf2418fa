// The Check and Run calls of the Berth service, apart from their transport.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/frontends/tensorflow/session/graph_session.h"
#include "core/rpc/tensor_chunks.h"
#include "core/runtime/engine.h"
#include "proto/berth/v1/api.pb.h"

namespace berth {

// `error` with the diagnoses or the memory report that it carries.
v1::Failure ToFailure(const absl::Status& error);

v1::CheckResponse CheckStep(const Engine& engine, GraphSession& session,
                            const v1::CheckRequest& request, const Cancellation& cancellation);

// SendInChunks, with a preview in the first chunk.
bool SendWithPreview(const std::string& name, const HostTensor& tensor,
                     absl::FunctionRef<bool(v1::TensorChunk&&)> send);

struct RunCall {
  // Returns false if the client has gone. `last` says that nothing will follow a success.
  using Send = absl::FunctionRef<bool(v1::RunResponse&& response, bool last)>;

  const v1::RunRequest& request;  // Its feeds are not read.
  const std::vector<NamedTensor>& feeds;

  // Called before each step, for its cancellation. An error ends the call.
  absl::FunctionRef<absl::StatusOr<Cancellation>()> begin_step;

  Send send;
};

// Sends every event but a failure, which it returns.
absl::Status RunSteps(const Engine& engine, GraphSession& session, const RunCall& call);

}  // namespace berth
