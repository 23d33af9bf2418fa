#pragma once

#include <memory>

#include "server/backend.h"
#include "server/request_ids.h"
#include "server/tf_sessions.h"

namespace grpc {
class Service;
}

namespace berth {

// What the MasterServices of one server's ports share.
struct MasterState {
  RequestIds request_ids;
  TfSessions sessions;
};

// tensorflow.MasterService, which stock TensorFlow clients call. The arguments must outlive it.
std::unique_ptr<grpc::Service> MakeMasterService(Backend& backend, MasterState& state);

}  // namespace berth
