#include "server/berth_steps.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/base/utf8.h"
#include "core/reports/layout.h"
#include "core/reports/report.h"
#include "core/runtime/account.h"
#include "core/tensor/tensor_proto.h"

namespace berth {
namespace {

constexpr int kPreviewElements = 16;
constexpr size_t kPreviewBytes = 1000;
constexpr size_t kMostWarnings = 100;

template <typename Request>
StepSignature SignatureOf(const Request& request) {
  return {.fetches = {request.fetches().begin(), request.fetches().end()},
          .targets = {request.targets().begin(), request.targets().end()}};
}

absl::StatusOr<HostTensor> FeedToCheck(const tensorflow::TensorProto& proto) {
  BERTH_ASSIGN_OR_RETURN(const DType dtype, DTypeFromProto(proto.dtype()));
  BERTH_ASSIGN_OR_RETURN(Shape shape, ShapeFromProto(proto.tensor_shape()));
  if (dtype == DType::kString || NumElements(shape) * SizeOf(dtype) <= kMaxCheckedBytes) {
    return DecodeTensor(proto);
  }
  return HostTensor::Wrap(dtype, std::move(shape), nullptr, nullptr);
}

absl::Status Forecast(GraphSession& session, const v1::CheckRequest& request,
                      const Cancellation& cancellation, v1::CheckResponse& response) {
  StepRequest step = {.signature = SignatureOf(request), .feeds = {}, .cancellation = cancellation};
  for (const v1::TensorChunk& feed : request.feeds()) {
    step.signature.feeds.push_back(feed.name());
    BERTH_ASSIGN_OR_RETURN(step.feeds.emplace_back(), FeedToCheck(feed.tensor()));
  }
  BERTH_ASSIGN_OR_RETURN(
      const StepForecast forecast,
      session.Check(step, request.assume_initialized(), response.mutable_memory()));
  for (const Diagnosis& warning : forecast.warnings) warning.ToProto(*response.add_warnings());
  response.set_peak_bytes(forecast.peak_bytes);
  response.set_peak_is_lower_bound(forecast.peak_is_lower_bound);
  if (request.include_program()) response.set_program(ToValidUtf8(forecast.program));
  return absl::OkStatus();
}

// Turns the results of a call's steps into its events.
class Reporter {
 public:
  explicit Reporter(const RunCall& call)
      : call_(call), step_count_(std::max<int64_t>(call.request.step_count(), 1)) {}

  bool finished() const { return report_.number() == step_count_; }

  // Returns false if the client has gone.
  bool Add(const StepResult& result) {
    report_.set_number(report_.number() + 1);
    report_.set_compile_nanoseconds(report_.compile_nanoseconds() + result.compile_time.count());
    report_.set_run_nanoseconds(report_.run_nanoseconds() + result.run_time.count());
    if (!SendNewWarnings(result.warnings)) return false;
    const int64_t every = std::max<int64_t>(call_.request.report_every(), 1);
    if (report_.number() != 1 && report_.number() % every != 0 && !finished()) return true;
    return SendFetches(result.fetches) && SendReport();
  }

 private:
  bool SendNewWarnings(const std::vector<Diagnosis>& warnings) {
    return std::ranges::all_of(warnings, [&](const Diagnosis& warning) {
      if (warned_.size() == kMostWarnings || !warned_.insert(warning.message).second) return true;
      v1::RunResponse response;
      warning.ToProto(*response.mutable_warning());
      return call_.send(std::move(response), false);
    });
  }

  bool SendFetches(const std::vector<HostTensor>& fetches) {
    const auto send = [&](v1::TensorChunk&& chunk) {
      v1::RunResponse response;
      *response.mutable_fetch() = std::move(chunk);
      return call_.send(std::move(response), false);
    };
    for (int i = 0; i < call_.request.fetches_size(); ++i) {
      if (!SendWithPreview(call_.request.fetches(i), fetches[i], send)) return false;
    }
    return true;
  }

  bool SendReport() {
    v1::RunResponse response;
    *response.mutable_step() = report_;
    report_.clear_compile_nanoseconds();
    report_.clear_run_nanoseconds();
    return call_.send(std::move(response), finished() && !call_.request.include_memory());
  }

  const RunCall& call_;
  const int64_t step_count_;
  v1::StepReport report_;
  std::set<std::string> warned_;
};

}  // namespace

v1::Failure ToFailure(const absl::Status& error) {
  v1::Failure failure;
  failure.set_code(error.raw_code());
  failure.set_message(ToValidUtf8(error.message()));
  for (const Diagnosis& diagnosis : AttachedDiagnoses(error)) {
    diagnosis.ToProto(*failure.add_diagnoses());
  }
  if (std::optional<v1::MemoryReport> report = AttachedMemoryReport(error)) {
    *failure.mutable_memory() = WithLayout(*std::move(report));
  }
  return failure;
}

v1::CheckResponse CheckStep(const Engine& engine, GraphSession& session,
                            const v1::CheckRequest& request, const Cancellation& cancellation) {
  v1::CheckResponse response;
  *response.mutable_memory() = ReportOn(engine.heap(), session.account().memory().get());
  if (const absl::Status status = Forecast(session, request, cancellation, response);
      !status.ok()) {
    response.Clear();
    *response.mutable_failure() = ToFailure(status);
  } else {
    *response.mutable_memory()->mutable_layout() = LayOut(response.memory());
  }
  return response;
}

bool SendWithPreview(const std::string& name, const HostTensor& tensor,
                     absl::FunctionRef<bool(v1::TensorChunk&&)> send) {
  std::string preview = ToValidUtf8(tensor.Summarize(kPreviewElements).substr(0, kPreviewBytes));
  return SendInChunks(name, tensor, [&](v1::TensorChunk&& chunk) {
    chunk.set_preview(std::exchange(preview, {}));
    return send(std::move(chunk));
  });
}

absl::Status RunSteps(const Engine& engine, GraphSession& session, const RunCall& call) {
  const v1::RunRequest& request = call.request;
  if (request.step_count() < 0 || request.report_every() < 0 || request.timeout_ms() < 0) {
    return InvalidArgument("step_count, report_every and timeout_ms cannot be negative");
  }
  StepRequest step = {.signature = SignatureOf(request), .feeds = {}};
  for (const auto& [name, tensor] : call.feeds) {
    step.signature.feeds.push_back(name);
    step.feeds.push_back(tensor);
  }
  for (Reporter reporter(call); !reporter.finished();) {
    BERTH_ASSIGN_OR_RETURN(step.cancellation, call.begin_step());
    BERTH_ASSIGN_OR_RETURN(const StepResult result, session.Run(step));
    if (!reporter.Add(result)) return absl::CancelledError("the call was cancelled");
  }
  if (request.include_memory()) {
    v1::RunResponse response;
    *response.mutable_memory() =
        WithLayout(ReportOn(engine.heap(), session.account().memory().get()));
    call.send(std::move(response), true);
  }
  return absl::OkStatus();
}

}  // namespace berth
