#include "core/frontends/tensorflow/checkpoint/reader.h"

#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/frontends/tensorflow/checkpoint/hints.h"
#include "core/frontends/tensorflow/checkpoint/index.h"
#include "core/frontends/tensorflow/checkpoint/slice.h"
#include "core/frontends/tensorflow/checkpoint/tensor_data.h"
#include "core/frontends/tensorflow/checkpoint/version_one.h"
#include "core/tensor/tensor_proto.h"

namespace berth {
namespace {

using Entry = tensorflow::BundleEntryProto;

class Reader {
 public:
  Reader(const FileSystem& storage, std::string_view prefix) : storage_(storage), prefix_(prefix) {}

  // A V2 checkpoint, or else files of V1 that match the prefix as a pattern.
  absl::Status Open(std::span<const WantedTensor> wanted) {
    absl::StatusOr<CheckpointIndex> index = CheckpointIndex::Read(storage_, prefix_);
    if (!absl::IsNotFound(index.status())) {
      BERTH_ASSIGN_OR_RETURN(index_, std::move(index));
      return absl::OkStatus();
    }
    std::vector<std::string> paths = {std::string(prefix_)};
    if (!storage_.Open(prefix_).ok())
      paths = storage_.Match(prefix_).value_or(std::vector<std::string>());
    std::erase_if(paths, [this](const std::string& path) {
      return path.ends_with(".index") || !storage_.Open(path).ok();
    });
    absl::StatusOr<VersionOneCheckpoint> old = index.status();
    if (!paths.empty()) old = VersionOneCheckpoint::Read(storage_, paths, wanted);
    if (!old.ok()) {
      return MakeError(old.status().code(), old.status().message(), ". ",
                       SuggestCheckpoints(storage_, prefix_));
    }
    index_ = std::move(old->index);
    loaded_ = std::move(old->slices);
    return absl::OkStatus();
  }

  const CheckpointIndex& index() const { return index_; }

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
    std::string_view key = {};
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
    if (!IsPlainData(dtype) && dtype != DType::kString) {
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
      const TensorSlice stored = TensorSlice::Of(box, slice.whole_shape);
      if (!stored.IsValid()) return incomplete;
      if (shared(stored, slice) == 0) continue;
      const auto found = index_.entries.find(stored.Key(name));
      if (found == index_.entries.end()) return incomplete;
      for (const Piece& piece : pieces) {
        if (shared(stored, piece.slice) > 0) return incomplete;
      }
      pieces.push_back({stored, &found->second, found->first});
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
    if (const auto loaded = loaded_.find(piece.key); loaded != loaded_.end()) return loaded->second;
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
  CheckpointIndex index_;
  std::map<std::string, HostTensor, std::less<>> loaded_;  // Of a V1 checkpoint.
  int open_shard_ = -1;
  absl::StatusOr<InputFile> file_;
};

}  // namespace

absl::StatusOr<std::vector<HostTensor>> ReadCheckpoint(const FileSystem& storage,
                                                       std::string_view prefix,
                                                       std::span<const WantedTensor> wanted) {
  Reader reader(storage, prefix);
  BERTH_RETURN_IF_ERROR(reader.Open(wanted));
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
  const auto is_missing = [&](const WantedTensor& one) {
    return !reader.index().entries.contains(one.name);
  };
  if (const auto missing = std::ranges::find_if(wanted, is_missing); missing != wanted.end()) {
    text += ListUnclaimed(reader.index(), wanted, missing->name);
  }
  return MakeError(faults[0].code(), text, "Nothing was restored from ", prefix, ": ",
                   faults.size(), " of ", wanted.size(), " tensors are at fault.");
}

}  // namespace berth
