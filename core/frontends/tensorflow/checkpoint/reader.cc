#include "core/frontends/tensorflow/checkpoint/reader.h"

#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/frontends/tensorflow/checkpoint/index.h"
#include "core/frontends/tensorflow/checkpoint/slice.h"
#include "core/frontends/tensorflow/checkpoint/tensor_data.h"
#include "core/tensor/tensor_proto.h"

namespace berth {
namespace {

using Entry = tensorflow::BundleEntryProto;

TensorSlice FromProto(const tensorflow::TensorSliceProto& box, const Shape& whole_shape) {
  TensorSlice slice{.whole_shape = whole_shape};
  for (const tensorflow::TensorSliceProto::Extent& extent : box.extent()) {
    slice.starts.push_back(extent.start());
    slice.lengths.push_back(extent.has_length() ? extent.length() : TensorSlice::kWholeAxis);
  }
  return slice;
}

class Reader {
 public:
  Reader(const FileSystem& storage, std::string_view prefix, CheckpointIndex index)
      : storage_(storage), prefix_(prefix), index_(std::move(index)) {}

  // Its errors name the tensor.
  absl::StatusOr<HostTensor> Read(const WantedTensor& wanted) {
    const auto found = index_.entries.find(wanted.name);
    if (found == index_.entries.end())
      return NotFound("Key ", wanted.name, " not found in checkpoint");
    absl::StatusOr<HostTensor> tensor = Read(wanted, found->second);
    if (tensor.ok()) return tensor;
    return MakeError(tensor.status().code(), "\"", wanted.name, "\": ", tensor.status().message());
  }

 private:
  struct Piece {
    TensorSlice slice;
    const Entry* entry;
  };

  absl::StatusOr<HostTensor> Read(const WantedTensor& wanted, const Entry& entry) {
    BERTH_ASSIGN_OR_RETURN(const DType dtype, DTypeFromProto(entry.dtype()));
    BERTH_ASSIGN_OR_RETURN(const Shape shape, ShapeFromProto(entry.shape()));
    BERTH_ASSIGN_OR_RETURN(const std::optional<TensorSlice> part, TensorSlice::Parse(wanted.slice));
    const PartialShape expected = part ? PartialShape{part->whole_shape} : wanted.shape;
    if (dtype != wanted.dtype || !expected.Admits(shape)) {
      return InvalidArgument("the checkpoint has ", DescribeTensor(dtype, shape),
                             ", but the graph expects ", wanted.dtype,
                             expected.dims ? expected.ToString() : "");
    }
    if (!IsNumeric(dtype) && dtype != DType::kBool && dtype != DType::kString) {
      return Unimplemented("Berth cannot restore a ", dtype, " tensor");
    }
    const TensorSlice slice = part.value_or(TensorSlice::Whole(shape));
    BERTH_ASSIGN_OR_RETURN(const std::vector<Piece> pieces, PiecesOf(wanted.name, entry, slice));
    if (pieces.size() == 1 && pieces[0].slice.shape() == slice.shape())
      return Load(pieces[0], dtype);

    BERTH_ASSIGN_OR_RETURN(HostTensor result, HostTensor::Allocate(dtype, slice.shape()));
    for (const Piece& piece : pieces) {
      BERTH_ASSIGN_OR_RETURN(const HostTensor source, Load(piece, dtype));
      CopyOverlap(piece.slice, source, slice, result);
    }
    return result;
  }

  // The stored pieces that cover `slice`, each element once.
  absl::StatusOr<std::vector<Piece>> PiecesOf(const std::string& name, const Entry& entry,
                                              const TensorSlice& slice) const {
    if (entry.slices().empty()) {
      return std::vector<Piece>{{TensorSlice::Whole(slice.whole_shape), &entry}};
    }
    absl::Status incomplete = absl::DataLossError("its slices do not make up what is asked for");
    const auto shared = [](const TensorSlice& a, const TensorSlice& b) {
      return NumElements(a.Intersect(b).lengths);
    };
    std::vector<Piece> pieces;
    int64_t missing = NumElements(slice.shape());
    if (entry.slices_size() > kMostSlices) {
      return ResourceExhausted("it has more than ", kMostSlices, " slices");
    }
    for (const tensorflow::TensorSliceProto& box : entry.slices()) {
      const TensorSlice stored = FromProto(box, slice.whole_shape);
      if (!stored.IsValid()) return incomplete;
      if (shared(stored, slice) == 0) continue;
      const auto found = index_.entries.find(stored.Key(name));
      if (found == index_.entries.end()) return incomplete;
      for (const Piece& piece : pieces) {
        if (shared(stored, piece.slice) > 0) return incomplete;
      }
      pieces.push_back({stored, &found->second});
      missing -= shared(stored, slice);
    }
    if (missing != 0) return incomplete;
    return pieces;
  }

  absl::StatusOr<HostTensor> Load(const Piece& piece, DType dtype) {
    if (piece.entry->dtype() != DTypeToProto(dtype) ||
        ShapeFromProto(piece.entry->shape()) != absl::StatusOr<Shape>(piece.slice.shape())) {
      return absl::DataLossError("one of its slices has another type or shape");
    }
    const int shard = piece.entry->shard_id();
    if (shard != open_shard_) {
      file_ = storage_.Open(ShardPath(prefix_, shard, index_.shard_count));
      open_shard_ = shard;
    }
    BERTH_RETURN_IF_ERROR(file_.status());
    return ReadTensorData(*piece.entry, *file_);
  }

  // Slices are compared in pairs.
  static constexpr int kMostSlices = 10000;

  const FileSystem& storage_;
  const std::string_view prefix_;
  const CheckpointIndex index_;
  int open_shard_ = -1;
  absl::StatusOr<InputFile> file_;
};

}  // namespace

absl::StatusOr<std::vector<HostTensor>> ReadCheckpoint(const FileSystem& storage,
                                                       std::string_view prefix,
                                                       std::span<const WantedTensor> wanted) {
  BERTH_ASSIGN_OR_RETURN(CheckpointIndex index, CheckpointIndex::Read(storage, prefix));
  Reader reader(storage, prefix, std::move(index));
  std::vector<HostTensor> tensors;
  std::vector<absl::Status> faults;
  for (const WantedTensor& one : wanted) {
    absl::StatusOr<HostTensor> tensor = reader.Read(one);
    if (!tensor.ok()) {
      faults.push_back(tensor.status());
    } else if (faults.empty()) {
      tensors.push_back(*std::move(tensor));
    }
  }
  if (faults.empty()) return tensors;
  std::string text;
  for (const absl::Status& fault : faults) absl::StrAppend(&text, fault.message(), "\n");
  return MakeError(faults[0].code(), text, "Nothing was restored from ", prefix, ": ",
                   faults.size(), " of ", wanted.size(), " tensors are at fault.");
}

}  // namespace berth
