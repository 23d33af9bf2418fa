#include "server/master_service.h"

#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/rpc/grpc_settings.h"
#include "core/rpc/tf_options.h"
#include "core/tensor/tensor_proto.h"
#include "proto/tensorflow/master_service.grpc.pb.h"
#include "server/call.h"
#include "server/error_text.h"
#include "server/tf_translation.h"

namespace berth {
namespace {

namespace tf = tensorflow;
using Context = grpc::ServerContext;

template <typename Repeated>
std::vector<std::string> Names(const Repeated& names) {
  return {names.begin(), names.end()};
}

grpc::Status ToGrpc(const Context& context, const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  std::string_view user_agent = HeaderOf(context, kRelayedUserAgentHeader);
  if (user_agent.empty()) user_agent = HeaderOf(context, "user-agent");
  return {static_cast<grpc::StatusCode>(status.code()),
          ErrorText(status, StatusRouteFor(user_agent))};
}

absl::Status RefuseWatches(const tf::RunOptions& options) {
  if (options.debug_options().debug_tensor_watch_opts().empty()) return absl::OkStatus();
  return Unimplemented(
      "Berth writes no dumps for tfdbg's watches, since it fuses ops. Fetch the tensors instead.");
}

// Each call runs on the thread that gRPC received it on, which makes more threads as they block.
class MasterService final : public tf::MasterService::Service {
 public:
  explicit MasterService(Backend& backend)
      : backend_(backend), engine_(backend.engine()), sessions_(backend.tf_sessions()) {}

  grpc::Status CreateSession(Context* context, const tf::CreateSessionRequest* request,
                             tf::CreateSessionResponse* response) override {
    return ToGrpc(*context, Create(*context, *request, *response));
  }

  grpc::Status ExtendSession(Context* context, const tf::ExtendSessionRequest* request,
                             tf::ExtendSessionResponse* response) override {
    return ToGrpc(*context, Extend(*context, *request, *response));
  }

  grpc::Status PartialRunSetup(Context* context, const tf::PartialRunSetupRequest* request,
                               tf::PartialRunSetupResponse* response) override {
    return ToGrpc(*context, SetUpPartialRun(*context, *request, *response));
  }

  grpc::Status RunStep(Context* context, const tf::RunStepRequest* request,
                       tf::RunStepResponse* response) override {
    return ToGrpc(*context, Once(*context, *request, *response, [&](const Visit& visit) {
      absl::Status status = Run(*context, visit, *request, *response);
      if (status.ok() || !request->store_errors_in_response_body()) return status;
      response->Clear();
      response->set_status_code(status.raw_code());
      response->set_status_error_message(ErrorText(status, ErrorRoute::kTensorFlowBody));
      return absl::OkStatus();
    }));
  }

  // A session that has gone already is no error, which the client's close() would raise.
  grpc::Status CloseSession(Context* context, const tf::CloseSessionRequest* request,
                            tf::CloseSessionResponse*) override {
    const std::string& handle = request->session_handle();
    const absl::StatusOr<Caller> caller = CallerOf(*context, handle);
    const absl::Status status =
        caller.ok() ? backend_.Close(**caller, handle, PeerOf(*context)) : caller.status();
    const bool has_gone = absl::IsAborted(status) || absl::IsCancelled(status);
    return has_gone ? grpc::Status::OK : ToGrpc(*context, status);
  }

  grpc::Status ListDevices(Context*, const tf::ListDevicesRequest*,
                           tf::ListDevicesResponse* response) override {
    berth::ListDevices(engine_, *response);
    return grpc::Status::OK;
  }

  // Variables belong to their session, so clearing a container means closing those that use it. The
  // request has no handle; the connection tells which sessions are the caller's own.
  grpc::Status Reset(Context* context, const tf::ResetRequest* request,
                     tf::ResetResponse*) override {
    const absl::StatusOr<Caller> caller = Identify(backend_, *context, TokenOf(*context));
    if (!caller.ok()) return ToGrpc(*context, caller.status());
    std::vector<std::string> containers = Names(request->container());
    if (containers.empty()) containers.emplace_back();
    const std::string peer = PeerOf(*context);
    for (const std::shared_ptr<Session>& session : engine_.ListSessions()) {
      if (sessions_.Of(session)->IsResetBy(peer, containers)) {
        backend_.Close(**caller, session->handle(), peer).IgnoreError();
      }
    }
    return grpc::Status::OK;
  }

  grpc::Status MakeCallable(Context* context, const tf::MakeCallableRequest* request,
                            tf::MakeCallableResponse* response) override {
    return ToGrpc(*context, Make(*context, *request, *response));
  }

  grpc::Status RunCallable(Context* context, const tf::RunCallableRequest* request,
                           tf::RunCallableResponse* response) override {
    return ToGrpc(*context, Once(*context, *request, *response, [&](const Visit& visit) {
      return Call(*context, visit, *request, *response);
    }));
  }

  // Python's garbage collector may send this after CloseSession.
  grpc::Status ReleaseCallable(Context* context, const tf::ReleaseCallableRequest* request,
                               tf::ReleaseCallableResponse*) override {
    const absl::StatusOr<Caller> caller = CallerOf(*context, request->session_handle());
    if (!caller.ok()) return grpc::Status::OK;
    const auto session = engine_.FindSession(request->session_handle(), (*caller)->account.get());
    if (session.ok()) sessions_.Of(*session)->ReleaseCallable(request->handle());
    return grpc::Status::OK;
  }

 private:
  // The holder of the call's token or, without one, of the token that created the session.
  absl::StatusOr<Caller> CallerOf(const Context& context, const std::string& handle) {
    Users& users = backend_.users();
    const std::string token = users.need_tokens() ? TokenOf(context) : "";
    if (!users.need_tokens() || !token.empty()) return users.Authenticate(token);
    BERTH_ASSIGN_OR_RETURN(Caller bearer, backend_.keeper().BearerOf(handle));
    return bearer != nullptr ? bearer : users.Authenticate(token);
  }

  absl::StatusOr<Visit> Enter(const Context& context, const std::string& handle,
                              int64_t request_id) {
    BERTH_ASSIGN_OR_RETURN(Caller caller, CallerOf(context, handle));
    // One that the server does not know yet is saved, and its client has waited through a restart.
    const std::shared_ptr<TfSession> known = sessions_.Find(handle);
    const bool is_resumable = known == nullptr || known->is_resumable();
    absl::StatusOr<Visit> visit =
        EnterFor(backend_, context, std::move(caller), handle, is_resumable);
    if (absl::IsUnavailable(visit.status()) && is_resumable) Outwait(context);
    BERTH_RETURN_IF_ERROR(visit.status());
    BERTH_RETURN_IF_ERROR(sessions_.Of(visit->session)->requests().Claim(request_id));
    return visit;
  }

  void Outwait(const Context& context) {
    if (backend_.gate().CheckOpen().ok()) return;
    backend_.gate().Outwait([&] { return context.IsCancelled(); });
  }

  // Has `run` fill the response, unless the request has been answered before.
  template <typename Request, typename Response>
  absl::Status Once(const Context& context, const Request& request, Response& response,
                    absl::FunctionRef<absl::Status(const Visit&)> run) {
    BERTH_ASSIGN_OR_RETURN(const Visit visit, Enter(context, request.session_handle(), 0));
    const std::shared_ptr<TfSession> extras = sessions_.Of(visit.session);
    RecentRequests& recent = extras->requests();
    const int64_t id = request.request_id();
    if (const absl::Status claimed = recent.Claim(id); !claimed.ok()) {
      const std::optional<std::string> reply = recent.ReplyTo(id);
      return reply && response.ParseFromString(*reply) ? absl::OkStatus() : claimed;
    }
    BERTH_RETURN_IF_ERROR(run(visit));
    if (id != 0 && response.ByteSizeLong() <= RecentRequests::kMostReplyBytes) {
      recent.NoteReply(id, response.SerializeAsString());
    }
    return absl::OkStatus();
  }

  Cancellation CancellationFor(const Context& context, const Visit& visit, int64_t timeout_ms) {
    return berth::CancellationFor(context, visit,
                                  sessions_.Of(visit.session)->TimeoutMs(timeout_ms));
  }

  absl::Status Create(const Context& context, const tf::CreateSessionRequest& request,
                      tf::CreateSessionResponse& response) {
    BERTH_ASSIGN_OR_RETURN(const TfSessionOptions options, SessionOptionsFrom(request));
    const std::string token = TokenOf(context);
    BERTH_ASSIGN_OR_RETURN(const Caller caller,
                           Identify(backend_, context, token.empty() ? options.token : token));
    const std::string peer = PeerOf(context);
    if (!options.session.link.empty() || !HeaderOf(context, kLinkHeader).empty()) Outwait(context);
    BERTH_ASSIGN_OR_RETURN(
        const Backend::Opened opened,
        OpenFor(backend_, context, caller, options.session, request.graph_def()));
    sessions_
        .Add(opened.session, peer, request.config().operation_timeout_in_ms(),
             token.empty() ? caller : nullptr)
        ->NoteContainers(request.graph_def());
    response.set_session_handle(opened.session->handle());
    response.set_graph_version(opened.graph_version);
    return absl::OkStatus();
  }

  absl::Status Extend(const Context& context, const tf::ExtendSessionRequest& request,
                      tf::ExtendSessionResponse& response) {
    BERTH_ASSIGN_OR_RETURN(const Visit visit, Enter(context, request.session_handle(), 0));
    BERTH_ASSIGN_OR_RETURN(
        const int64_t version,
        visit.session->Extend(request.graph_def(), request.current_graph_version()));
    sessions_.Of(visit.session)->NoteContainers(request.graph_def());
    response.set_new_graph_version(version);
    return absl::OkStatus();
  }

  absl::Status SetUpPartialRun(const Context& context, const tf::PartialRunSetupRequest& request,
                               tf::PartialRunSetupResponse& response) {
    BERTH_ASSIGN_OR_RETURN(const Visit visit,
                           Enter(context, request.session_handle(), request.request_id()));
    BERTH_ASSIGN_OR_RETURN(
        *response.mutable_partial_run_handle(),
        visit.session->StartPartialRun(
            {Names(request.feed()), Names(request.fetch()), Names(request.target())}));
    return absl::OkStatus();
  }

  absl::Status Run(const Context& context, const Visit& visit, const tf::RunStepRequest& request,
                   tf::RunStepResponse& response) {
    BERTH_RETURN_IF_ERROR(RefuseWatches(request.options()));
    StepRequest step = {
        .signature = {.fetches = Names(request.fetch()), .targets = Names(request.target())},
        .feeds = {},
        .cancellation = CancellationFor(context, visit, request.options().timeout_in_ms()),
        .trace = request.options().trace_level() > 0};
    for (const tf::NamedTensorProto& feed : request.feed()) {
      step.signature.feeds.push_back(feed.name());
      BERTH_ASSIGN_OR_RETURN(step.feeds.emplace_back(), DecodeFeed(feed.name(), feed.tensor()));
    }
    const std::string& partial_run = request.partial_run_handle();
    BERTH_ASSIGN_OR_RETURN(const StepResult result,
                           partial_run.empty()
                               ? visit.session->Run(step)
                               : visit.session->ContinuePartialRun(partial_run, step));
    for (int i = 0; i < request.fetch_size(); ++i) {
      tf::NamedTensorProto& fetch = *response.add_tensor();
      fetch.set_name(request.fetch(i));
      EncodeTensor(result.fetches[i], fetch.mutable_tensor());
    }
    if (step.trace) AddStepStats(engine_, result.trace, *response.mutable_metadata());
    return CheckReplySize(response);
  }

  absl::Status Make(const Context& context, const tf::MakeCallableRequest& request,
                    tf::MakeCallableResponse& response) {
    BERTH_ASSIGN_OR_RETURN(const Visit visit,
                           Enter(context, request.session_handle(), request.request_id()));
    BERTH_RETURN_IF_ERROR(RefuseWatches(request.options().run_options()));
    Callable callable = CallableFrom(request.options());
    BERTH_RETURN_IF_ERROR(visit.session->Validate(callable.signature));
    BERTH_ASSIGN_OR_RETURN(const int64_t handle,
                           sessions_.Of(visit.session)->AddCallable(std::move(callable)));
    response.set_handle(handle);
    return absl::OkStatus();
  }

  absl::Status Call(const Context& context, const Visit& visit,
                    const tf::RunCallableRequest& request, tf::RunCallableResponse& response) {
    BERTH_ASSIGN_OR_RETURN(const auto callable,
                           sessions_.Of(visit.session)->FindCallable(request.handle()));
    const size_t feed_count = callable->signature.feeds.size();
    if (std::cmp_not_equal(request.feed_size(), feed_count)) {
      return InvalidArgument("Expected ", feed_count, " feed tensors, but got ",
                             request.feed_size());
    }
    StepRequest step = {.signature = callable->signature,
                        .feeds = {},
                        .cancellation = CancellationFor(context, visit, callable->timeout_ms),
                        .trace = callable->trace,
                        .check_feed_shapes = false};
    for (const tf::TensorProto& feed : request.feed()) {
      const std::string& name = step.signature.feeds[step.feeds.size()];
      BERTH_ASSIGN_OR_RETURN(step.feeds.emplace_back(), DecodeFeed(name, feed));
    }
    BERTH_ASSIGN_OR_RETURN(const StepResult result, visit.session->Run(step));
    for (const HostTensor& fetch : result.fetches) EncodeTensor(fetch, response.add_fetch());
    if (step.trace) AddStepStats(engine_, result.trace, *response.mutable_metadata());
    return CheckReplySize(response);
  }

  Backend& backend_;
  Engine& engine_;
  TfSessions& sessions_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeMasterService(Backend& backend) {
  return std::make_unique<MasterService>(backend);
}

}  // namespace berth
