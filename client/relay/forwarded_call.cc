#include "client/relay/forwarded_call.h"

#include "absl/strings/str_cat.h"
#include "core/rpc/grpc_settings.h"

namespace berth {

ForwardedCall::ForwardedCall(grpc::AsyncGenericService& service,
                             grpc::ServerCompletionQueue& arrivals, Router& router, Offers& offers)
    : router_(router), offers_(offers), client_(&client_context_) {
  client_context_.AsyncNotifyWhenDone(Expect(Event::kClientGone));
  service.RequestCall(&client_context_, &client_, &events_, &arrivals, this);
}

ForwardedCall::~ForwardedCall() {
  events_.Shutdown();
  void* tag = nullptr;
  for (bool ok = false; events_.Next(&tag, &ok);) continue;
}

void* ForwardedCall::Expect(Event event) {
  ++expected_;
  return reinterpret_cast<void*>(event);
}

void ForwardedCall::Run() {
  // The first request says which server the call is for.
  client_.Read(&request_, Expect(Event::kRequestRead));
  void* tag = nullptr;
  for (bool ok = false; expected_ > 0 && events_.Next(&tag, &ok); --expected_) {
    Handle(static_cast<Event>(reinterpret_cast<intptr_t>(tag)), ok);
  }
  if (!closed_handle_.empty()) offers_.Closed(closed_handle_);
}

std::string_view ForwardedCall::HeaderOf(const char* name) const {
  const auto& headers = client_context_.client_metadata();
  const auto header = headers.find(name);
  if (header == headers.end()) return "";
  return {header->second.data(), header->second.size()};
}

void ForwardedCall::Handle(Event event, bool ok) {
  switch (event) {
    case Event::kRequestRead:
      has_request_ = ok;
      return server_ == nullptr ? StartOnServer() : SendRequest();
    case Event::kStarted:
      server_->Read(&reply_, Expect(Event::kReplyRead));
      if (ok) SendRequest();
      return;
    case Event::kRequestSent:
      if (ok && !has_ended_) client_.Read(&request_, Expect(Event::kRequestRead));
      return;
    case Event::kClientProbed:
      if (!ok) return server_context_.TryCancel();
      if (!has_ended_) server_->WritesDone(Expect(Event::kRequestsEnded));
      return;
    case Event::kReplyRead:
      return OnReply(ok);
    case Event::kReplySent:
      if (!ok) server_context_.TryCancel();
      return server_->Read(&reply_, Expect(Event::kReplyRead));
    case Event::kServerFinished:
      return AnswerClient();
    case Event::kClientGone:
      if (!has_ended_ && client_context_.IsCancelled()) server_context_.TryCancel();
      return;
    case Event::kRequestsEnded:
    case Event::kHeadersSent:
    case Event::kClientAnswered:
      return;
  }
}

void ForwardedCall::StartOnServer() {
  const std::string& method = client_context_.method();
  const std::string_view place = HeaderOf(kServerHeader);
  if (!place.empty()) {
    client_context_.AddInitialMetadata(kServerHeader, absl::StrCat(router_.server_count()));
    client_.SendInitialMetadata(Expect(Event::kHeadersSent));
    has_replied_ = true;
  }
  absl::StatusOr<std::shared_ptr<Connection>> routed =
      !place.empty() ? router_.ServerAt(place)
                     : router_.Route(method, client_context_.peer(), request_);
  if (!routed.ok()) {
    status_ = {static_cast<grpc::StatusCode>(routed.status().code()),
               std::string(routed.status().message())};
    return AnswerClient();
  }
  connection_ = *std::move(routed);
  connection_->Authorize(server_context_);
  server_context_.set_deadline(client_context_.deadline());
  server_context_.AddMetadata(kRelayedClientHeader, client_context_.peer());
  if (CreatesSession(method)) {
    offer_ = offers_.For(client_context_.peer(), connection_);
    server_context_.AddMetadata(kLinkHeader, Offers::LinkOf(*offer_));
  } else if (method.ends_with("/CloseSession")) {
    closed_handle_ = HandleIn(request_);
  }
  // As TensorFlow does itself, so that a program waits out a restart.
  if (method.starts_with("/tensorflow.") && closed_handle_.empty()) {
    server_context_.set_wait_for_ready(router_.server_count() == 1);
    if (router_.server_count() > 1) router_.AwaitReturn(*connection_, client_context_.deadline());
  }
  if (std::string text(HeaderOf("user-agent")); !text.empty()) {
    std::erase_if(text, [](char c) { return c < ' ' || c > '~'; });  // gRPC allows no others.
    server_context_.AddMetadata(kRelayedUserAgentHeader, text);
  }
  server_ =
      grpc::GenericStub(connection_->channel()).PrepareCall(&server_context_, method, &events_);
  server_->StartCall(Expect(Event::kStarted));
}

void ForwardedCall::SendRequest() {
  if (has_ended_) return;
  if (has_request_) return server_->Write(request_, Expect(Event::kRequestSent));
  // A read fails alike at the end and when the client breaks off, and half of a request must not
  // pass for the whole. Headers can be sent only to a client that is still there.
  if (has_replied_) return Handle(Event::kClientProbed, true);
  client_.SendInitialMetadata(Expect(Event::kClientProbed));
}

void ForwardedCall::OnReply(bool has_message) {
  if (!has_message) {
    has_ended_ = true;
    return server_->Finish(&status_, Expect(Event::kServerFinished));
  }
  router_.NoteReply(client_context_.method(), client_context_.peer(), reply_, connection_);
  if (offer_ != nullptr) offers_.Opened(HandleIn(reply_), std::move(offer_));
  has_replied_ = true;
  client_.Write(reply_, Expect(Event::kReplySent));
}

void ForwardedCall::AnswerClient() {
  has_ended_ = true;
  client_.Finish(status_, Expect(Event::kClientAnswered));
}

}  // namespace berth
