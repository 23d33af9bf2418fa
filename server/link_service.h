#pragma once

#include <memory>

#include "server/backend.h"

namespace grpc {
class Service;
}

namespace berth {

// berth.v1.Link. `backend` must outlive it.
std::unique_ptr<grpc::Service> MakeLinkService(Backend& backend);

}  // namespace berth
