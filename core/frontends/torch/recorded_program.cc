#include "core/frontends/torch/recorded_program.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "core/base/subnormals.h"
#include "core/compiler/compiler.h"
#include "core/frontends/torch/ops/aten_ops.h"
#include "core/runtime/admission.h"
#include "core/runtime/executor.h"

namespace berth {
namespace {

constexpr int64_t kInstructionBytes = 2048;

}  // namespace

// One run. PyTorch would have stopped at an op that fails, with those before it done. Here a
// failure changes nothing, and the ops before it then run as a program of their own.
class RecordedProgram::Attempt {
 public:
  Attempt(RecordedProgram& program, const v1::TensorCommand::Run& run, TensorStorages& storages,
          StepContext& context)
      : program_(program),
        recording_(*program.recording_),
        run_(run),
        storages_(storages),
        context_(context),
        places_(recording_.slots().size()),
        op_count_(static_cast<int32_t>(recording_.ops().size())) {}

  absl::Status Run() && {
    BERTH_RETURN_IF_ERROR(FindStorages());
    for (int32_t tried = -1; op_count_ > 0 && op_count_ != tried;) {
      tried = op_count_;
      Try();
    }
    for (size_t slot = 0; slot < places_.size(); ++slot) {
      if (recording_.slots()[slot].use != Slot::NEW || places_[slot].is_made) continue;
      const absl::Status loss =
          failure_.ok() ? InvalidArgument("no op makes this tensor") : failure_;
      failure_.Update(storages_.Put(places_[slot].storage, loss));
    }
    return failure_;
  }

 private:
  using Slot = v1::Recording::Slot;

  struct Place {
    int64_t storage = 0;
    int64_t window_start = 0;
    bool is_made = false;
  };

  // No op from `op` on will run. The earliest failure is the one that PyTorch would have raised.
  void StopAt(int32_t op, absl::Status failure) {
    if (op >= op_count_) return;
    op_count_ = op;
    failure_ = std::move(failure);
  }

  absl::Status FindStorages() {
    int storage = 0;
    int window = 0;
    absl::flat_hash_set<int64_t> seen;
    const absl::Status mismatch =
        InvalidArgument("the storages or the numbers of a run do not match its program");
    for (size_t slot = 0; slot < places_.size(); ++slot) {
      const CheckedRecording::Slot& spec = recording_.slots()[slot];
      if (spec.use == Slot::TEMPORARY) continue;
      if (storage == run_.storages_size() || !seen.insert(run_.storages(storage)).second)
        return mismatch;
      auto& place = places_[slot];
      place.storage = run_.storages(storage++);
      if (spec.use == Slot::NEW) continue;
      if (spec.use == Slot::WINDOW) {
        if (window == run_.window_starts_size()) return mismatch;
        place.window_start = run_.window_starts(window++);
      }
      const auto part = storages_.Part(place.storage, place.window_start, spec.bytes);
      if (!part.ok()) StopAt(spec.first_op, part.status());
      if (part.ok() && spec.use == Slot::EXISTING && part->buffer->bytes() != spec.bytes)
        return mismatch;
    }
    const bool has_numbers = run_.reals_size() == recording_.real_count() &&
                             run_.integers_size() == recording_.integer_count();
    return has_numbers ? absl::OkStatus() : mismatch;
  }

  std::vector<Datum> Parameters(const RecordingPorts& ports) const {
    std::vector<Datum> values = {HostTensor::Of<double>({run_.reals_size()}, run_.reals()),
                                 HostTensor::Of<int64_t>({run_.integers_size()}, run_.integers())};
    for (const auto& [seed, offset] : ports.random_keys) {
      values.emplace_back(HostTensor::FromIntegers(
          DType::kUint64, {3}, {run_.integers(seed), 0, run_.integers(offset)}));
    }
    return values;
  }

  // `failed_op` is set if an op is to blame.
  absl::StatusOr<std::shared_ptr<const Compiled>> CompileFirst(int32_t count, int32_t& failed_op,
                                                               int64_t budget_bytes = 0) {
    const bool is_whole = count == std::ssize(recording_.ops()) && budget_bytes == 0;
    if (is_whole && program_.whole_ != nullptr) return program_.whole_;
    context_.turn().Release(StepTurn::Reach::kDeviceAndVariables);
    Machine& machine = context_.machine();
    const auto compiled = std::make_shared<Compiled>();
    absl::StatusOr<Module> module =
        LowerRecording(recording_, count, context_.cancellation(), compiled->ports);
    failed_op = *compiled->ports.failed_op;
    BERTH_RETURN_IF_ERROR(module.status());
    CompilerOptions options = CompilerOptionsFor(machine, context_.shared().options);
    options.budget_bytes = budget_bytes;
    BERTH_ASSIGN_OR_RETURN(Program code, Compile(*std::move(module), options));
    const int64_t bytes = kInstructionBytes * std::ssize(code.instructions);
    BERTH_ASSIGN_OR_RETURN(
        compiled->executable,
        Executable::Link(std::move(code), program_.recording_, Parameters(compiled->ports), machine,
                         context_.shared().state.owner()));
    if (is_whole && program_.charge_.Add(bytes).ok()) program_.whole_ = compiled;
    return compiled;
  }

  Admission AdmissionOf(const Compiled& compiled) const {
    return {*compiled.executable, context_.machine().heap(), context_.owner(),
            /*before_initialization=*/false, /*is_partial=*/false};
  }

  // The most ops that fit in memory, of fewer than `op_count_`.
  int32_t LongestThatFits() {
    int32_t fitting = 0;
    for (int32_t too_many = op_count_; fitting + 1 < too_many;) {
      const int32_t count = (fitting + too_many) / 2;
      int32_t ignored = 0;
      const auto compiled = CompileFirst(count, ignored);
      const bool fits = compiled.ok() && context_.AcquireTurn().ok() &&
                        AdmissionOf(**compiled).fit() != Admission::Fit::kNot;
      (fits ? fitting : too_many) = count;
    }
    return fitting;
  }

  // Runs the first `op_count_` ops, or lowers that count.
  void Try() {
    int32_t failed_op = 0;
    auto compiled = CompileFirst(op_count_, failed_op);
    const auto lighten = [&](int64_t budget) { return CompileFirst(op_count_, failed_op, budget); };
    if (compiled.ok()) compiled = (*compiled)->lighter.Choose(*compiled, context_, false, lighten);
    if (!compiled.ok()) return StopAt(std::max(failed_op, 0), compiled.status());
    const Admission admission = AdmissionOf(**compiled);
    const absl::StatusOr<Admission::Fit> fit = admission.AwaitRoom(context_);
    if (!fit.ok()) return StopAt(0, fit.status());
    if (*fit == Admission::Fit::kNot) {
      context_.machine().heap().CountRefusal();
      absl::Status refusal = admission.Refuse({});
      return StopAt(LongestThatFits(), std::move(refusal));
    }
    if (const auto warning = admission.Recomputing();
        warning && (*compiled)->executable->NoteSpill()) {
      context_.Log(absl::StrCat(context_.owner().name(), ": ", warning->ToString()));
    }
    int32_t& faulted_op = *(*compiled)->ports.failed_op = 0;
    const absl::Status status = RunCompiled(**compiled, *fit == Admission::Fit::kPiecemeal);
    if (!status.ok()) StopAt(faulted_op, status);
  }

  // The buffers move into the variables and back, so that they are updated in place.
  absl::Status RunCompiled(const Compiled& compiled, bool spills) {
    const auto& variables = compiled.ports.variables;
    absl::Status status;
    for (size_t slot = 0; slot < places_.size() && status.ok(); ++slot) {
      if (variables[slot] != nullptr) status = Lend(slot, *variables[slot]);
    }
    std::vector<Datum> values = Parameters(compiled.ports);
    if (status.ok())
      status = Execute(*compiled.executable, context_, spills, values, nullptr).status();
    const bool has_run = status.ok();
    for (size_t slot = 0; slot < places_.size(); ++slot) {
      if (variables[slot] != nullptr) status.Update(TakeBack(slot, *variables[slot], has_run));
    }
    return status;
  }

  absl::Status Lend(size_t slot, Variable& variable) {
    const CheckedRecording::Slot& spec = recording_.slots()[slot];
    const auto& place = places_[slot];
    if (spec.use == Slot::NEW) return absl::OkStatus();
    std::shared_ptr<Buffer>& held = variable.storage()->buffer;
    if (spec.use == Slot::EXISTING) {
      BERTH_ASSIGN_OR_RETURN(std::shared_ptr<Buffer> * buffer, storages_.Find(place.storage));
      held = std::move(*buffer);
      return absl::OkStatus();
    }
    BERTH_ASSIGN_OR_RETURN(const DeviceTensor part,
                           storages_.Part(place.storage, place.window_start, spec.bytes));
    BERTH_ASSIGN_OR_RETURN(held,
                           AllocateStorage(context_, spec.bytes, BufferKind::kFeed, "a slice"));
    return context_.CopyToDevice(part, held, 0);
  }

  absl::Status TakeBack(size_t slot, Variable& variable, bool has_run) {
    const std::shared_ptr<VariableStorage> held = variable.storage();
    if (held == nullptr || held->buffer == nullptr) return absl::OkStatus();
    const auto use = recording_.slots()[slot].use;
    std::shared_ptr<Buffer> buffer = std::move(held->buffer);
    if (use == Slot::NEW) variable.Set(nullptr, nullptr);
    if (use == Slot::WINDOW || (use == Slot::NEW && !has_run)) return absl::OkStatus();
    places_[slot].is_made = true;
    return storages_.Put(places_[slot].storage, std::move(buffer));
  }

  RecordedProgram& program_;
  const CheckedRecording& recording_;
  const v1::TensorCommand::Run& run_;
  TensorStorages& storages_;
  StepContext& context_;
  std::vector<Place> places_;  // By slot.
  int32_t op_count_;
  absl::Status failure_;
};

absl::StatusOr<std::unique_ptr<RecordedProgram>> RecordedProgram::Define(v1::Recording recording) {
  auto program = std::make_unique<RecordedProgram>();
  BERTH_ASSIGN_OR_RETURN(program->recording_,
                         CheckedRecording::Of(std::move(recording), AtenOps()));
  BERTH_RETURN_IF_ERROR(program->charge_.Add(program->recording_->HostBytes()));
  return program;
}

absl::Status RecordedProgram::Run(const v1::TensorCommand::Run& run, TensorStorages& storages,
                                  StepContext& context) {
  // What runs on the host, or is folded, must underflow as the device's kernels do.
  std::optional<FlushSubnormals> flush;
  if (context.machine().is_cpu()) flush.emplace();
  return Attempt(*this, run, storages, context).Run();
}

}  // namespace berth
