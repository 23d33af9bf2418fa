#include "core/frontends/tensorflow/ops/files/file_ops.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "core/base/units.h"
#include "core/frontends/tensorflow/checkpoint/reader.h"
#include "core/frontends/tensorflow/checkpoint/writer.h"
#include "core/frontends/tensorflow/ops/files/remapping_ops.h"
#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/io/file_system.h"
#include "core/ir/session_notes.h"

namespace berth {
namespace {

constexpr int64_t kLargestFileBytes = kGiB;

absl::Status RequireStrings(const Value& value, std::string_view what,
                            std::optional<int64_t> count = std::nullopt) {
  BERTH_REQUIRE(value.dtype() == DType::kString, what, " must be strings, not ", value.Describe());
  BERTH_REQUIRE(!count || value.elements() == *count, what, " must have ", count.value_or(0),
                " element(s), but is ", value.Describe());
  return absl::OkStatus();
}

absl::Span<std::string> StringsOf(const HostCall& call, size_t argument) {
  return call.tensor(argument).values<std::string>();
}

// A host function that waits for the disk while other steps have the device.
template <typename Work>
HostFunction OnDisk(Work work) {
  return [work](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const FileSystem* storage, call.step.storage());
    return call.step.Suspend([&] { return work(*storage, call); });
  };
}

// SaveV2 and RestoreV2 begin with a prefix, and a name and a slice for each tensor.
constexpr int kFirstTensor = 3;

// The inputs before `end`: a prefix, then names and slices by turns.
absl::StatusOr<std::vector<Value>> CheckpointArguments(OpContext& op, int end,
                                                       int64_t tensor_count) {
  std::vector<Value> arguments = op.inputs(0, end);
  BERTH_RETURN_IF_ERROR(RequireStrings(op.input(0), "prefix", 1));
  int64_t names = 0;
  for (int i = 1; i < end; i += 2) {
    BERTH_RETURN_IF_ERROR(RequireStrings(op.input(i), "tensor_names"));
    BERTH_RETURN_IF_ERROR(
        RequireStrings(op.input(i + 1), "shape_and_slices", op.input(i).elements()));
    names += op.input(i).elements();
  }
  BERTH_REQUIRE(names == tensor_count, "tensor_names must have ", tensor_count,
                " element(s), but has ", names);
  return arguments;
}

// The tensors stay on the device, and come to the host one at a time.
absl::Status Save(HostCall& call) {
  BERTH_ASSIGN_OR_RETURN(const FileSystem* storage, call.step.storage());
  BERTH_ASSIGN_OR_RETURN(CheckpointWriter writer,
                         CheckpointWriter::Create(*storage, StringsOf(call, 0)[0]));
  for (size_t i = 0; i + kFirstTensor < call.arguments.size(); ++i) {
    BERTH_RETURN_IF_ERROR(call.step.CheckCancelled());
    BERTH_ASSIGN_OR_RETURN(const HostTensor tensor,
                           call.step.ToHost(call.arguments[kFirstTensor + i]));
    BERTH_RETURN_IF_ERROR(call.step.Suspend(
        [&] { return writer.Add(StringsOf(call, 1)[i], StringsOf(call, 2)[i], tensor); }));
  }
  return call.step.Suspend([&] { return writer.Finish(); });
}

absl::Status LowerSave(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(std::vector<Value> arguments,
                         CheckpointArguments(op, kFirstTensor, op.input_count() - kFirstTensor));
  for (const Value& tensor : op.inputs(kFirstTensor)) {
    arguments.push_back(op.builder().Boxed(tensor));
  }
  op.builder().Call("SaveV2", arguments, {}, Save);
  return absl::OkStatus();
}

absl::Status LowerSaveSlices(OpContext& op) {
  BERTH_RETURN_IF_ERROR(
      CheckpointArguments(op, kFirstTensor, op.input_count() - kFirstTensor).status());
  const auto save = [](const FileSystem& storage, HostCall& call) {
    return WriteVersionOne(storage, StringsOf(call, 0)[0], StringsOf(call, 1), StringsOf(call, 2),
                           TensorArguments(call, kFirstTensor));
  };
  op.builder().Call("SaveSlices", op.inputs(), {}, OnDisk(save));
  return absl::OkStatus();
}

// It has more than three inputs if several have been joined
// (core/frontends/tensorflow/graph/idioms.h).
absl::Status LowerRestore(OpContext& op) {
  std::vector<WantedTensor> declared;
  std::vector<Type> results;
  for (DType dtype : op.Types("dtypes")) {
    if (dtype == DType::kVariant) dtype = DType::kString;  // An iterator: see SerializeIterator.
    declared.push_back({.dtype = dtype});
    results.push_back(Type::OpenTensor(dtype));
  }
  BERTH_ASSIGN_OR_RETURN(const std::vector<Value> arguments,
                         CheckpointArguments(op, op.input_count(), std::ssize(declared)));
  const auto restore = [declared](const FileSystem& storage, HostCall& call) -> absl::Status {
    std::vector<WantedTensor> wanted = declared;
    auto next = wanted.begin();
    for (size_t names = 1; names < call.arguments.size(); names += 2) {
      for (size_t i = 0; i < StringsOf(call, names).size(); ++i, ++next) {
        next->name = StringsOf(call, names)[i];
        next->slice = StringsOf(call, names + 1)[i];
      }
    }
    BERTH_ASSIGN_OR_RETURN(HostTensors tensors,
                           ReadCheckpoint(storage, StringsOf(call, 0)[0], wanted));
    std::ranges::move(tensors, call.results.begin());
    return absl::OkStatus();
  };
  return op.Return(op.builder().Call("RestoreV2", arguments, results, OnDisk(restore)));
}

// Restore and RestoreSlice, of graphs from before the V2 format, take one tensor each.
absl::Status LowerRestoreOne(OpContext& op) {
  for (const Value& input : op.inputs())
    BERTH_RETURN_IF_ERROR(RequireStrings(input, "each input", 1));
  const DType dtype = op.TypeAttribute("dt");
  const auto restore = [dtype](const FileSystem& storage, HostCall& call) -> absl::Status {
    const WantedTensor wanted = {StringsOf(call, 1)[0],
                                 call.arguments.size() > 2 ? StringsOf(call, 2)[0] : "", dtype};
    BERTH_ASSIGN_OR_RETURN(const HostTensors tensors,
                           ReadCheckpoint(storage, StringsOf(call, 0)[0], {&wanted, 1}));
    call.results[0] = tensors[0];
    return absl::OkStatus();
  };
  return op.Return(
      op.builder().Call("Restore", op.inputs(), {Type::OpenTensor(dtype)}, OnDisk(restore)));
}

absl::Status LowerMerge(OpContext& op) {
  BERTH_RETURN_IF_ERROR(RequireStrings(op.input(0), "checkpoint_prefixes"));
  BERTH_RETURN_IF_ERROR(RequireStrings(op.input(1), "destination_prefix", 1));
  const MergeOptions options = {.delete_old_directories = op.Bool("delete_old_dirs", true),
                                .allow_missing_parts = op.Bool("allow_missing_files", false)};
  const auto merge = [options](const FileSystem& storage, HostCall& call) {
    return MergeCheckpoints(storage, StringsOf(call, 0), StringsOf(call, 1)[0], options);
  };
  op.builder().Call("MergeV2Checkpoints", op.inputs(), {}, OnDisk(merge));
  return absl::OkStatus();
}

// ShardedFilename takes a base name, a shard and a count; ShardedFilespec matches every shard.
absl::Status LowerShardName(OpContext& op) {
  BERTH_RETURN_IF_ERROR(RequireStrings(op.input(0), "basename", 1));
  for (const Value& number : op.inputs(1)) {
    BERTH_REQUIRE(number.dtype() == DType::kInt32 && number.rank() == 0,
                  "a shard or a shard count must be a scalar int32, not ", number.Describe());
  }
  const auto name = [](absl::Span<const HostTensor> in) -> absl::StatusOr<HostTensors> {
    const std::string shard =
        in.size() == 3 ? absl::StrFormat("%05d", in[1].IntegerAt(0)) : "?????";
    return HostTensors{HostTensor::Scalar(absl::StrFormat(
        "%s-%s-of-%05d", in[0].values<std::string>()[0], shard, in.back().IntegerAt(0)))};
  };
  return op.Return(op.builder().Compute(std::string(op.op()), op.inputs(),
                                        {Type::Tensor(DType::kString, {})}, name));
}

absl::Status LowerReadFile(OpContext& op) {
  BERTH_RETURN_IF_ERROR(RequireStrings(op.input(0), "filename", 1));
  const auto read = [](const FileSystem& storage, HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const InputFile file, storage.Open(StringsOf(call, 0)[0]));
    const HostTensor contents(DType::kString, {});
    BERTH_ASSIGN_OR_RETURN(contents.values<std::string>()[0], file.ReadAll(kLargestFileBytes));
    call.step.notes().NoteRead(contents.values<std::string>()[0], StringsOf(call, 0)[0]);
    call.results[0] = contents;
    return absl::OkStatus();
  };
  return op.Return(
      op.builder().Call("ReadFile", op.inputs(), {Type::Tensor(DType::kString, {})}, OnDisk(read)));
}

absl::Status LowerWriteFile(OpContext& op) {
  BERTH_RETURN_IF_ERROR(RequireStrings(op.input(0), "filename", 1));
  BERTH_RETURN_IF_ERROR(RequireStrings(op.input(1), "contents", 1));
  const auto write = [](const FileSystem& storage, HostCall& call) {
    return storage.WriteFile(StringsOf(call, 0)[0], StringsOf(call, 1)[0]);
  };
  op.builder().Call("WriteFile", op.inputs(), {}, OnDisk(write));
  return absl::OkStatus();
}

absl::Status LowerMatchingFiles(OpContext& op) {
  BERTH_RETURN_IF_ERROR(RequireStrings(op.input(0), "pattern"));
  const auto match = [](const FileSystem& storage, HostCall& call) -> absl::Status {
    std::vector<std::string> paths;
    for (const std::string& pattern : StringsOf(call, 0)) {
      BERTH_RETURN_IF_ERROR(call.step.CheckCancelled());
      BERTH_ASSIGN_OR_RETURN(const std::vector<std::string> found, storage.Match(pattern));
      paths.insert(paths.end(), found.begin(), found.end());
    }
    std::ranges::sort(paths);
    call.results[0] = HostTensor::Of<std::string>({std::ssize(paths)}, paths);
    return absl::OkStatus();
  };
  return op.Return(op.builder().Call("MatchingFiles", op.inputs(),
                                     {Type::OpenTensor(DType::kString)}, OnDisk(match)));
}

}  // namespace

void AddFileOps(OpTable& ops) {
  ops.Add("SaveV2", kVariadic, LowerSave).NoOutputs().Stateful();
  ops.Add("SaveSlices", kVariadic, LowerSaveSlices).NoOutputs().Stateful();
  ops.Add("RestoreV2", 3, LowerRestore).Outputs("tensors*dtypes").Stateful();
  ops.Add("Restore", 2, LowerRestoreOne).Stateful();
  ops.Add("RestoreSlice", 3, LowerRestoreOne).Stateful();
  AddRemappingOps(ops);
  ops.Add("MergeV2Checkpoints", 2, LowerMerge).NoOutputs().Stateful();
  ops.Add("ShardedFilename", 3, LowerShardName);
  ops.Add("ShardedFilespec", 2, LowerShardName);
  ops.Add("ReadFile", 1, LowerReadFile).Stateful();
  ops.Add("WriteFile", 2, LowerWriteFile).NoOutputs().Stateful();
  ops.Add("MatchingFiles", 1, LowerMatchingFiles).Stateful();
}

}  // namespace berth
