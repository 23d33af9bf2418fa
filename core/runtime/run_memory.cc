#include "core/runtime/run_memory.h"

#include <algorithm>
#include <utility>

#include "core/runtime/buffer_kinds.h"

namespace berth {

using Kind = BufferSpec::Kind;

RunMemory::RunMemory(const Executable& executable, const Wiring& wiring, StepContext& context,
                     bool spills)
    : executable_(executable),
      wiring_(wiring),
      context_(context),
      heap_(context.machine().heap()),
      registers_(wiring.register_bytes / 8),
      slots_(wiring.slot_count),
      bases_(Wiring::kFirstBuffer + wiring.base_buffers.size()),
      addresses_(bases_.size()),
      under_pressure_(spills) {
  addresses_[Wiring::kRegisters] = reinterpret_cast<uintptr_t>(registers_.data());
  for (const BufferId id : wiring.constant_slots) {
    slots_[wiring.places[id]] = executable.program().buffers[id].constant;
  }
}

bool RunMemory::BindVariables() {
  if (!executable_.program().AssumptionsHold()) return false;
  for (const BufferId id : wiring_.base_buffers) {
    const BufferSpec& buffer = executable_.program().buffers[id];
    if (buffer.kind != Kind::kVariable) continue;
    // One of another shape is bound by the program before it is used.
    std::shared_ptr<VariableStorage> storage = buffer.variable->storage();
    if (storage != nullptr && storage->shape == buffer.shape) {
      bases_[wiring_.places[id]].storage = std::move(storage);
    }
  }
  return true;
}

absl::Status RunMemory::Open() {
  for (size_t place = 0; place < bases_.size(); ++place) {
    if (const auto& buffer = bases_[place].buffer())
      buffer->set_next_use(wiring_.first_uses[place]);
  }
  for (const BufferId id : wiring_.base_buffers) {
    if (executable_.program().buffers[id].kind != Kind::kConstant) continue;
    DeviceConstant& constant = executable_.ConstantOf(id);
    if (constant.buffer == nullptr) {
      BERTH_ASSIGN_OR_RETURN(constant.buffer, Allocate(id, constant.contents));
    }
    bases_[wiring_.places[id]].own = constant.buffer;
  }
  if (wiring_.block_bytes == 0) return absl::OkStatus();
  absl::StatusOr<std::shared_ptr<Buffer>> block =
      heap_.Allocate(wiring_.block_bytes, executable_.block_tag());
  if (!block.ok()) return OutOfMemory(block.status(), executable_.footprint().largest_at_peak);
  bases_[Wiring::kBlock].own = *std::move(block);
  return absl::OkStatus();
}

absl::Status RunMemory::PrepareSlowly(const Wiring::Action& action) {
  const Instruction& instruction = executable_.program().instructions[action.instruction];
  const auto operands =
      absl::MakeConstSpan(wiring_.operands).subspan(action.first_operand, action.operand_count);
  if (turns_ != context_.turn().count()) {
    has_orphan_ = std::ranges::any_of(bases_, [this](const Base& base) { return IsOrphan(base); });
  }
  for (size_t i = 0; has_orphan_ && i < operands.size(); ++i) {
    BERTH_RETURN_IF_ERROR(CheckCurrent(operands[i].place));
  }
  if (action.writes_shared) {
    // Allocating an output should evict anything rather than an input.
    for (const Operand& operand : operands) {
      if (under_pressure_ && bases_[operand.place].buffer())
        bases_[operand.place].buffer()->set_next_use(-1);
    }
    for (const Operand& output : operands.subspan(instruction.inputs.size())) {
      if (output.place >= Wiring::kFirstBuffer) BERTH_RETURN_IF_ERROR(MakeWritable(output.place));
    }
  }
  if (!under_pressure_ &&
      (generation_ != heap_.generation() || turns_ != context_.turn().count())) {
    generation_ = heap_.generation();
    for (int32_t place = Wiring::kBlock; place < std::ssize(bases_); ++place) Locate(place);
  }
  turns_ = context_.turn().count();
  if (!under_pressure_) return absl::OkStatus();
  absl::Status resident = MakeResident(operands, instruction.inputs.size());
  if (resident.ok()) return resident;
  const View& subject =
      instruction.outputs.empty() ? instruction.inputs[0] : instruction.outputs[0];
  return OutOfMemory(std::move(resident), subject.buffer);
}

bool RunMemory::IsOrphan(const Base& base) const {
  return base.storage != nullptr && base.storage->replaced_by != nullptr &&
         base.storage->replaced_by != context_.identity();
}

absl::Status RunMemory::CheckCurrent(int32_t place) const {
  if (!IsOrphan(bases_[place])) return absl::OkStatus();
  const BufferId id = wiring_.base_buffers[place - Wiring::kFirstBuffer];
  return FailedPrecondition("another step has reshaped or destroyed the variable \"",
                            executable_.program().buffers[id].variable->name(),
                            "\" while this one waited. Run the step again.");
}

absl::Status RunMemory::MakeWritable(int32_t place) {
  std::shared_ptr<Buffer>& buffer = bases_[place].buffer();
  if (buffer.use_count() == 1) return absl::OkStatus();
  const BufferId id = wiring_.base_buffers[place - Wiring::kFirstBuffer];
  const BufferSpec& spec = executable_.program().buffers[id];
  const Datum contents = buffer == nullptr ? Datum() : DeviceTensor{spec.dtype, spec.shape, buffer};
  BERTH_ASSIGN_OR_RETURN(buffer, Allocate(id, contents));
  Locate(place);
  return absl::OkStatus();
}

absl::Status RunMemory::MakeResident(absl::Span<const Operand> operands, size_t inputs) {
  absl::InlinedVector<Hold, 8> holds;
  for (const Operand& operand : operands) holds.emplace_back(bases_[operand.place].buffer());
  has_spares_ = true;
  for (size_t i = 0; i < operands.size(); ++i) {
    const std::shared_ptr<Buffer>& buffer = bases_[operands[i].place].buffer();
    if (buffer == nullptr) continue;
    BERTH_RETURN_IF_ERROR(heap_.MakeReadable(*buffer));
    if (i >= inputs) heap_.DropSpare(*buffer);
  }
  // An action may still be running while the next is prepared, and evicting its operands would
  // wait for it. So they count as needed now until one action later.
  for (const Operand& operand : std::exchange(last_operands_, operands)) {
    if (const auto& buffer = bases_[operand.place].buffer()) buffer->set_next_use(operand.next_use);
  }
  for (const Operand& operand : operands) {
    if (const auto& buffer = bases_[operand.place].buffer()) buffer->set_next_use(0);
  }
  for (const Operand& operand : operands) Locate(operand.place);
  return absl::OkStatus();
}

void RunMemory::Locate(int32_t place) {
  Base& base = bases_[place];
  const Buffer* buffer = base.buffer().get();
  if (buffer == nullptr) return;
  addresses_[place] = reinterpret_cast<uintptr_t>(buffer->address()) + base.offset;
  under_pressure_ |= !buffer->resident();
}

DeviceTensor RunMemory::Share(const View& view, const Operand& operand) {
  Base& base = bases_[operand.place];
  DeviceTensor tensor = {view.layout.dtype, view.layout.shape, base.buffer(),
                         base.offset + static_cast<int64_t>(operand.offset)};
  context_.strings().NoteEscape(tensor);
  return tensor;
}

absl::Status RunMemory::Unbox(const Datum& datum, BufferId buffer) {
  const int32_t place = wiring_.places[buffer];
  if (const auto* tensor = std::get_if<DeviceTensor>(&datum)) {
    bases_[place] = {tensor->buffer, nullptr, tensor->offset_bytes};
  } else {
    bases_[place] = {};
    BERTH_ASSIGN_OR_RETURN(bases_[place].own, Allocate(buffer, datum));
  }
  Locate(place);
  return absl::OkStatus();
}

absl::Status RunMemory::BindVariable(const Datum& datum, BufferId buffer) {
  const BufferSpec& spec = executable_.program().buffers[buffer];
  const auto* tensor = std::get_if<DeviceTensor>(&datum);
  std::shared_ptr<Buffer> contents;
  if (tensor != nullptr && tensor->buffer->bytes() == spec.bytes() &&
      BelongsToStep(tensor->buffer->tag().kind)) {
    contents = tensor->buffer;
    heap_.Retag(*contents, executable_.TagOf(buffer));
  } else {
    BERTH_ASSIGN_OR_RETURN(contents, Allocate(buffer, datum));
  }
  const int32_t place = wiring_.places[buffer];
  bases_[place].storage =
      spec.variable->Assign(context_.identity(), spec.shape, std::move(contents));
  Locate(place);
  return absl::OkStatus();
}

absl::Status RunMemory::FillVariable(const Datum& datum, BufferId buffer) {
  const int32_t place = wiring_.places[buffer];
  BERTH_RETURN_IF_ERROR(CheckCurrent(place));
  std::shared_ptr<Buffer>& contents = bases_[place].buffer();
  if (contents.use_count() > 1) {
    BERTH_ASSIGN_OR_RETURN(contents, Allocate(buffer, datum));
    Locate(place);
    return absl::OkStatus();
  }
  absl::Status status = heap_.MakeResident(*contents);
  if (status.ok()) status = context_.CopyToDevice(datum, contents, 0);
  return OutOfMemory(std::move(status), buffer);
}

// Whatever looks like an id counts, so a buffer that is not in use does no harm.
absl::Status RunMemory::SweepStrings() {
  StringPool& strings = context_.strings();
  std::vector<DeviceTensor> holders;
  const auto add = [&](const std::shared_ptr<Buffer>& buffer, int64_t offset, int64_t bytes) {
    if (buffer != nullptr) holders.push_back({DType::kInt64, {bytes / 8}, buffer, offset});
  };
  for (const auto& buffer : strings.EscapedBuffers()) add(buffer, 0, buffer->bytes());
  const Program& program = executable_.program();
  for (BufferId id = 0; id < std::ssize(program.buffers); ++id) {
    const BufferSpec& spec = program.buffers[id];
    if (spec.dtype != DType::kString || spec.on_host || spec.kind == Kind::kConstant) continue;
    if (const int32_t place = wiring_.places[id]; place >= 0) {
      add(bases_[place].buffer(), bases_[place].offset, spec.bytes());
    } else {
      add(bases_[Wiring::kBlock].own, executable_.footprint().offsets[id], spec.bytes());
    }
  }
  StringPool::Ids used(registers_.begin(), registers_.end());
  int64_t searched_bytes = 0;
  for (const DeviceTensor& holder : holders) {
    BERTH_ASSIGN_OR_RETURN(const HostTensor ids, context_.ToHost(holder));
    searched_bytes += ids.bytes();
    for (const int64_t id : ids.values<int64_t>()) {
      if (strings.Has(id)) used.insert(id);
    }
  }
  strings.Sweep(used, searched_bytes);
  return absl::OkStatus();
}

void RunMemory::Release(BufferId buffer) {
  const int32_t place = wiring_.places[buffer];
  if (executable_.program().buffers[buffer].kind == Kind::kSlot) {
    slots_[place] = {};
  } else {
    bases_[place].own = nullptr;
  }
}

absl::StatusOr<std::shared_ptr<Buffer>> RunMemory::Allocate(BufferId buffer, const Datum& datum) {
  absl::StatusOr<std::shared_ptr<Buffer>> allocated =
      heap_.Allocate(executable_.program().buffers[buffer].bytes(), executable_.TagOf(buffer));
  absl::Status status = allocated.status();
  if (status.ok() && !std::holds_alternative<std::monostate>(datum)) {
    status = context_.CopyToDevice(datum, *allocated, 0);
  }
  if (!status.ok()) return OutOfMemory(std::move(status), buffer);
  return allocated;
}

absl::Status RunMemory::OutOfMemory(absl::Status status, BufferId buffer) const {
  if (!absl::IsResourceExhausted(status)) return status;
  return OutOfMemoryError(heap_, executable_.RequestFor(buffer), executable_.Timeline(),
                          /*lower_bound=*/true);
}

}  // namespace berth
