#include <functional>
#include <memory>

#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/ops/summaries/reporting_ops.h"
#include "core/frontends/tensorflow/ops/summaries/summaries.h"
#include "core/frontends/tensorflow/resources/records/event_writer.h"

namespace berth {
namespace {

using Summarizer = std::function<absl::StatusOr<Value>(OpContext&)>;
using tensorflow::Event;

// The ops that write begin with a writer and a step.
constexpr int kFirstWritten = 2;

Summarizer From(absl::StatusOr<Value> (*summarize)(OpContext&, int), int input) {
  return [summarize, input](OpContext& op) { return summarize(op, input); };
}

Lowering Returning(Summarizer summarize) {
  return [summarize = std::move(summarize)](OpContext& op) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const Value summary, summarize(op));
    return op.Return(summary);
  };
}

absl::Status DeclareWriter(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(auto writer, op.SharedResource([&] {
    return std::make_shared<EventWriter>(op.ResourceName());
  }));
  return op.ReturnHandle(std::move(writer));
}

// Makes the node a call of `use` on the writer that is its first input.
absl::Status UseWriter(OpContext& op, absl::Span<const Value> arguments,
                       absl::Status (*use)(EventWriter&, HostCall&)) {
  return ReturnCalled(op, arguments, {},
                      [use, writer = op.resource<EventWriter>(0, "a summary writer")](
                          HostCall& call) { return use(*writer, call); });
}

// Nothing is queued, so the queue's length and the time between flushes do not matter.
absl::Status OpenWriter(OpContext& op) {
  return UseWriter(op, {ScalarInput(op, 1, DType::kString), ScalarInput(op, 4, DType::kString)},
                   [](EventWriter& writer, HostCall& call) {
                     return writer.Open(call.step, TextOf(call.tensor(0)), TextOf(call.tensor(1)));
                   });
}

absl::Status FlushWriter(OpContext& op) {
  return UseWriter(op, {},
                   [](EventWriter& writer, HostCall& call) { return writer.Flush(call.step); });
}

absl::Status CloseWriter(OpContext& op) {
  return UseWriter(op, {},
                   [](EventWriter& writer, HostCall& call) { return writer.Close(call.step); });
}

Lowering Writing(Summarizer summarize) {
  return [summarize = std::move(summarize)](OpContext& op) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const Value summary, summarize(op));
    return UseWriter(op, {ScalarInput(op, 1, DType::kInt64), summary},
                     [](EventWriter& writer, HostCall& call) {
                       Event event = EventWriter::NewEvent(call.tensor(0).IntegerAt(0));
                       event.set_summary(TextOf(call.tensor(1)));
                       return writer.Write(call.step, event.SerializeAsString());
                     });
  };
}

absl::Status WriteGraph(OpContext& op) {
  return UseWriter(op, {ScalarInput(op, 1, DType::kInt64), ScalarInput(op, 2, DType::kString)},
                   [](EventWriter& writer, HostCall& call) {
                     Event event = EventWriter::NewEvent(call.tensor(0).IntegerAt(0));
                     event.set_graph_def(TextOf(call.tensor(1)));
                     return writer.Write(call.step, event.SerializeAsString());
                   });
}

absl::Status ImportEvent(OpContext& op) {
  return UseWriter(op, {ScalarInput(op, 1, DType::kString)},
                   [](EventWriter& writer, HostCall& call) {
                     const std::string& event = TextOf(call.tensor(0));
                     if (Event().ParseFromString(event)) return writer.Write(call.step, event);
                     return absl::DataLossError("the input is not a serialized Event");
                   });
}

}  // namespace

void AddSummaryOps(OpTable& ops) {
  ops.Add("AudioSummaryV2", 3, Returning(From(AudioSummary, 0)));
  ops.Add("HistogramSummary", 2, Returning(From(HistogramSummary, 0)));
  ops.Add("ImageSummary", 2, Returning(From(ImageSummary, 0)));
  ops.Add("MergeSummary", kVariadic, Returning(From(MergedSummary, 0)));
  ops.Add("ScalarSummary", 2, Returning(From(ScalarSummary, 0)));
  ops.Add("TensorSummary", 1, Returning(From(UntaggedSummary, 0)));
  ops.Add("TensorSummaryV2", 3,
          Returning([](OpContext& op) { return TensorSummary(op, 0, 1, 2); }));

  ops.Add("SummaryWriter", 0, DeclareWriter);
  const auto add_effect = [&](std::string name, int inputs, Lowering lower) {
    ops.Add(std::move(name), inputs, std::move(lower)).NoOutputs().Stateful();
  };
  add_effect("CreateSummaryFileWriter", 5, OpenWriter);
  add_effect("FlushSummaryWriter", 1, FlushWriter);
  add_effect("CloseSummaryWriter", 1, CloseWriter);
  add_effect("ImportEvent", 2, ImportEvent);
  add_effect("WriteGraphSummary", 3, WriteGraph);
  add_effect("WriteAudioSummary", 5, Writing(From(AudioSummary, kFirstWritten)));
  add_effect("WriteHistogramSummary", 4, Writing(From(HistogramSummary, kFirstWritten)));
  add_effect("WriteImageSummary", 5, Writing(From(ImageSummary, kFirstWritten)));
  add_effect("WriteRawProtoSummary", 3, Writing(From(MergedSummary, kFirstWritten)));
  add_effect("WriteScalarSummary", 4, Writing(From(ScalarSummary, kFirstWritten)));
  add_effect("WriteSummary", 5, Writing([](OpContext& op) { return TensorSummary(op, 3, 2, 4); }));
}

}  // namespace berth
