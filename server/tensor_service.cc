#include "server/tensor_service.h"

#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/frontends/torch/tensor_session.h"
#include "proto/berth/v1/tensors.grpc.pb.h"
#include "server/berth_steps.h"
#include "server/call.h"

namespace berth {
namespace {

constexpr int kTensorsVersion = 1;

// One call of Use.
class TensorCall {
 public:
  using Stream = grpc::ServerReaderWriter<v1::TensorReply, v1::TensorRequest>;

  TensorCall(Backend& backend, const grpc::ServerContext& context, Stream& stream)
      : backend_(backend), context_(context), stream_(stream) {}

  absl::Status Serve() {
    BERTH_ASSIGN_OR_RETURN(caller_, Identify(backend_, context_, TokenOf(context_)));
    BERTH_ASSIGN_OR_RETURN(const Gate::Pass pass,
                           backend_.link_gate().Enter(caller_->account->name()));
    v1::TensorRequest request;
    if (!stream_.Read(&request) || request.hello().version() != kTensorsVersion) {
      return InvalidArgument("this server speaks version ", kTensorsVersion,
                             " of berth.v1.Tensors, and the client ", request.hello().version(),
                             ". Install the client of the server's release.");
    }
    const bool is_local = backend_.IsProcess(SourceOf(context_), request.hello().process_id());
    BERTH_RETURN_IF_ERROR(Greet(request.hello().session_handle()));
    while (stream_.Read(&request) && !request.close()) BERTH_RETURN_IF_ERROR(Apply(request));
    // On one machine, a connection breaks only when one of its ends does.
    const bool has_ended = request.close() || (is_local && backend_.gate().CheckOpen().ok());
    return has_ended ? backend_.Close(*caller_, handle_, PeerOf(context_)) : absl::OkStatus();
  }

 private:
  absl::Status Greet(const std::string& handle) {
    handle_ = handle;
    if (handle.empty()) {
      BERTH_ASSIGN_OR_RETURN(handle_, backend_.OpenTensors(caller_, PeerOf(context_)));
    }
    BERTH_RETURN_IF_ERROR(backend_.EnterTensors(caller_, handle_).status());
    v1::TensorReply reply;
    reply.set_session_handle(handle_);
    for (std::string& name : TensorSession::OpNames()) reply.add_ops(std::move(name));
    stream_.Write(reply);
    return absl::OkStatus();
  }

  absl::Status Apply(v1::TensorRequest& request) {
    BERTH_ASSIGN_OR_RETURN(const TensorVisit visit, backend_.EnterTensors(caller_, handle_));
    // A run always ends, so it goes on when the connection breaks: the client may come back.
    const Cancellation cancellation{.poll = [&] {
      return caller_->Check().ok() ? visit.pass->CheckPatient() : caller_->Check();
    }};
    v1::TensorReply reply;
    reply.set_number(request.number());
    const absl::Status status =
        visit.session->Apply(request, cancellation, [&](std::string piece, bool is_last) {
          reply.set_data(std::move(piece));
          reply.set_is_last(is_last);
          return stream_.Write(reply);
        });
    if (status.ok() || !request.has_read()) return status;
    reply.clear_data();
    reply.set_is_last(true);
    *reply.mutable_failure() = ToFailure(status);
    stream_.Write(reply);
    return absl::OkStatus();
  }

  Backend& backend_;
  const grpc::ServerContext& context_;
  Stream& stream_;
  Caller caller_;
  std::string handle_;
};

class TensorService final : public v1::Tensors::Service {
 public:
  explicit TensorService(Backend& backend) : backend_(backend) {}

  grpc::Status Use(grpc::ServerContext* context, TensorCall::Stream* stream) override {
    const absl::Status status = TensorCall(backend_, *context, *stream).Serve();
    return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
  }

 private:
  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeTensorService(Backend& backend) {
  return std::make_unique<TensorService>(backend);
}

}  // namespace berth
