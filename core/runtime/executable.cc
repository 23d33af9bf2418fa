#include "core/runtime/executable.h"

#include <utility>

#include "core/ir/variable.h"
#include "core/runtime/buffer_kinds.h"

namespace berth {

using Kind = BufferSpec::Kind;

Executable::Executable(Program compiled, std::shared_ptr<const Origins> origins,
                       std::shared_ptr<MemoryOwner> owner)
    : program_(std::move(compiled)),
      origins_(std::move(origins)),
      owner_(std::move(owner)),
      block_tag_(MakeTag(owner_, BufferKind::kTemporary, "a step's temporaries")) {}

absl::StatusOr<std::shared_ptr<const Executable>> Executable::Link(
    Program compiled, std::shared_ptr<const Origins> origins, absl::Span<const Datum> values,
    Machine& machine, std::shared_ptr<MemoryOwner> owner) {
  std::shared_ptr<Executable> linked(
      new Executable(std::move(compiled), std::move(origins), std::move(owner)));
  const auto first_workspace = static_cast<BufferId>(linked->program().buffers.size());
  BERTH_RETURN_IF_ERROR(linked->PrepareLaunches(machine));

  const Program& program = linked->program();
  const Lifetimes lifetimes(program);
  std::vector<bool> uploaded;
  for (const Datum& value : values) uploaded.push_back(std::holds_alternative<HostTensor>(value));
  linked->footprint_ = Footprint::Of(program, lifetimes, uploaded);
  linked->planned_ = Wiring::Of(program, lifetimes, linked->routines_, &linked->footprint_);
  linked->kinds_ = KindsOfBuffers(program, lifetimes, linked->origins(), first_workspace);
  linked->tags_.resize(program.buffers.size());
  linked->constants_.resize(program.buffers.size());
  for (const BufferId id : linked->planned_.base_buffers) {
    const BufferSpec& buffer = program.buffers[id];
    if (buffer.kind != Kind::kConstant) continue;
    linked->constants_[id] = machine.ConstantFor(std::get<HostTensor>(buffer.constant));
  }
  return linked;
}

// A kernel's workspace becomes its launch's last output, and so is planned like any temporary.
absl::Status Executable::PrepareLaunches(Machine& machine) {
  Program& program = program_;
  routines_.resize(program.instructions.size());
  for (size_t at = 0; at < routines_.size(); ++at) {
    Instruction& launch = program.instructions[at];
    if (!launch.Is<Launch>()) continue;
    Routine& routine = routines_[at];
    if (program.RunsOnHost(launch)) {
      const Map* map = launch.Launches<Map>();
      if (map != nullptr && launch.outputs[0].layout.elements() == 1) {
        routine.scalar = std::make_unique<ScalarProgram>(map->expression, launch.inputs.size());
      } else {
        routine.reference = std::make_unique<KernelSpec>(SpecOf(launch));
      }
      continue;
    }
    KernelSpec spec = SpecOf(launch);
    spec.allow_tf32 = program.allow_tf32;
    for (size_t i = 0; i < launch.inputs.size(); ++i) {
      if (IsPassedByValue(program, launch, i)) spec.host_inputs |= 1U << i;
    }
    absl::StatusOr<std::shared_ptr<Kernel>> kernel = machine.KernelFor(spec);
    if (!kernel.ok()) return Refusal(Blame(NodeOf(launch.origin), kernel.status()));
    routine.kernel = *std::move(kernel);
    if (const int64_t bytes = routine.kernel->workspace_bytes(); bytes > 0) {
      launch.outputs.push_back(program.Whole(
          program.AddBuffer({.dtype = DType::kUint8, .shape = {bytes}, .origin = launch.origin})));
    }
  }
  return absl::OkStatus();
}

const Wiring& Executable::wiring(bool spills) const {
  if (!spills) return planned_;
  if (!unplanned_) unplanned_ = Wiring::Of(program(), Lifetimes(program()), routines_, nullptr);
  return *unplanned_;
}

const SharedTag& Executable::TagOf(BufferId buffer) const {
  SharedTag& tag = tags_[buffer];
  if (tag == nullptr) {
    const BufferSpec& spec = program().buffers[buffer];
    tag = MakeTag(owner_, kinds_[buffer],
                  spec.variable != nullptr ? spec.variable->name() : NodeOf(spec.origin).name);
  }
  return tag;
}

int64_t Executable::MissingConstantBytes() const {
  int64_t bytes = 0;
  for (const BufferId id : planned_.base_buffers) {
    const DeviceConstant* constant = constants_[id].get();
    if (constant != nullptr && constant->buffer == nullptr)
      bytes += AlignedBytes(constant->contents.bytes());
  }
  return bytes;
}

std::vector<PlannedTensor> Executable::Timeline() const {
  std::vector<PlannedTensor> tensors;
  tensors.reserve(footprint_.buffers.size());
  for (size_t i = 0; i < footprint_.buffers.size(); ++i) {
    const BufferId id = footprint_.buffers[i];
    const BufferSpec& buffer = program().buffers[id];
    tensors.push_back({NodeOf(buffer.origin).name, DescribeTensor(buffer.dtype, buffer.shape),
                       kinds_[id], footprint_.uses[i]});
  }
  return tensors;
}

RefusedRequest Executable::RequestFor(BufferId buffer) const {
  if (buffer < 0) return {.owner = owner_.get()};
  const BufferSpec& spec = program().buffers[buffer];
  Diagnosis::Node node = NodeOf(spec.origin);
  return {.owner = owner_.get(),
          .node = std::move(node.name),
          .op = std::move(node.op),
          .shape = ShapeString(spec.shape),
          .dtype = std::string(DTypeName(spec.dtype)),
          .bytes = spec.bytes()};
}

}  // namespace berth
