#include "server/link_service.h"

#include <thread>
#include <utility>

#include "core/base/status.h"
#include "proto/berth/v1/link.grpc.pb.h"
#include "server/call.h"

namespace berth {
namespace {

class LinkService final : public v1::Link::Service {
 public:
  using Stream = grpc::ServerReaderWriter<v1::LinkRequest, v1::LinkReply>;

  explicit LinkService(Backend& backend) : backend_(backend) {}

  grpc::Status Attend(grpc::ServerContext* context, Stream* stream) override {
    const absl::Status status = Serve(*context, *stream);
    return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
  }

 private:
  absl::Status Serve(grpc::ServerContext& context, Stream& stream) {
    BERTH_ASSIGN_OR_RETURN(const Caller caller, Identify(backend_, context, TokenOf(context)));
    const std::string& user = caller->account->name();
    BERTH_ASSIGN_OR_RETURN(const Gate::Pass pass, backend_.link_gate().Enter(user));
    v1::LinkReply reply;
    if (!stream.Read(&reply)) return InvalidArgument("the call has no message");
    BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Link> link,
                           backend_.links().Of(user, reply.link()));
    const auto line = std::make_shared<Line>();
    link->Attach(line);
    stream.SendInitialMetadata();
    const std::jthread writer([&] {
      for (auto request = line->Next(); request && stream.Write(*request);) request = line->Next();
      line->Cut();
      context.TryCancel();  // Ends the reading, if another line has replaced this one.
    });
    while (stream.Read(&reply) && caller->Check().ok()) line->Deliver(std::move(reply));
    line->Cut();
    context.TryCancel();  // Ends a write to a client that does not read.
    return absl::OkStatus();
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeLinkService(Backend& backend) {
  return std::make_unique<LinkService>(backend);
}

}  // namespace berth
