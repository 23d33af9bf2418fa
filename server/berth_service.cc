#include "server/berth_service.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <thread>
#include <utility>

#include "core/base/status.h"
#include "core/base/unicode.h"
#include "core/base/units.h"
#include "core/base/version.h"
#include "core/memory/heap.h"
#include "core/rpc/text_format.h"
#include "core/tensor/tensor_proto.h"
#include "proto/berth/v1/service.grpc.pb.h"
#include "server/berth_steps.h"
#include "server/call.h"
#include "server/error_text.h"
#include "server/framing.h"

namespace berth {
namespace {

using ParseStream = grpc::ServerReaderWriter<v1::ParseGraphResponse, v1::ParseGraphRequest>;

using Context = grpc::ServerContext;
using RunStream = grpc::ServerReaderWriter<v1::RunResponse, v1::RunRequest>;

constexpr int64_t kMaxStreamBytes = 16 * kGiB;
constexpr int64_t kWatchTickMs = 50;
constexpr int64_t kDefaultWatchIntervalMs = 1000;

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  return {static_cast<grpc::StatusCode>(status.code()),
          ErrorText(status, ErrorRoute::kPlainStatus)};
}

class BerthService final : public v1::Berth::Service {
 public:
  explicit BerthService(Backend& backend)
      : backend_(backend), engine_(backend.engine()), gate_(backend.gate()) {}

  grpc::Status GetServerInfo(Context* context, const v1::GetServerInfoRequest*,
                             v1::GetServerInfoResponse* response) override {
    return AsCaller(*context, [&](const Caller& caller) {
      response->set_version(kVersion);
      response->set_device_type(engine_.device().type);
      response->set_device_name(engine_.device().name);
      response->set_memory_limit_bytes(engine_.heap().stats().limit_bytes);
      response->set_free_memory_bytes(backend_.RoomFor(*caller));
      response->set_user(caller->account->name());
      return backend_.CheckHealthy();
    });
  }

  grpc::Status CreateSession(Context* context, const v1::CreateSessionRequest* request,
                             v1::CreateSessionResponse* response) override {
    return ToGrpc(Create(*context, *request, *response));
  }

  grpc::Status ExtendSession(Context* context, grpc::ServerReader<v1::ExtendSessionRequest>* reader,
                             v1::ExtendSessionResponse* response) override {
    WholeCall<v1::ExtendSessionRequest> request(*context, *reader);
    return ToGrpc(Extend(*context, request, *response));
  }

  grpc::Status ParseGraph(Context* context, ParseStream* stream) override {
    return ToGrpc(Parse(*context, *stream));
  }

  grpc::Status ListSessions(Context* context, const v1::ListSessionsRequest*,
                            v1::ListSessionsResponse* response) override {
    return AsCaller(*context, [&](const Caller& caller) {
      *response = backend_.ListSessions(*caller);
      return absl::OkStatus();
    });
  }

  grpc::Status CloseSession(Context* context, const v1::CloseSessionRequest* request,
                            v1::CloseSessionResponse*) override {
    return AsCaller(*context, [&](const Caller& caller) {
      return backend_.Close(*caller, request->session(), PeerOf(*context));
    });
  }

  grpc::Status KillSession(Context* context, const v1::KillSessionRequest* request,
                           v1::KillSessionResponse*) override {
    return AsCaller(*context, [&](const Caller& caller) {
      return backend_.Kill(*caller, request->name(), request->reason());
    });
  }

  grpc::Status Check(Context* context, const v1::CheckRequest* request,
                     v1::CheckResponse* response) override {
    const absl::StatusOr<Visit> visit = Enter(*context, request->session());
    if (!visit.ok()) return ToGrpc(visit.status());
    *response = CheckStep(engine_, *visit->session, *request, CancellationFor(*context, *visit, 0));
    return grpc::Status::OK;
  }

  grpc::Status Run(Context* context, RunStream* stream) override {
    WholeCall<v1::RunRequest> request(*context, *stream);
    return ToGrpc(ServeRun(*context, request, [&](const v1::RunResponse& response, bool last) {
      if (!last) return stream->Write(response);
      stream->WriteLast(response, {});  // Goes out with the status.
      return true;
    }));
  }

  grpc::Status RunEach(Context* context, RunFraming::Stream* stream) override {
    RunFraming runs(*stream);
    const auto send = std::bind_front(&RunFraming::Send, &runs);
    do {
      if (const absl::Status status = ServeRun(*context, runs, send); !status.ok()) {
        return ToGrpc(status);
      }
    } while (gate_.Idle([&] { return runs.AwaitRun(); }));
    return grpc::Status::OK;
  }

  grpc::Status ListVariables(Context* context, const v1::ListVariablesRequest* request,
                             v1::ListVariablesResponse* response) override {
    const absl::StatusOr<Visit> visit = Enter(*context, request->session());
    if (!visit.ok()) return ToGrpc(visit.status());
    for (const VariableSummary& variable : visit->session->ListVariables()) {
      v1::VariableInfo& info = *response->add_variables();
      info.set_name(variable.name);
      info.set_dtype(DTypeToProto(variable.dtype));
      info.set_initialized(variable.shape.has_value());
      if (variable.shape) *info.mutable_shape() = ShapeToProto(*variable.shape);
    }
    return grpc::Status::OK;
  }

  grpc::Status ReadVariable(Context* context, const v1::ReadVariableRequest* request,
                            grpc::ServerWriter<v1::ReadVariableResponse>* writer) override {
    const absl::StatusOr<Visit> visit = Enter(*context, request->session());
    if (!visit.ok()) return ToGrpc(visit.status());
    const absl::StatusOr<HostTensor> value = visit->session->ReadVariable(request->name());
    if (!value.ok()) return ToGrpc(value.status());
    const bool sent = SendWithPreview(request->name(), *value, [&](v1::TensorChunk&& chunk) {
      v1::ReadVariableResponse response;
      *response.mutable_value() = std::move(chunk);
      return writer->Write(response);
    });
    return sent ? grpc::Status::OK : grpc::Status::CANCELLED;
  }

  grpc::Status WriteVariable(Context* context, grpc::ServerReader<v1::WriteVariableRequest>* reader,
                             v1::WriteVariableResponse*) override {
    WholeCall<v1::WriteVariableRequest> request(*context, *reader);
    return ToGrpc(ReceiveAndWrite(*context, request));
  }

  grpc::Status GetMemoryReport(Context* context, const v1::GetMemoryReportRequest*,
                               v1::MemoryReport* response) override {
    return AsCaller(*context, [&](const Caller& caller) {
      *response = backend_.Report(*caller);
      return absl::OkStatus();
    });
  }

  grpc::Status WatchMemory(Context* context, const v1::WatchMemoryRequest* request,
                           grpc::ServerWriter<v1::MemoryReport>* writer) override {
    return AsCaller(*context, [&](const Caller& caller) -> absl::Status {
      BERTH_ASSIGN_OR_RETURN(const Gate::Pass pass, gate_.Enter(caller->account->name()));
      const int64_t interval_ms =
          request->interval_ms() > 0 ? request->interval_ms() : kDefaultWatchIntervalMs;
      while (writer->Write(backend_.Report(*caller))) {
        for (int64_t waited_ms = 0; waited_ms < interval_ms; waited_ms += kWatchTickMs) {
          std::this_thread::sleep_for(std::chrono::milliseconds(kWatchTickMs));
          if (context->IsCancelled()) return absl::CancelledError();
          BERTH_RETURN_IF_ERROR(gate_.CheckOpen());
          BERTH_RETURN_IF_ERROR(caller->Check());
        }
      }
      return absl::CancelledError();
    });
  }

 private:
  // For a call with a session's handle.
  absl::StatusOr<Caller> CallerOf(const Context& context) {
    return backend_.users().Authenticate(TokenOf(context));
  }

  grpc::Status AsCaller(const Context& context,
                        absl::FunctionRef<absl::Status(const Caller&)> work) {
    const absl::StatusOr<Caller> caller = Identify(backend_, context, TokenOf(context));
    return ToGrpc(caller.ok() ? work(*caller) : caller.status());
  }

  absl::StatusOr<Visit> Enter(const Context& context, const std::string& handle) {
    BERTH_ASSIGN_OR_RETURN(Caller caller, CallerOf(context));
    return EnterFor(backend_, context, std::move(caller), handle);
  }

  // Enters the session that the first message names, and hands every message to `receive`. Fails
  // if the stream broke off, so that half of a request is never applied.
  template <typename Request, typename Receive>
  absl::StatusOr<Visit> ReceiveAll(const Context& context, RequestReader<Request>& reader,
                                   Receive receive) {
    BERTH_ASSIGN_OR_RETURN(Caller caller, CallerOf(context));
    Request request;
    BERTH_ASSIGN_OR_RETURN(bool has_message, reader.Next(request));
    if (!has_message) return InvalidArgument("the call has no message");
    BERTH_ASSIGN_OR_RETURN(Visit visit,
                           EnterFor(backend_, context, std::move(caller), request.session()));
    for (int64_t bytes = 0; has_message;) {
      bytes += static_cast<int64_t>(request.ByteSizeLong());
      if (bytes > kMaxStreamBytes) {
        return ResourceExhausted("one call may send at most ", FormatBytes(kMaxStreamBytes));
      }
      BERTH_RETURN_IF_ERROR(receive(request));
      BERTH_ASSIGN_OR_RETURN(has_message, reader.Next(request));
    }
    return visit;
  }

  absl::Status Create(const Context& context, const v1::CreateSessionRequest& request,
                      v1::CreateSessionResponse& response) {
    BERTH_ASSIGN_OR_RETURN(const Caller caller, Identify(backend_, context, TokenOf(context)));
    if (!(request.memory_fraction() >= 0 && request.memory_fraction() <= 1)) {
      return InvalidArgument("memory_fraction is ", request.memory_fraction(),
                             ", and must be from 0 to 1");
    }
    const SessionOptions options = {.memory_fraction = request.memory_fraction(),
                                    .ignore_bad_indices = request.ignore_bad_indices(),
                                    .state_name = request.state_name()};
    BERTH_ASSIGN_OR_RETURN(const Backend::Opened opened,
                           OpenFor(backend_, context, caller, options, request.graph()));
    response.set_session(opened.session->handle());
    response.set_name(opened.session->Summarize().name);
    return absl::OkStatus();
  }

  absl::Status Extend(const Context& context, RequestReader<v1::ExtendSessionRequest>& reader,
                      v1::ExtendSessionResponse& response) {
    tensorflow::GraphDef graph;
    const auto receive = [&](const v1::ExtendSessionRequest& request) {
      graph.MergeFrom(request.graph());
      return absl::OkStatus();
    };
    BERTH_ASSIGN_OR_RETURN(const Visit visit, ReceiveAll(context, reader, receive));
    BERTH_ASSIGN_OR_RETURN(const int64_t version, visit.session->Extend(graph, std::nullopt));
    response.set_graph_version(version);
    return absl::OkStatus();
  }

  absl::Status Parse(const Context& context, ParseStream& stream) {
    constexpr size_t kPieceBytes = 1 << 20;
    constexpr int64_t kParsedBytesPerByte = 8;
    WholeCall<v1::ParseGraphRequest> reader(context, stream);
    std::string text;
    std::optional<HostCharge> charge;  // Made once the session's budget is the current one.
    const auto receive = [&](const v1::ParseGraphRequest& request) {
      if (!charge) charge.emplace("a graph's text", "Give the graph in its binary form.");
      text += request.text();
      return charge->Add(kParsedBytesPerByte * std::ssize(request.text()));
    };
    BERTH_ASSIGN_OR_RETURN(const Visit visit, ReceiveAll(context, reader, receive));
    tensorflow::GraphDef graph;
    BERTH_RETURN_IF_ERROR(ParseTextFormat(DecodeText(text), graph));
    const std::string binary = graph.SerializeAsString();
    v1::ParseGraphResponse response;
    for (size_t at = 0; at < binary.size(); at += kPieceBytes) {
      response.set_graph(binary.substr(at, kPieceBytes));
      if (!stream.Write(response)) return absl::CancelledError("the call was cancelled");
    }
    return absl::OkStatus();
  }

  absl::Status ServeRun(const Context& context, RequestReader<v1::RunRequest>& reader,
                        RunCall::Send send) {
    absl::Status status = ReceiveAndRun(context, reader, send);
    if (!status.ok()) {
      v1::RunResponse response;
      *response.mutable_failure() = ToFailure(status);
      send(std::move(response), false);
    }
    return status;
  }

  absl::Status ReceiveAndRun(const Context& context, RequestReader<v1::RunRequest>& reader,
                             RunCall::Send send) {
    std::optional<v1::RunRequest> first;
    ChunkAssembler assembler;
    const auto receive = [&](v1::RunRequest& request) {
      for (const v1::TensorChunk& chunk : request.feeds()) {
        BERTH_RETURN_IF_ERROR(assembler.Add(chunk));
      }
      request.clear_feeds();
      if (!first) first = request;
      return absl::OkStatus();
    };
    BERTH_ASSIGN_OR_RETURN(const Visit visit, ReceiveAll(context, reader, receive));
    BERTH_ASSIGN_OR_RETURN(const std::vector<NamedTensor> feeds, assembler.Take());
    const Cancellation of_call = CancellationFor(context, visit, 0);
    const auto begin_step = [&]() -> absl::StatusOr<Cancellation> {
      BERTH_RETURN_IF_ERROR(gate_.CheckOpen());
      BERTH_RETURN_IF_ERROR(of_call.poll());
      return Cancellation{DeadlineAfter(first->timeout_ms()), std::cref(of_call.poll)};
    };
    return RunSteps(engine_, *visit.session, {*first, feeds, begin_step, send});
  }

  absl::Status ReceiveAndWrite(const Context& context,
                               RequestReader<v1::WriteVariableRequest>& reader) {
    ChunkAssembler assembler;
    const auto receive = [&](const auto& request) { return assembler.Add(request.value()); };
    BERTH_ASSIGN_OR_RETURN(const Visit visit, ReceiveAll(context, reader, receive));
    BERTH_ASSIGN_OR_RETURN(const std::vector<NamedTensor> values, assembler.Take());
    if (values.size() != 1) {
      return InvalidArgument("a call writes one variable, and this one has ", values.size());
    }
    return visit.session->WriteVariable(values[0].name, values[0].tensor);
  }

  Backend& backend_;
  Engine& engine_;
  Gate& gate_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeBerthService(Backend& backend) {
  return std::make_unique<BerthService>(backend);
}

}  // namespace berth
