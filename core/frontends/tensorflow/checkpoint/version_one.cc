#include "core/frontends/tensorflow/checkpoint/version_one.h"

#include <set>

#include "core/base/host_budget.h"
#include "core/base/status.h"
#include "core/frontends/tensorflow/checkpoint/slice.h"
#include "core/frontends/tensorflow/checkpoint/table.h"
#include "core/frontends/tensorflow/checkpoint/writer.h"
#include "core/tensor/tensor_proto.h"

namespace berth {
namespace {

// With what comes before it in its block, a slice stays within what a reader takes.
constexpr size_t kLargestSliceBytes = INT32_MAX - (1 << 20);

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

// The format has no place for a tensor's bytes as they are.
absl::StatusOr<tensorflow::TensorProto> TypedValuesOf(const HostTensor& tensor) {
  tensorflow::TensorProto proto;
  const auto fill = [](auto* field, const auto& values) {
    field->Add(values.begin(), values.end());
  };
  switch (tensor.dtype()) {
    case DType::kFloat32:
      fill(proto.mutable_float_val(), tensor.values<float>());
      break;
    case DType::kFloat64:
      fill(proto.mutable_double_val(), tensor.values<double>());
      break;
    case DType::kFloat16:
      fill(proto.mutable_half_val(), tensor.values<uint16_t>());
      break;
    case DType::kComplex64:
      fill(proto.mutable_scomplex_val(), tensor.Parts().values<float>());
      break;
    case DType::kComplex128:
      fill(proto.mutable_dcomplex_val(), tensor.Parts().values<double>());
      break;
    case DType::kString:
      fill(proto.mutable_string_val(), tensor.values<std::string>());
      break;
    case DType::kBool:
      fill(proto.mutable_bool_val(), tensor.values<bool>());
      break;
    case DType::kInt64:
      fill(proto.mutable_int64_val(), tensor.values<int64_t>());
      break;
    case DType::kBfloat16:
    case DType::kUint32:
    case DType::kUint64:
      return Unimplemented("a V1 checkpoint cannot hold ", tensor.dtype(), ": write V2");
    default:
      fill(proto.mutable_int_val(), tensor.ToIntegers());
  }
  return proto;
}

}  // namespace

absl::Status WriteVersionOne(const FileSystem& storage, const std::string& path,
                             std::span<const std::string> names,
                             std::span<const std::string> slices,
                             std::span<const HostTensor> tensors) {
  HostCharge charge("a V1 checkpoint, which is put together in memory", "Write V2.");
  CheckpointIndex listed;
  std::map<std::string, std::string> table;
  for (size_t i = 0; i < tensors.size(); ++i) {
    BERTH_ASSIGN_OR_RETURN(const TensorSlice slice,
                           TensorSlice::ToSave(names[i], slices[i], tensors[i]));
    BERTH_RETURN_IF_ERROR(listed.Add(names[i], EntryListing(slice, tensors[i].dtype())));
    BERTH_RETURN_IF_ERROR(charge.Add(3 * KeptBytes(tensors[i])));
    tensorflow::SavedTensorSlices saved;
    saved.mutable_data()->set_name(names[i]);
    *saved.mutable_data()->mutable_slice() = slice.ToProto();
    BERTH_ASSIGN_OR_RETURN(*saved.mutable_data()->mutable_data(), TypedValuesOf(tensors[i]));
    if (saved.ByteSizeLong() > kLargestSliceBytes) {
      return InvalidArgument("\"", names[i], "\" is ", tensors[i].Describe(),
                             ", which is over V1's limit of 2 GiB: write V2");
    }
    if (!table.emplace(slice.Key(names[i]), saved.SerializeAsString()).second)
      return InvalidArgument("Adding duplicate key: ", names[i]);
  }
  tensorflow::SavedTensorSlices first;
  tensorflow::SavedTensorSlices::Meta& meta = *first.mutable_meta();
  for (const auto& [name, entry] : listed.entries) {
    tensorflow::SavedTensorSlices::Meta::Tensor& tensor = *meta.add_tensor();
    tensor.set_name(name);
    tensor.set_type(entry.dtype());
    *tensor.mutable_shape() = entry.shape();
    *tensor.mutable_slice() = entry.slices();
  }
  table[""] = first.SerializeAsString();
  return storage.WriteFile(path, EncodeTable(table));
}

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
