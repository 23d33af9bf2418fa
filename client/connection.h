// Private to the client library, so that its users need no gRPC headers.
#pragma once

#include <chrono>
#include <memory>

#include "absl/status/statusor.h"
#include "grpcpp/channel.h"
#include "proto/berth/v1/service.grpc.pb.h"

namespace berth {

inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

class Connection {
 public:
  using Stub = v1::Berth::Stub;

  explicit Connection(const std::shared_ptr<grpc::Channel>& channel)
      : stub_(v1::Berth::NewStub(channel)) {}

  Stub& stub() { return *stub_; }

  // One request and one reply. A timeout of zero is none.
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request, std::chrono::seconds timeout = {}) {
    grpc::ClientContext context;
    if (timeout.count() > 0) context.set_deadline(std::chrono::system_clock::now() + timeout);
    Response response;
    const grpc::Status status = (stub().*method)(&context, request, &response);
    if (!status.ok()) return FromGrpc(status);
    return response;
  }

 private:
  const std::unique_ptr<Stub> stub_;
};

// For calls that a working server answers at once.
inline constexpr std::chrono::seconds kPromptly(10);

}  // namespace berth
