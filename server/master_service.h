#pragma once

#include <memory>

#include "server/backend.h"

namespace grpc {
class Service;
}

namespace berth {

// tensorflow.MasterService, which stock TensorFlow clients call. `backend` must outlive it.
std::unique_ptr<grpc::Service> MakeMasterService(Backend& backend);

}  // namespace berth
