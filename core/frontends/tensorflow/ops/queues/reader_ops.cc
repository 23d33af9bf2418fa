#include <memory>

#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/ops/queues/pipeline_ops.h"
#include "core/frontends/tensorflow/resources/records/reader.h"
#include "core/ir/archive.h"

namespace berth {
namespace {

absl::Status DeclareReader(OpContext& op, std::optional<RecordFormat> format) {
  if (format) {
    BERTH_ASSIGN_OR_RETURN(
        format->compression,
        CompressionNamed(op.String("compression_type", op.String("encoding", ""))));
    BERTH_RETURN_IF_ERROR(format->Validate());
  }
  BERTH_ASSIGN_OR_RETURN(auto reader, op.SharedResource([&] {
    return std::make_shared<Reader>(op.ResourceName(), format);
  }));
  return op.ReturnHandle(std::move(reader));
}

absl::Status FixedLengthRecordReader(OpContext& op) {
  return DeclareReader(op, RecordFormat{.kind = RecordFormat::Kind::kFixedLength,
                                        .header = op.Int("header_bytes", 0),
                                        .record_bytes = op.Int("record_bytes"),
                                        .footer_bytes = op.Int("footer_bytes", 0),
                                        .hop_bytes = op.Int("hop_bytes", 0)});
}

absl::Status TextLineReader(OpContext& op) {
  return DeclareReader(op, RecordFormat{.kind = RecordFormat::Kind::kLines,
                                        .header = op.Int("skip_header_lines", 0)});
}

// Gives scalars, or with a third input vectors of up to that many.
absl::Status Read(OpContext& op) {
  const bool many = op.input_count() == 3;
  const Value most =
      many ? ScalarInput(op, 2, DType::kInt64) : op.builder().Integer(DType::kInt64, 1);
  const Type type = many ? Type::OpenTensor(DType::kString) : Type::Tensor(DType::kString, {});
  return ReturnCalled(op, {most}, {type, type},
                      [many, reader = op.resource<Reader>(0, "a reader"),
                       names = op.resource<Queue>(1, "a queue")](HostCall& call) -> absl::Status {
                        BERTH_ASSIGN_OR_RETURN(
                            Reader::Records records,
                            reader->Read(call.step, *names, call.tensor(0).IntegerAt(0)));
                        const Shape shape = many ? Shape{std::ssize(records.keys)} : Shape{};
                        SetResults(call, {StringVector(std::move(records.keys)).Reshaped(shape),
                                          StringVector(std::move(records.values)).Reshaped(shape)});
                        return absl::OkStatus();
                      });
}

absl::Status Reset(OpContext& op) {
  return ReturnCalled(op, {}, {}, [reader = op.resource<Reader>(0, "a reader")](HostCall& call) {
    return reader->Reset(call.step);
  });
}

absl::Status KeepReader(Reader& reader, Archive archive, StepServices& step) {
  BERTH_RETURN_IF_ERROR(archive.KeepFormat("Berth reader"));
  return reader.KeepInTurn(step, archive);
}

absl::Status SerializeState(OpContext& op) {
  const auto save = [reader = op.resource<Reader>(0, "a reader")](HostCall& call) {
    const HostTensor saved(DType::kString, {});
    call.results[0] = saved;
    return KeepReader(*reader, Archive::Into(saved.values<std::string>()[0]), call.step);
  };
  return ReturnCalled(op, {}, {Type::Tensor(DType::kString, {})}, save);
}

absl::Status RestoreState(OpContext& op) {
  const auto restore = [reader = op.resource<Reader>(0, "a reader")](HostCall& call) {
    return KeepReader(*reader, Archive::From(TextOf(call.tensor(0))), call.step);
  };
  return ReturnCalled(op, {ScalarInput(op, 1, DType::kString)}, {}, restore);
}

Lowering Counter(int64_t (Reader::*count)() const) {
  return [count](OpContext& op) {
    return ReturnReading(op, DType::kInt64, [count, reader = op.resource<Reader>(0, "a reader")] {
      return (*reader.*count)();
    });
  };
}

Lowering Declaring(std::optional<RecordFormat> format) {
  return [format](OpContext& op) { return DeclareReader(op, format); };
}

}  // namespace

void AddReaderOps(OpTable& ops) {
  for (const std::string version : {"", "V2"}) {
    ops.Add("FixedLengthRecordReader" + version, 0, FixedLengthRecordReader);
    ops.Add("IdentityReader" + version, 0, Declaring(std::nullopt));
    ops.Add("TFRecordReader" + version, 0, Declaring(RecordFormat{RecordFormat::Kind::kTfRecord}));
    ops.Add("TextLineReader" + version, 0, TextLineReader);
    ops.Add("WholeFileReader" + version, 0,
            Declaring(RecordFormat{RecordFormat::Kind::kWholeFile}));

    ops.Add("ReaderNumRecordsProduced" + version, 1, Counter(&Reader::records_produced)).Stateful();
    ops.Add("ReaderNumWorkUnitsCompleted" + version, 1, Counter(&Reader::files_completed))
        .Stateful();
    ops.Add("ReaderRead" + version, 2, Read).Outputs("key value").Blocking();
    ops.Add("ReaderReadUpTo" + version, 3, Read).Outputs("keys values").Blocking();
    ops.Add("ReaderReset" + version, 1, Reset).NoOutputs().Stateful();
    ops.Add("ReaderRestoreState" + version, 2, RestoreState).NoOutputs().Stateful();
    ops.Add("ReaderSerializeState" + version, 1, SerializeState).Stateful();
  }
}

}  // namespace berth
