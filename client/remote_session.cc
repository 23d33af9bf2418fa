#include <algorithm>
#include <utility>

#include "client/client.h"
#include "client/connection.h"
#include "client/run_calls.h"
#include "core/base/status.h"
#include "core/rpc/tensor_chunks.h"
#include "core/tensor/tensor_proto.h"

namespace berth {
namespace {

using Stub = Connection::Stub;

constexpr std::string_view kFailurePayload = "type.googleapis.com/berth.v1.Failure";

template <typename Request>
Request RequestFor(const std::string& handle, const Step& step) {
  Request request;
  request.set_session(handle);
  request.mutable_fetches()->Assign(step.fetches.begin(), step.fetches.end());
  request.mutable_targets()->Assign(step.targets.begin(), step.targets.end());
  return request;
}

v1::RunRequest FirstMessage(const std::string& handle, const Step& step,
                            const RunOptions& options) {
  auto request = RequestFor<v1::RunRequest>(handle, step);
  request.set_step_count(options.step_count);
  request.set_report_every(options.report_every);
  request.set_timeout_ms(options.timeout.count());
  request.set_include_memory(options.on_memory != nullptr);
  return request;
}

// Follows the events of one run.
class RunListener {
 public:
  explicit RunListener(const RunOptions& options) : options_(options) {}

  absl::Status Receive(const v1::RunResponse& event) {
    if (event.has_fetch()) return assembler_.Add(event.fetch());
    if (event.has_step()) return FinishStep(event.step());
    if (event.has_warning() && options_.on_warning) options_.on_warning(event.warning());
    if (event.has_memory() && options_.on_memory) options_.on_memory(event.memory());
    if (!event.has_failure()) return absl::OkStatus();
    absl::Status error(static_cast<absl::StatusCode>(event.failure().code()),
                       event.failure().message());
    error.SetPayload(kFailurePayload, event.failure().SerializeAsCord());
    return error;
  }

  std::vector<HostTensor> TakeFetches() { return std::move(last_.fetches); }

 private:
  absl::Status FinishStep(const v1::StepReport& report) {
    BERTH_ASSIGN_OR_RETURN(std::vector<NamedTensor> fetches, assembler_.Take());
    last_ = {.fetches = {}, .report = report};
    for (NamedTensor& fetch : fetches) last_.fetches.push_back(std::move(fetch.tensor));
    if (!options_.on_step || options_.on_step(last_)) return absl::OkStatus();
    return absl::CancelledError("the run was cancelled by its on_step");
  }

  const RunOptions& options_;
  ChunkAssembler assembler_;
  StepOutput last_;
};

// Hands `receive` each message. Its first error cancels the call, and is the result.
template <typename Response, typename Reader, typename Receive>
absl::Status ReadAll(grpc::ClientContext& context, Reader& reader, Receive receive) {
  absl::Status status;
  for (Response response; reader.Read(&response);) {
    if (status.ok()) status = receive(response);
    if (!status.ok()) context.TryCancel();
  }
  status.Update(FromGrpc(reader.Finish()));
  return status;
}

void AddShapeOnly(const std::string& name, DType dtype, const Shape& shape,
                  v1::CheckRequest& request) {
  v1::TensorChunk& feed = *request.add_feeds();
  feed.set_name(name);
  feed.mutable_tensor()->set_dtype(DTypeToProto(dtype));
  *feed.mutable_tensor()->mutable_tensor_shape() = ShapeToProto(shape);
}

}  // namespace

RemoteSession::RemoteSession(std::shared_ptr<Connection> connection,
                             const v1::CreateSessionResponse& created)
    : connection_(std::move(connection)),
      runs_(std::make_shared<RunCalls>(connection_)),
      handle_(created.session()),
      name_(created.name()) {}

const std::string& RemoteSession::server() const { return connection_->name(); }

RemoteSession::~RemoteSession() {
  if (connection_) Close().IgnoreError();
}

absl::Status RemoteSession::Extend(const tensorflow::GraphDef& graph) const {
  grpc::ClientContext context;
  connection_->Authorize(context);
  v1::ExtendSessionResponse response;
  const auto writer = connection_->stub().ExtendSession(&context, &response);
  v1::ExtendSessionRequest request;
  request.set_session(handle_);
  if (graph.has_versions()) *request.mutable_graph()->mutable_versions() = graph.versions();
  *request.mutable_graph()->mutable_library() = graph.library();
  int64_t bytes = kChunkBytes;
  for (const tensorflow::NodeDef& node : graph.node()) {
    const auto node_bytes = static_cast<int64_t>(node.ByteSizeLong());
    if (bytes + node_bytes > kChunkBytes) {
      if (!writer->Write(std::exchange(request, {}))) return FromGrpc(writer->Finish());
      bytes = 0;
    }
    *request.mutable_graph()->add_node() = node;
    bytes += node_bytes;
  }
  writer->WriteLast(request, {});
  return FromGrpc(writer->Finish());
}

absl::StatusOr<std::vector<HostTensor>> RemoteSession::Run(const Step& step,
                                                           const RunOptions& options) const {
  RunListener listener(options);
  BERTH_RETURN_IF_ERROR(
      runs_->Run(FirstMessage(handle_, step, options), step.feeds,
                 [&](const v1::RunResponse& event) { return listener.Receive(event); }));
  return listener.TakeFetches();
}

absl::StatusOr<v1::CheckResponse> RemoteSession::Check(const CheckedStep& checked) const {
  auto request = RequestFor<v1::CheckRequest>(handle_, checked.step);
  request.set_assume_initialized(checked.assume_initialized);
  request.set_include_program(checked.include_program);
  for (const auto& [name, dtype, shape] : checked.shapes) AddShapeOnly(name, dtype, shape, request);
  for (const auto& [name, tensor] : checked.step.feeds) {
    AddShapeOnly(name, tensor.dtype(), tensor.shape(), request);
    if (tensor.bytes() > kMaxCheckedBytes) continue;
    EncodeTensor(tensor, request.mutable_feeds()->rbegin()->mutable_tensor());
  }
  return connection_->Call(&Stub::Check, request);
}

absl::StatusOr<std::vector<v1::VariableInfo>> RemoteSession::ListVariables() const {
  v1::ListVariablesRequest request;
  request.set_session(handle_);
  BERTH_ASSIGN_OR_RETURN(const auto list, connection_->Call(&Stub::ListVariables, request));
  return std::vector(list.variables().begin(), list.variables().end());
}

absl::StatusOr<HostTensor> RemoteSession::ReadVariable(const std::string& name) const {
  v1::ReadVariableRequest request;
  request.set_session(handle_);
  request.set_name(name);
  grpc::ClientContext context;
  connection_->Authorize(context);
  const auto reader = connection_->stub().ReadVariable(&context, request);
  ChunkAssembler assembler;
  BERTH_RETURN_IF_ERROR(ReadAll<v1::ReadVariableResponse>(
      context, *reader, [&](const auto& response) { return assembler.Add(response.value()); }));
  BERTH_ASSIGN_OR_RETURN(const std::vector<NamedTensor> values, assembler.Take());
  if (values.size() != 1) return Internal("the server sent ", values.size(), " values for ", name);
  return values[0].tensor;
}

absl::Status RemoteSession::WriteVariable(const std::string& name, const HostTensor& value) const {
  grpc::ClientContext context;
  connection_->Authorize(context);
  v1::WriteVariableResponse response;
  const auto writer = connection_->stub().WriteVariable(&context, &response);
  v1::WriteVariableRequest request;
  request.set_session(handle_);
  SendInChunks(name, value, [&](v1::TensorChunk&& chunk) {
    *request.mutable_value() = std::move(chunk);
    return writer->Write(request);
  });
  writer->WritesDone();
  return FromGrpc(writer->Finish());
}

absl::Status RemoteSession::Close() const {
  runs_->Clear();
  v1::CloseSessionRequest request;
  request.set_session(handle_);
  return connection_->Call(&Stub::CloseSession, request, kPromptly).status();
}

std::optional<v1::Failure> FailureOf(const absl::Status& error) {
  v1::Failure failure;
  const std::optional<absl::Cord> payload = error.GetPayload(kFailurePayload);
  if (!payload || !failure.ParseFromString(*payload)) return std::nullopt;
  return failure;
}

}  // namespace berth
