#pragma once

#include <memory>

#include "server/backend.h"

namespace grpc {
class Service;
}

namespace berth {

// berth.v1.Tensors. `backend` must outlive it.
std::unique_ptr<grpc::Service> MakeTensorService(Backend& backend);

}  // namespace berth
