#pragma once

#include <memory>

#include "server/backend.h"

namespace grpc {
class Service;
}

namespace berth {

// berth.v1.Berth, as proto/berth/v1/service.proto describes it. `backend` must outlive it.
std::unique_ptr<grpc::Service> MakeBerthService(Backend& backend);

}  // namespace berth
