// The targets that read one value or file.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "absl/strings/escaping.h"
#include "client/files/npy.h"
#include "client/files/npz.h"
#include "core/base/status.h"
#include "core/base/unicode.h"
#include "core/frontends/tensorflow/checkpoint/index.h"
#include "core/frontends/tensorflow/checkpoint/reader.h"
#include "core/frontends/tensorflow/checkpoint/writer.h"
#include "core/io/storage.h"
#include "core/reports/log/explain.h"
#include "core/tensor/tensor_proto.h"
#include "tests/fuzz/targets.h"

namespace berth {
namespace {

// Larger ones are sound, and would only take time to fill.
constexpr int64_t kMostElements = 1 << 20;

std::string Changed(std::string bytes, const FuzzSetting& setting, Mutator& mutator) {
  for (int count = 1 + mutator.Below(4); count > 0; --count) mutator.Change(bytes);
  if (setting.verbose) std::cerr << absl::CHexEscape(bytes) << "\n";
  return bytes;
}

// Reads every element. What was decoded must survive another round.
absl::Status Use(const HostTensor& tensor) {
  tensor.Summarize(4);
  tensorflow::TensorProto proto;
  EncodeTensor(tensor, &proto);
  const absl::StatusOr<HostTensor> again = DecodeTensor(proto);
  if (!again.ok() || EncodeContent(*again) != EncodeContent(tensor)) std::abort();
  return absl::OkStatus();
}

HostTensor Sample(DType dtype, const Shape& shape) {
  const HostTensor tensor = HostTensor::Allocate(dtype, shape).value();
  if (dtype == DType::kString) {
    for (std::string& text : tensor.values<std::string>()) text = "text";
  } else {
    std::fill_n(tensor.data(), tensor.bytes(), std::byte{1});
  }
  return tensor;
}

std::vector<WantedTensor> WriteSoundCheckpoint(const Storage& storage) {
  CheckpointWriter writer = CheckpointWriter::Create(storage, "sound").value();
  absl::Status status = writer.Add("weights", "", Sample(DType::kFloat32, {3, 4}));
  status.Update(writer.Add("words", "", Sample(DType::kString, {3})));
  status.Update(writer.Add("parts", "4 2 0,1:-", Sample(DType::kInt64, {1, 2})));
  status.Update(writer.Add("parts", "4 2 1,3:-", Sample(DType::kInt64, {3, 2})));
  status.Update(writer.Finish());
  if (!status.ok()) std::abort();
  return {{"weights", "", DType::kFloat32, {}},
          {"weights", "3 4 1,2:0,2", DType::kFloat32, {}},
          {"words", "", DType::kString, {}},
          {"parts", "", DType::kInt64, {}},
          {"parts", "4 2 0,2:1,1", DType::kInt64, {}}};
}

// Unlike Storage::WriteFile, this does not wait for the disk.
void Overwrite(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

}  // namespace

FuzzTarget MakeTensorTarget(const FuzzSetting& setting) {
  return [&setting](Mutator& mutator) -> absl::Status {
    constexpr std::array kTypes = {DType::kFloat32, DType::kFloat16, DType::kInt64,
                                   DType::kUint8,   DType::kBool,    DType::kString};
    tensorflow::TensorProto proto;
    EncodeTensor(Sample(mutator.Pick(kTypes), {mutator.Below(4), 2}), &proto);
    if (mutator.OneIn(2)) proto.clear_tensor_content();
    for (int count = 1 + mutator.Below(4); count > 0; --count) mutator.Change(proto);
    if (setting.verbose) std::cerr << proto.DebugString();
    PartialShapeFromProto(proto.tensor_shape()).IgnoreError();
    if (IsUniform(proto)) DecodeUniformValue(proto).IgnoreError();
    const absl::StatusOr<Shape> shape = ShapeFromProto(proto.tensor_shape());
    if (shape.ok() && NumElements(*shape) > kMostElements &&
        NumElements(*shape) <= kMaxExpandedBytes) {
      return absl::CancelledError();
    }
    BERTH_ASSIGN_OR_RETURN(const HostTensor tensor, DecodeTensor(proto));
    return Use(tensor);
  };
}

FuzzTarget MakeCheckpointTarget(const FuzzSetting& setting) {
  const std::shared_ptr<const Storage> storage = Storage::Create({setting.scratch}).value();
  const std::vector<WantedTensor> tensors = WriteSoundCheckpoint(*storage);
  const std::string sound_data = storage->Open(ShardPath("sound", 0, 1))->ReadAll(1 << 20).value();
  const CheckpointIndex sound_index = CheckpointIndex::Read(*storage, "sound").value();
  return [=, &setting](Mutator& mutator) -> absl::Status {
    // Changed entries get right checksums, or no change would reach beyond them.
    CheckpointIndex index = sound_index;
    for (int count = mutator.Below(4); count > 0; --count) {
      mutator.Change(mutator.Pick(index.entries).second);
    }
    const std::string encoded = index.Encode();
    const std::string prefix = setting.scratch + "/changed";
    Overwrite(IndexPath(prefix), mutator.OneIn(4) ? Changed(encoded, setting, mutator) : encoded);
    Overwrite(ShardPath(prefix, 0, 1),
              mutator.OneIn(4) ? Changed(sound_data, setting, mutator) : sound_data);
    WantedTensor wanted = mutator.Pick(tensors);
    if (mutator.OneIn(4)) wanted.slice = Changed(wanted.slice, setting, mutator);
    BERTH_ASSIGN_OR_RETURN(const auto read, ReadCheckpoint(*storage, prefix, {&wanted, 1}));
    return Use(read.front());
  };
}

FuzzTarget MakeArrayTarget(const FuzzSetting& setting) {
  return [&setting](Mutator& mutator) -> absl::Status {
    const std::string bytes = Changed(mutator.Pick(setting.seeds), setting, mutator);
    if (!IsNpz(bytes)) {
      BERTH_ASSIGN_OR_RETURN(const HostTensor array, DecodeNpy(bytes));
      EncodeNpy(array);
      return Use(array);
    }
    BERTH_ASSIGN_OR_RETURN(const auto arrays, DecodeNpz(bytes));
    for (const auto& [name, array] : arrays) BERTH_RETURN_IF_ERROR(Use(array));
    return absl::OkStatus();
  };
}

FuzzTarget MakeLogTarget(const FuzzSetting& setting) {
  return [&setting](Mutator& mutator) {
    std::string text = mutator.Pick(setting.seeds);
    for (int count = mutator.Below(30); count > 0; --count) mutator.Change(text);
    return ExplainAllocatorLog(DecodeText(Changed(text, setting, mutator))).status();
  };
}

}  // namespace berth
