#pragma once

#include <memory>
#include <string>

#include "client/relay/offers.h"
#include "client/relay/router.h"
#include "grpcpp/generic/async_generic_service.h"
#include "grpcpp/generic/generic_stub.h"

namespace berth {

// One call of any method, passed on unparsed. Each direction has at most one message in hand, so a
// slow reader holds the writer back.
class ForwardedCall {
 public:
  // Asks `service` for the next call. `arrivals` gives this object as its tag when one has come.
  ForwardedCall(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& arrivals,
                Router& router, Offers& offers);
  ~ForwardedCall();

  // Returns when the call has ended on both sides. REQUIRES: it has arrived.
  void Run();

 private:
  enum class Event : intptr_t {
    kRequestRead = 1,
    kStarted,
    kRequestSent,
    kClientProbed,
    kRequestsEnded,
    kReplyRead,
    kReplySent,
    kServerFinished,
    kHeadersSent,
    kClientAnswered,
    kClientGone,
  };

  // The tag for an operation that is about to start.
  void* Expect(Event event);

  void Handle(Event event, bool ok);
  std::string_view HeaderOf(const char* name) const;
  void StartOnServer();
  void SendRequest();
  void OnReply(bool has_message);
  void AnswerClient();

  Router& router_;
  Offers& offers_;
  std::shared_ptr<Offer> offer_;  // For a session that is being opened.
  std::string closed_handle_;
  grpc::CompletionQueue events_;
  int expected_ = 0;

  grpc::GenericServerContext client_context_;
  grpc::GenericServerAsyncReaderWriter client_;
  grpc::ByteBuffer request_;
  bool has_request_ = false;

  std::shared_ptr<Connection> connection_;
  grpc::ClientContext server_context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> server_;
  grpc::ByteBuffer reply_;
  grpc::Status status_;
  bool has_replied_ = false;
  bool has_ended_ = false;
};

}  // namespace berth
