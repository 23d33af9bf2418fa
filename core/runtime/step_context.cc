#include "core/runtime/step_context.h"

#include <atomic>
#include <cstring>
#include <mutex>
#include <utility>

#include "core/base/side_by_side.h"
#include "core/base/status.h"
#include "core/io/file_context.h"
#include "core/io/storage.h"
#include "core/ir/client_side.h"
#include "core/reports/report.h"

namespace berth {
namespace {

int64_t BytesOf(const DeviceTensor& tensor) {
  return NumElements(tensor.shape) * SizeOf(tensor.dtype);
}

absl::Status NoTensor() {
  return InvalidArgument("expected a tensor, but got another kind of value");
}

// Whether the rows lie one after another in one buffer, as they do after an unstack.
bool AreAdjacent(absl::Span<const Datum> rows, int64_t row_bytes) {
  const auto* first = std::get_if<DeviceTensor>(&rows.front());
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto* row = std::get_if<DeviceTensor>(&rows[i]);
    if (row == nullptr || row->buffer != first->buffer ||
        row->offset_bytes != first->offset_bytes + static_cast<int64_t>(i) * row_bytes) {
      return false;
    }
  }
  return true;
}

Expression Addition(DType dtype) {
  Expression sum;
  const auto convert = [&](int32_t term, DType to) {
    return sum.terms[term].dtype == to ? term : sum.Add({ScalarOp::kCast, to, {term}});
  };
  const DType wide = ComputeType(dtype);
  const int32_t a = convert(sum.Add({ScalarOp::kInput, dtype, {}, 0}), wide);
  const int32_t b = convert(sum.Add({ScalarOp::kInput, dtype, {}, 1}), wide);
  sum.results = {convert(sum.Add({ScalarOp::kAdd, wide, {a, b}}), dtype)};
  return sum;
}

}  // namespace

StepContext::StepContext(Shared& shared, StringPool& strings, FunctionCaller call_function,
                         PassState* pass)
    : shared_(shared),
      machine_(shared.state.machine()),
      owner_(shared.state.owner()),
      strings_(strings),
      call_function_(std::move(call_function)),
      pass_(pass) {}

absl::Status StepContext::AcquireTurn() {
  if (turn().is_held()) return absl::OkStatus();
  BERTH_RETURN_IF_ERROR(turn().Acquire(cancellation()));
  return machine_.health();
}

absl::StatusOr<HostTensor> StepContext::Encode(const HostTensor& tensor) {
  return tensor.dtype() == DType::kString ? strings_.ToIds(tensor) : tensor;
}

absl::StatusOr<HostTensor> StepContext::Decode(const HostTensor& encoded, DType dtype) const {
  return dtype == DType::kString ? strings_.ToStrings(encoded) : encoded;
}

absl::Status StepContext::CopyToDevice(const Datum& datum,
                                       const std::shared_ptr<Buffer>& destination, int64_t offset) {
  DeviceMemory& memory = machine_.device().memory();
  if (const auto* tensor = std::get_if<HostTensor>(&datum)) {
    BERTH_ASSIGN_OR_RETURN(const HostTensor encoded, Encode(*tensor));
    if (encoded.bytes() == 0) return absl::OkStatus();
    return memory.CopyToDevice(destination->address() + offset, encoded.data(), encoded.bytes());
  }
  const auto* tensor = std::get_if<DeviceTensor>(&datum);
  if (tensor == nullptr) return NoTensor();
  if (BytesOf(*tensor) == 0) return absl::OkStatus();
  const Hold hold(destination);
  BERTH_RETURN_IF_ERROR(machine_.heap().MakeResident(*tensor->buffer));
  return memory.CopyOnDevice(destination->address() + offset,
                             tensor->buffer->address() + tensor->offset_bytes, BytesOf(*tensor));
}

absl::Status StepContext::CopyToHost(const Datum& datum, void* destination) {
  if (const auto* tensor = std::get_if<HostTensor>(&datum)) {
    BERTH_ASSIGN_OR_RETURN(const HostTensor encoded, Encode(*tensor));
    if (encoded.bytes() > 0) std::memcpy(destination, encoded.data(), encoded.bytes());
    return absl::OkStatus();
  }
  const auto* tensor = std::get_if<DeviceTensor>(&datum);
  if (tensor == nullptr) return NoTensor();
  if (BytesOf(*tensor) == 0) return absl::OkStatus();
  BERTH_RETURN_IF_ERROR(machine_.heap().MakeResident(*tensor->buffer));
  return machine_.device().memory().CopyToHost(
      destination, tensor->buffer->address() + tensor->offset_bytes, BytesOf(*tensor));
}

absl::Status StepContext::Suspend(absl::FunctionRef<absl::Status()> work) {
  if (!turn().is_held()) return work();
  if (settle_ != nullptr) BERTH_RETURN_IF_ERROR((*settle_)());
  turn().Lend(reach_);
  absl::Status status = work();
  // Not cancellable, because the caller goes on as one that has the turn.
  turn().Acquire({}).IgnoreError();
  return status;
}

absl::Status StepContext::Wait(absl::FunctionRef<absl::Status()> work) {
  return Suspend([&] {
    turn().Release(Reach::kDeviceAndVariables);
    return work();
  });
}

absl::StatusOr<std::vector<Datum>> StepContext::CallFunction(const std::any& function,
                                                             std::vector<Datum> arguments,
                                                             PassState& pass) {
  absl::StatusOr<std::vector<Datum>> results;
  BERTH_RETURN_IF_ERROR(Suspend([&] {
    results = call_function_(shared_, function, std::move(arguments), pass);
    return absl::OkStatus();
  }));
  return results;
}

absl::Status StepContext::CallFunctions(const std::any& function, absl::Span<Outcome> calls,
                                        PassState& pass, int threads) {
  std::mutex polling;
  const Cancellation shared_cancellation = {.poll = [&] {
    const std::lock_guard lock(polling);
    return cancellation().Check();
  }};
  const FileContext files = FileContext::Current();
  std::vector<std::atomic<bool>> has_ended(calls.size());
  const auto call = [&](size_t i) {
    const auto await_earlier_calls = [&has_ended, i] {
      for (size_t earlier = 0; earlier < i; ++earlier) has_ended[earlier].wait(false);
    };
    const FileContext::Scope with_files(files);
    Shared own = {shared_.state,
                  shared_.options,
                  shared_cancellation,
                  shared_.identity,
                  {shared_.state, nullptr, /*lends=*/false},
                  shared_.files,
                  await_earlier_calls};
    calls[i] = call_function_(own, function, *std::move(calls[i]), pass);
  };
  return Wait([&] {
    RunSideBySide(calls.size(), threads, [&](size_t i) {
      call(i);
      has_ended[i] = true;
      has_ended[i].notify_all();
    });
    return absl::OkStatus();
  });
}

absl::StatusOr<PassState*> StepContext::pass() {
  if (const auto await = std::exchange(shared_.await_earlier_calls, nullptr)) {
    BERTH_RETURN_IF_ERROR(Wait([&] {
      await();
      return absl::OkStatus();
    }));
  }
  return pass_;
}

absl::Status StepContext::FinishWaits() {
  for (const auto& finish : std::exchange(at_end_, {})) BERTH_RETURN_IF_ERROR(finish(*this));
  return absl::OkStatus();
}

absl::StatusOr<const FileSystem*> StepContext::storage() {
  std::shared_ptr<const FileSystem>& files = shared_.files;
  if (files != nullptr) return files.get();
  const Account& account = shared_.state.account();
  std::shared_ptr<const Storage> storage = account.storage();
  if (const auto& client = shared_.options.client) return (files = client->Files(storage)).get();
  if (storage == nullptr) {
    return absl::PermissionDeniedError(
        "this server has no directory for files: start it with --storage DIR");
  }
  if (const auto& find_directory = shared_.options.working_directory) {
    absl::StatusOr<std::string> directory = find_directory();
    // A user has a directory of their own, for a client that works elsewhere.
    if (account.name().empty() || (directory.ok() && storage->Allows(*directory))) {
      storage = storage->StartingAt(std::move(directory));
    }
  }
  return (files = storage).get();
}

StepServices::MemoryUse StepContext::memory_use() const {
  int64_t limit = machine_.heap().stats().limit_bytes;
  for (const MemoryOwner* owner = owner_.get(); owner != nullptr; owner = owner->user()) {
    if (owner->cap_bytes() > 0) limit = std::min(limit, owner->cap_bytes());
  }
  return {owner_->live_bytes(), owner_->peak_bytes(), limit};
}

ClientSide* StepContext::program() {
  ClientSide* client = shared_.options.client.get();
  return client != nullptr && client->runs_code() ? client : nullptr;
}

absl::StatusOr<HostTensor> StepContext::ToHost(const Datum& datum) {
  if (const auto* tensor = std::get_if<HostTensor>(&datum)) return *tensor;
  const auto* tensor = std::get_if<DeviceTensor>(&datum);
  if (tensor == nullptr) return NoTensor();
  BERTH_RETURN_IF_ERROR(AcquireTurn());
  const DType stored = tensor->dtype == DType::kString ? DType::kInt64 : tensor->dtype;
  BERTH_ASSIGN_OR_RETURN(const HostTensor encoded, HostTensor::Allocate(stored, tensor->shape));
  BERTH_RETURN_IF_ERROR(CopyToHost(datum, encoded.data()));
  return Decode(encoded, tensor->dtype);
}

absl::StatusOr<DeviceTensor> StepContext::Stack(absl::Span<const Datum> rows, DType dtype,
                                                const Shape& row_shape) {
  DeviceTensor stacked{dtype, row_shape};
  stacked.shape.insert(stacked.shape.begin(), std::ssize(rows));
  BERTH_RETURN_IF_ERROR(ValidateShape(stacked.shape));
  BERTH_RETURN_IF_ERROR(AcquireTurn());
  for (size_t i = 0; i < rows.size(); ++i) {
    if (std::holds_alternative<std::monostate>(rows[i])) continue;
    const Shape* shape = ShapeIn(rows[i]);
    if (shape == nullptr) return NoTensor();
    if (*shape != row_shape || DTypeIn(rows[i]) != dtype) {
      return InvalidArgument("Inconsistent shapes: element ", i, " is ",
                             DescribeTensor(DTypeIn(rows[i]), *shape), ", but ",
                             DescribeTensor(dtype, row_shape), " is expected");
    }
  }
  const int64_t row_bytes = NumElements(row_shape) * SizeOf(dtype);
  if (!rows.empty() && AreAdjacent(rows, row_bytes)) {
    const auto& first = std::get<DeviceTensor>(rows.front());
    return DeviceTensor{dtype, stacked.shape, first.buffer, first.offset_bytes};
  }

  if (stack_tag_ == nullptr)
    stack_tag_ = MakeTag(owner_, BufferKind::kSavedActivation, "a stacked list");
  absl::StatusOr<std::shared_ptr<Buffer>> buffer =
      machine_.heap().Allocate(BytesOf(stacked), stack_tag_);
  if (absl::IsResourceExhausted(buffer.status())) {
    return OutOfMemoryError(machine_.heap(), {.owner = owner_.get(),
                                              .node = stack_tag_->name,
                                              .shape = ShapeString(stacked.shape),
                                              .dtype = std::string(DTypeName(dtype)),
                                              .bytes = BytesOf(stacked)});
  }
  BERTH_ASSIGN_OR_RETURN(stacked.buffer, std::move(buffer));
  strings_.NoteEscape(stacked);
  for (int64_t i = 0; i < std::ssize(rows) && row_bytes > 0; ++i) {
    BERTH_RETURN_IF_ERROR(
        std::holds_alternative<std::monostate>(rows[i])
            ? machine_.device().memory().Zero(stacked.buffer->address() + i * row_bytes, row_bytes)
            : CopyToDevice(rows[i], stacked.buffer, i * row_bytes));
  }
  return stacked;
}

absl::StatusOr<DeviceTensor> StepContext::Add(const Datum& a, const Datum& b) {
  const DType dtype = DTypeIn(a);
  if (!IsNumeric(PartType(dtype))) return InvalidArgument("cannot add values of type ", dtype);
  const Shape& shape = *ShapeIn(a);
  BERTH_ASSIGN_OR_RETURN(const DeviceTensor addends, Stack({a, b}, dtype, shape));
  const Hold hold(addends.buffer);
  BERTH_ASSIGN_OR_RETURN(DeviceTensor sum, Stack({Datum()}, dtype, shape));
  sum.shape = shape;
  if (BytesOf(sum) == 0) return sum;
  const Hold hold_sum(sum.buffer);
  BERTH_RETURN_IF_ERROR(machine_.heap().MakeResident(*addends.buffer));

  const Layout flat = Layout::Dense(PartType(dtype), {BytesOf(sum) / SizeOf(PartType(dtype))});
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Kernel> kernel,
                         machine_.KernelFor({Map{Addition(flat.dtype)}, {flat, flat}, {flat}}));
  std::byte* first = addends.buffer->address() + addends.offset_bytes;
  const std::array<void*, 3> operands = {first, first + BytesOf(sum), sum.buffer->address()};
  BERTH_RETURN_IF_ERROR(kernel->Launch({operands.data()}));
  return sum;
}

}  // namespace berth
