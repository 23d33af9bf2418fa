#include <atomic>
#include <chrono>
#include <memory>

#include "absl/strings/str_split.h"
#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/ops/summaries/reporting_ops.h"
#include "core/frontends/tensorflow/ops/summaries/tensor_text.h"
#include "core/io/file_system.h"
#include "core/ir/archive.h"
#include "core/ir/client_side.h"

namespace berth {
namespace {

// What one execution of a printing op may write to the log, and a failed Assert may show.
constexpr size_t kMaxPrintedBytes = size_t{64} << 10;

void Shorten(std::string& text) {
  if (text.size() <= kMaxPrintedBytes) return;
  text.resize(kMaxPrintedBytes);
  absl::StrAppend(&text, "... (cut at the limit of ", kMaxPrintedBytes, " bytes)");
}

// On the program's own terminal if that can be reached, and otherwise in the server's log.
absl::Status Show(StepServices& step, std::string text, std::string_view end, bool is_error) {
  if (ClientSide* program = step.program()) {
    return step.Suspend([&] { return program->Print(absl::StrCat(text, end), is_error); });
  }
  Shorten(text);
  for (const std::string_view line : absl::StrSplit(text, '\n')) step.Log(line);
  return absl::OkStatus();
}

// The inputs after the first, left where they are so that they are fetched only to be shown.
void AppendBoxedData(OpContext& op, std::vector<Value>& arguments) {
  for (const Value& data : op.inputs(1)) arguments.push_back(op.builder().Boxed(data));
}

absl::StatusOr<std::string> ShowData(StepServices& step, absl::Span<const Datum> data,
                                     int64_t limit, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < data.size() && text.size() <= kMaxPrintedBytes; ++i) {
    BERTH_ASSIGN_OR_RETURN(const HostTensor tensor, step.ToHost(data[i]));
    BERTH_ASSIGN_OR_RETURN(const std::string shown, LeadingElements(tensor, limit));
    absl::StrAppend(&text, i == 0 ? "" : separator, shown);
  }
  return text;
}

// What ShowData would give for the inputs after the first, if all are constants.
std::optional<std::string> ConstantData(OpContext& op, int64_t limit) {
  std::string text;
  for (const Value& data : op.inputs(1)) {
    const std::optional<HostTensor> tensor = op.builder().ConstantOf(data);
    if (!tensor) return std::nullopt;
    absl::StrAppend(&text, text.empty() ? "" : " ",
                    LeadingElements(*tensor, limit).value_or("..."));
    Shorten(text);
  }
  return text;
}

absl::Status Assert(OpContext& op) {
  std::vector<Value> arguments = {TypedInput(op, 0, DType::kBool)};
  BERTH_REQUIRE(arguments[0].elements() == 1 && arguments[0].rank() <= 1,
                "In[0] should be a scalar: ", ShapeString(arguments[0].shape()));
  BERTH_RETURN_IF_ERROR(op.builder().status());
  const std::optional<HostTensor> known = op.builder().ConstantOf(arguments[0]);
  if (known && known->IntegerAt(0) != 0) return absl::OkStatus();
  const int64_t limit = op.Int("summarize", 3);
  // One that is sure to fail explains the faults of the nodes after it, so it is listed with them.
  if (const std::optional<std::string> data = known ? ConstantData(op, limit) : std::nullopt) {
    return InvalidArgument("assertion failed: ", *data);
  }
  AppendBoxedData(op, arguments);
  return ReturnCalled(op, arguments, {}, [limit](HostCall& call) -> absl::Status {
    if (call.tensor(0).IntegerAt(0) != 0) return absl::OkStatus();
    BERTH_ASSIGN_OR_RETURN(std::string data,
                           ShowData(call.step, call.arguments.subspan(1), limit, " "));
    Shorten(data);
    return InvalidArgument("assertion failed: ", data);
  });
}

struct PrintCount : Resource {
  using Resource::Resource;

  void Keep(Archive& archive) override {
    int64_t count = executions;
    archive(count);
    executions = count;
  }

  std::atomic<int64_t> executions = 0;
};

absl::Status Print(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const auto resource, op.PrivateResource([&] {
    return std::make_shared<PrintCount>(std::string(op.name()));
  }));
  const auto count = std::dynamic_pointer_cast<PrintCount>(resource);
  BERTH_REQUIRE(count != nullptr, "another node of this name keeps state of a different kind");
  std::vector<Value> data;
  AppendBoxedData(op, data);
  op.builder().Call("Print", data, {},
                    [count, message = op.String("message", ""), first_n = op.Int("first_n", -1),
                     limit = op.Int("summarize", 3)](HostCall& call) -> absl::Status {
                      if (first_n >= 0 && count->executions++ >= first_n) return absl::OkStatus();
                      BERTH_ASSIGN_OR_RETURN(const std::string shown,
                                             ShowData(call.step, call.arguments, limit, ""));
                      return Show(call.step, message + shown, "\n", /*is_error=*/true);
                    });
  return op.Return(op.any_input(0));
}

absl::Status PrintV2(OpContext& op) {
  const auto print = [stream = op.String("output_stream", "stderr"),
                      end = op.String("end", "\n")](HostCall& call) -> absl::Status {
    const std::string& text = TextOf(call.tensor(0));
    if (!stream.starts_with("file://")) return Show(call.step, text, end, stream != "stdout");
    BERTH_ASSIGN_OR_RETURN(const FileSystem* files, call.step.storage());
    return files->AppendToFile(stream, text + end);
  };
  return ReturnCalled(op, {ScalarInput(op, 0, DType::kString)}, {}, print);
}

absl::Status StringFormat(OpContext& op) {
  const std::string placeholder = op.String("placeholder", "%s");
  BERTH_REQUIRE(!placeholder.empty(), "the placeholder is empty");
  const std::vector<std::string> pieces = absl::StrSplit(op.String("template", "%s"), placeholder);
  BERTH_REQUIRE(std::ssize(pieces) == op.input_count() + 1,
                "num placeholders in template and num inputs must match: ", pieces.size() - 1,
                " vs. ", op.input_count());
  return ReturnComputed(
      op, op.inputs(), {Type::Tensor(DType::kString, {})},
      [pieces, edge = op.Int("summarize", 3)](TensorSpan in) -> absl::StatusOr<HostTensors> {
        StringMeter meter;
        std::string text = pieces[0];
        for (size_t i = 0; i < in.size(); ++i) {
          BERTH_ASSIGN_OR_RETURN(const std::string shown, EdgeElements(in[i], edge));
          BERTH_RETURN_IF_ERROR(meter.Add(shown.size()));
          absl::StrAppend(&text, shown, pieces[i + 1]);
        }
        return HostTensors{StringScalar(std::move(text))};
      });
}

absl::Status Timestamp(OpContext& op) {
  return ReturnCalled(op, {}, {Type::Tensor(DType::kFloat64, {})}, [](HostCall& call) {
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    call.results[0] = HostTensor::Scalar(now.count());
    return absl::OkStatus();
  });
}

}  // namespace

void AddLoggingOps(OpTable& ops) {
  ops.Add("Assert", kVariadic, Assert).NoOutputs().Stateful();
  ops.Add("Print", kVariadic, Print).Stateful();
  ops.Add("PrintV2", 1, PrintV2).NoOutputs().Stateful();
  ops.Add("StringFormat", kVariadic, StringFormat);
  ops.Add("Timestamp", 0, Timestamp).Stateful();
}

}  // namespace berth
