#include "core/frontends/tensorflow/checkpoint/version_one.h"

#include <set>

#include "core/base/status.h"
#include "core/frontends/tensorflow/checkpoint/slice.h"
#include "core/frontends/tensorflow/checkpoint/table.h"
#include "core/tensor/tensor_proto.h"

namespace berth {
namespace {

absl::Status AddTensors(const tensorflow::SavedTensorSlices::Meta& meta, CheckpointIndex& index) {
  for (const auto& tensor : meta.tensor()) {
    tensorflow::BundleEntryProto entry;
    entry.set_dtype(tensor.type());
    *entry.mutable_shape() = tensor.shape();
    *entry.mutable_slices() = tensor.slice();
    if (!entry.slices().empty()) BERTH_RETURN_IF_ERROR(index.Add(tensor.name(), std::move(entry)));
  }
  return absl::OkStatus();
}

absl::Status AddSlice(tensorflow::SavedTensorSlices::Data& data, VersionOneCheckpoint& checkpoint) {
  absl::Status damaged = absl::DataLossError("one of its slices is damaged");
  const auto whole = checkpoint.index.entries.find(data.name());
  if (whole == checkpoint.index.entries.end()) return damaged;
  BERTH_ASSIGN_OR_RETURN(const Shape shape, ShapeFromProto(whole->second.shape()));
  const TensorSlice slice = TensorSlice::Of(data.slice(), shape);
  // Each element takes a byte at least, so a claim of more is not allocated.
  if (!slice.IsValid() || std::cmp_greater(NumElements(slice.shape()), data.data().ByteSizeLong()))
    return damaged;
  tensorflow::BundleEntryProto& entry = checkpoint.index.entries[slice.Key(data.name())];
  entry.set_dtype(whole->second.dtype());
  *entry.mutable_shape() = ShapeToProto(slice.shape());
  data.mutable_data()->set_dtype(entry.dtype());
  *data.mutable_data()->mutable_tensor_shape() = entry.shape();
  BERTH_ASSIGN_OR_RETURN(checkpoint.slices[slice.Key(data.name())], DecodeTensor(data.data()));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<VersionOneCheckpoint> VersionOneCheckpoint::Read(
    const FileSystem& storage, std::span<const std::string> paths,
    std::span<const WantedTensor> wanted) {
  std::set<std::string_view> names;
  for (const WantedTensor& one : wanted) names.insert(one.name);
  VersionOneCheckpoint checkpoint;
  for (const std::string& path : paths) {
    BERTH_ASSIGN_OR_RETURN(const InputFile file, storage.Open(path));
    absl::Status status;
    const auto visit = [&](const std::string& key, std::string_view value) {
      tensorflow::SavedTensorSlices saved;
      if (!saved.ParseFromString(value) || key.empty() != saved.has_meta()) return false;
      if (key.empty()) {
        status = AddTensors(saved.meta(), checkpoint.index);
      } else if (names.contains(saved.data().name())) {
        status = AddSlice(*saved.mutable_data(), checkpoint);
      }
      return status.ok();
    };
    const absl::Status walked = ForEachTableEntry(
        file.size(), std::bind_front(&InputFile::ReadAt, &file), INT32_MAX, visit);
    status.Update(walked);
    if (!status.ok())
      return MakeError(status.code(), "Unable to open table file ", path, ": ", status.message());
  }
  return checkpoint;
}

}  // namespace berth
