#include "core/frontends/torch/storages.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/frontends/torch/recording.h"
#include "core/reports/report.h"

namespace berth {
namespace {

constexpr int64_t kEntryBytes = 512;

BufferKind LastingKind(bool is_optimizer_state) {
  return is_optimizer_state ? BufferKind::kOptimizerState : BufferKind::kVariable;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Buffer>> AllocateStorage(StepContext& context, int64_t bytes,
                                                        BufferKind kind, std::string name) {
  Heap& heap = context.machine().heap();
  const SharedTag tag = MakeTag(context.shared().state.owner(), kind, std::move(name));
  absl::StatusOr<std::shared_ptr<Buffer>> buffer = heap.Allocate(bytes, tag);
  if (!absl::IsResourceExhausted(buffer.status())) return buffer;
  return OutOfMemoryError(heap, {.owner = &context.owner(),
                                 .node = tag->name,
                                 .shape = ShapeString({bytes}),
                                 .dtype = "uint8",
                                 .bytes = bytes});
}

absl::StatusOr<std::shared_ptr<Buffer>*> TensorStorages::Find(int64_t storage) {
  const auto found = entries_.find(storage);
  if (found == entries_.end()) return NotFound("there is no storage ", storage);
  Entry& entry = found->second;
  BERTH_RETURN_IF_ERROR(entry.contents.status());
  if (entry.missing_bytes > 0) return FailedPrecondition("the upload of a tensor was interrupted");
  return &*entry.contents;
}

absl::StatusOr<DeviceTensor> TensorStorages::Part(int64_t storage, int64_t offset, int64_t bytes) {
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Buffer>* buffer, Find(storage));
  if (offset < 0 || bytes < 0 || bytes > (*buffer)->bytes() - offset) {
    return InvalidArgument(bytes, " bytes from ", offset, " on are not within a storage of ",
                           (*buffer)->bytes());
  }
  return DeviceTensor{DType::kUint8, {bytes}, *buffer, offset};
}

absl::Status TensorStorages::Put(int64_t storage,
                                 absl::StatusOr<std::shared_ptr<Buffer>> contents) {
  if (!entries_.contains(storage)) {
    if (std::ssize(entries_) >= kMaxStorages) {
      return ResourceExhausted("a session may have ", kMaxStorages, " tensors");
    }
    BERTH_RETURN_IF_ERROR(charge_.Add(kEntryBytes));
  }
  entries_[storage] = {std::move(contents)};
  return absl::OkStatus();
}

void TensorStorages::Free(int64_t storage) {
  if (entries_.erase(storage) > 0) charge_.Remove(kEntryBytes);
}

absl::Status TensorStorages::Upload(const v1::TensorCommand::Upload& piece, StepContext& context) {
  const int64_t bytes = piece.storage_bytes();
  if (bytes <= 0 || bytes > CheckedRecording::kMaxStorageBytes) {
    return InvalidArgument("a storage must have from 1 to ", CheckedRecording::kMaxStorageBytes,
                           " bytes");
  }
  BERTH_RETURN_IF_ERROR(context.AcquireTurn());
  if (piece.offset() == 0) {
    Free(piece.storage());
    BERTH_RETURN_IF_ERROR(
        Put(piece.storage(),
            AllocateStorage(context, bytes, BufferKind::kVariable, "a tensor from the client")));
    entries_[piece.storage()].missing_bytes = bytes;
  }
  const auto found = entries_.find(piece.storage());
  if (found == entries_.end()) return NotFound("there is no storage ", piece.storage());
  Entry& entry = found->second;
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Buffer> buffer, absl::StatusOr(entry.contents));
  const int64_t size = std::ssize(piece.data());
  if (piece.offset() != buffer->bytes() - entry.missing_bytes || size > entry.missing_bytes) {
    return InvalidArgument("the pieces of a storage must come in order, and fit it");
  }
  BERTH_RETURN_IF_ERROR(context.machine().heap().MakeResident(*buffer));
  if (size > 0) {
    BERTH_RETURN_IF_ERROR(context.machine().device().memory().CopyToDevice(
        buffer->address() + piece.offset(), piece.data().data(), size));
  }
  entry.missing_bytes -= size;
  return absl::OkStatus();
}

absl::Status TensorStorages::Label(const v1::TensorCommand::Label& label, StepContext& context) {
  if (label.name().size() > kMaxNameBytes)
    return InvalidArgument("a name may have ", kMaxNameBytes, " bytes");
  const absl::StatusOr<std::shared_ptr<Buffer>*> buffer = Find(label.storage());
  if (!buffer.ok()) return absl::OkStatus();  // What is not there is in no report.
  BERTH_RETURN_IF_ERROR(context.AcquireTurn());
  context.machine().heap().Retag(
      ***buffer, MakeTag(context.shared().state.owner(), LastingKind(label.is_optimizer_state()),
                         label.name()));
  return absl::OkStatus();
}

void TensorStorages::Keep(Archive& archive, StepContext& context) {
  std::vector<int64_t> numbers;
  numbers.reserve(entries_.size());
  for (const auto& [number, entry] : entries_) numbers.push_back(number);
  archive(numbers);
  for (const int64_t number : numbers) {
    if (archive.ok()) archive.Update(KeepEntry(archive, number, context));
  }
}

// Files are read and written without the turn.
absl::Status TensorStorages::KeepEntry(Archive& archive, int64_t storage, StepContext& context) {
  Entry entry = archive.is_reading() ? Entry() : entries_[storage];
  absl::Status loss = entry.contents.status();
  archive(loss, entry.missing_bytes);
  if (!loss.ok()) return archive.is_reading() ? Put(storage, loss) : absl::OkStatus();
  std::string name;
  bool is_optimizer_state = false;
  HostTensor bytes;
  if (!archive.is_reading()) {
    const std::shared_ptr<Buffer>& buffer = *entry.contents;
    BERTH_ASSIGN_OR_RETURN(bytes,
                           context.ToHost(DeviceTensor{DType::kUint8, {buffer->bytes()}, buffer}));
    name = buffer->tag().name;
    is_optimizer_state = buffer->tag().kind == BufferKind::kOptimizerState;
    context.turn().Release(StepTurn::Reach::kDeviceAndVariables);
  }
  archive(name, is_optimizer_state, bytes);
  if (!archive.is_reading() || !archive.ok() ||
      !archive.Require(bytes.dtype() == DType::kUint8 && entry.missing_bytes >= 0 &&
                       entry.missing_bytes <= bytes.bytes())) {
    return archive.status();
  }
  BERTH_RETURN_IF_ERROR(context.AcquireTurn());
  BERTH_ASSIGN_OR_RETURN(
      const std::shared_ptr<Buffer> buffer,
      AllocateStorage(context, bytes.bytes(), LastingKind(is_optimizer_state), name));
  BERTH_RETURN_IF_ERROR(context.CopyToDevice(bytes, buffer, 0));
  context.turn().Release(StepTurn::Reach::kDeviceAndVariables);
  BERTH_RETURN_IF_ERROR(Put(storage, buffer));
  entries_[storage].missing_bytes = entry.missing_bytes;
  return absl::OkStatus();
}

}  // namespace berth
