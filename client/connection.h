// Not in the client library's interface, so that its users need no gRPC headers.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <utility>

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

  explicit Connection(const std::shared_ptr<grpc::Channel>& channel, std::string name = "",
                      std::string token = "")
      : channel_(channel),
        stub_(v1::Berth::NewStub(channel)),
        name_(std::move(name)),
        token_(std::move(token)) {}

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  Stub& stub() { return *stub_; }

  // Such as "grpcs://gpu1:2222".
  const std::string& name() const { return name_; }

  // Every call's context goes through this.
  void Authorize(grpc::ClientContext& context) const {
    if (!token_.empty()) context.AddMetadata("authorization", "Bearer " + token_);
  }

  // One request and one reply. A timeout of zero is none.
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request, std::chrono::seconds timeout = {}) {
    grpc::ClientContext context;
    Authorize(context);
    if (timeout.count() > 0) context.set_deadline(std::chrono::system_clock::now() + timeout);
    Response response;
    const grpc::Status status = (stub().*method)(&context, request, &response);
    if (!status.ok()) return FromGrpc(status);
    return response;
  }

 private:
  const std::shared_ptr<grpc::Channel> channel_;
  const std::unique_ptr<Stub> stub_;
  const std::string name_;
  const std::string token_;
};

// For calls that a working server answers at once.
inline constexpr std::chrono::seconds kPromptly(10);

}  // namespace berth
