#include "core/runtime/executor.h"

#include <array>
#include <cstring>
#include <utility>

#include "core/base/out_of_memory.h"
#include "core/ir/reference/reference.h"
#include "core/runtime/run_memory.h"

namespace berth {
namespace {

using Code = Wiring::Action::Code;
using Action = Wiring::Action;
using Reach = StepTurn::Reach;

// About 100 microseconds.
constexpr int64_t kWorkBetweenPolls = 8192;
constexpr size_t kMostTraceEvents = 100'000;

class Executor {
 public:
  Executor(const Executable& executable, StepContext& context, bool spills,
           std::vector<TraceEvent>* trace)
      : executable_(executable),
        program_(executable.program()),
        wiring_(executable.wiring(spills)),
        context_(context),
        device_(context.machine().device()),
        memory_(executable, wiring_, context, spills),
        trace_(trace) {}
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  absl::StatusOr<bool> Run(std::vector<Datum>& values) {
    if (!memory_.BindVariables()) return false;
    BERTH_RETURN_IF_ERROR(memory_.Open());
    for (size_t i = 0; i < values.size(); ++i)
      SlotOf(program_.parameters[i]) = std::move(values[i]);
    values.clear();
    if (context_.strings().wants_sweep()) BERTH_RETURN_IF_ERROR(memory_.SweepStrings());

    const absl::Status status = Interpret();
    memory_.DropSpares();
    // A fault on the device came first, and may be the cause of whatever followed.
    context_.PrepareSuspension(Reach::kDeviceAndVariables, nullptr);
    if (context_.turn().is_held()) BERTH_RETURN_IF_ERROR(Synchronize());
    BERTH_RETURN_IF_ERROR(status);
    for (const BufferId result : program_.results) values.push_back(SlotOf(result));
    return true;
  }

 private:
  Datum& SlotOf(BufferId slot) { return memory_.slot(wiring_.places[slot]); }

  const Wiring::Operand& OperandOf(const Action& action, int i) const {
    return wiring_.operands[action.first_operand + i];
  }

  void* const* Addresses(const Action& action) {
    for (int i = 0; i < action.operand_count; ++i)
      addresses_[i] = memory_.AddressOf(OperandOf(action, i));
    return addresses_.data();
  }

  absl::Status Interpret() {
    const std::vector<Action>& actions = wiring_.actions;
    int64_t work = 0;
    for (size_t at = 0; at < actions.size();) {
      const Action& action = actions[at++];
      if ((work += action.work) > kWorkBetweenPolls) {
        work = 0;
        BERTH_RETURN_IF_ERROR(Poll(ReachAt(action)));
      }
      switch (action.code) {
        case Code::kScalar:
          action.routine->scalar->Run(Addresses(action));
          continue;
        case Code::kJumpIfFalse:
        case Code::kJumpIfTrue: {
          const bool value =
              *static_cast<const uint8_t*>(memory_.AddressOf(OperandOf(action, 0))) != 0;
          if (value == (action.code == Code::kJumpIfTrue)) at = action.target;
          continue;
        }
        case Code::kJump:
          at = action.target;
          if (has_polled_ || context_.strings().wants_sweep())
            BERTH_RETURN_IF_ERROR(EndIteration());
          continue;
        case Code::kNothing:
          break;
        default:
          if (absl::Status status = trace_ != nullptr ? Trace(action) : Perform(action);
              !status.ok()) {
            return Attribute(action.instruction, std::move(status));
          }
      }
      for (const BufferId buffer : action.releases) memory_.Release(buffer);
    }
    return absl::OkStatus();
  }

  absl::Status Perform(const Action& action) {
    if (action.code == Code::kKernel) return LaunchKernel(action);
    memory_.DropSpares();
    const Instruction& instruction = program_.instructions[action.instruction];
    if (action.code == Code::kReference) {
      const auto violation = RunReference(*action.routine->reference, Addresses(action));
      if (!violation) return absl::OkStatus();
      return std::get<Launch>(instruction.op).explain(violation->position, violation->value);
    }
    if (const auto* host = std::get_if<HostInstruction>(&instruction.op))
      return Call(action, *host);
    if (const auto* pass = std::get_if<PassOn>(&instruction.op)) return Pass(action, *pass);
    if (instruction.Is<Transfer>()) return CopyAcross(action, instruction);
    if (instruction.Is<Box>()) return PutInSlot(action, instruction);
    return TakeFromSlot(action, instruction);
  }

  absl::Status LaunchKernel(const Action& action) {
    BERTH_RETURN_IF_ERROR(memory_.Prepare(action));
    Kernel& kernel = *action.routine->kernel;
    void* const* operands = Addresses(action);
    may_have_fault_ |= action.checks;
    // A kernel that has a workspace finds it in the last operand.
    return kernel.Launch({operands, operands[action.operand_count - 1], action.instruction});
  }

  absl::Status Call(const Action& action, const HostInstruction& host) {
    if (!host.pure) BERTH_RETURN_IF_ERROR(SettleFaults());
    const Instruction& instruction = program_.instructions[action.instruction];
    const int argument_count = static_cast<int>(instruction.inputs.size());
    data_.resize(action.operand_count);
    for (int i = 0; i < argument_count; ++i) data_[i] = memory_.slot(OperandOf(action, i).place);
    for (int i = 0; i < argument_count; ++i) {
      const Wiring::Operand& operand = OperandOf(action, i);
      if (operand.next_use == 0) memory_.slot(operand.place) = {};
    }
    const auto data = absl::MakeSpan(data_);
    HostCall call{data.first(argument_count), data.subspan(argument_count), context_};
    context_.PrepareSuspension(ReachAt(action), &settle_faults_);
    absl::Status status = host.function(call);
    if (!status.ok() && host.pure)
      status = context_.notes().WithSource(std::move(status), call.arguments);
    for (int i = argument_count; i < action.operand_count; ++i) {
      memory_.slot(OperandOf(action, i).place) = std::move(data_[i]);
    }
    data_.clear();
    return status;
  }

  absl::Status Pass(const Action& action, const PassOn& pass) {
    const Wiring::Operand& source = OperandOf(action, 0);
    Datum& from = memory_.slot(source.place);
    memory_.slot(OperandOf(action, 1).place) =
        pass.consumes || source.next_use == 0 ? std::exchange(from, {}) : from;
    return absl::OkStatus();
  }

  absl::Status CopyAcross(const Action& action, const Instruction& instruction) {
    BERTH_RETURN_IF_ERROR(memory_.Prepare(action));
    void* const* ends = Addresses(action);
    const BufferSpec& target = program_.buffers[instruction.outputs[0].buffer];
    if (!target.on_host) return device_.memory().CopyToDevice(ends[1], ends[0], target.bytes());
    BERTH_RETURN_IF_ERROR(SettleFaults());
    return device_.memory().CopyToHost(ends[1], ends[0], target.bytes());
  }

  absl::Status PutInSlot(const Action& action, const Instruction& instruction) {
    const View& view = instruction.inputs[0];
    const Wiring::Operand& source = OperandOf(action, 0);
    Datum& slot = memory_.slot(OperandOf(action, 1).place);
    if (program_.buffers[view.buffer].on_host) {
      const DType dtype = view.layout.dtype;
      const HostTensor encoded(dtype == DType::kString ? DType::kInt64 : dtype, view.layout.shape);
      std::memcpy(encoded.data(), memory_.AddressOf(source), encoded.bytes());
      BERTH_ASSIGN_OR_RETURN(slot, context_.Decode(encoded, dtype));
    } else if (std::get<Box>(instruction.op).to_host) {
      BERTH_ASSIGN_OR_RETURN(slot, context_.ToHost(memory_.Share(view, source)));
    } else {
      slot = memory_.Share(view, source);
    }
    return absl::OkStatus();
  }

  // An Unbox, a BindVariable or a FillVariable.
  absl::Status TakeFromSlot(const Action& action, const Instruction& instruction) {
    const Datum& datum = memory_.slot(OperandOf(action, 0).place);
    const BufferId buffer = instruction.outputs[0].buffer;
    const BufferSpec& target = program_.buffers[buffer];
    const Shape* shape = ShapeIn(datum);
    if (shape == nullptr || *shape != target.shape || DTypeIn(datum) != target.dtype) {
      return InvalidArgument(
          "expected ", DescribeTensor(target.dtype, target.shape), ", but got ",
          shape == nullptr ? "no tensor" : DescribeTensor(DTypeIn(datum), *shape));
    }
    if (target.on_host) {
      if (std::holds_alternative<DeviceTensor>(datum)) BERTH_RETURN_IF_ERROR(SettleFaults());
      return context_.CopyToHost(datum, memory_.AddressOf(OperandOf(action, 1)));
    }
    if (instruction.Is<Unbox>()) return memory_.Unbox(datum, buffer);
    BERTH_RETURN_IF_ERROR(SettleFaults());
    return instruction.Is<FillVariable>() ? memory_.FillVariable(datum, buffer)
                                          : memory_.BindVariable(datum, buffer);
  }

  static Reach ReachAt(const Action& action) {
    return action.keeps_variables ? Reach::kDevice : Reach::kDeviceAndVariables;
  }

  absl::Status Poll(Reach reach) {
    has_polled_ = true;
    BERTH_RETURN_IF_ERROR(context_.CheckCancelled());
    if (!context_.turn().ShouldYield(reach)) return absl::OkStatus();
    BERTH_RETURN_IF_ERROR(Synchronize());  // Or the next step would pay for the queued work.
    memory_.DropSpares();
    context_.turn().Release(reach);
    return context_.AcquireTurn();
  }

  // The polls within a loop's body may all come where it keeps its variables.
  absl::Status EndIteration() {
    if (context_.strings().wants_sweep()) BERTH_RETURN_IF_ERROR(memory_.SweepStrings());
    absl::Status status = Poll(Reach::kDeviceAndVariables);
    has_polled_ = false;
    return status;
  }

  // Before anything acts on results.
  absl::Status SettleFaults() { return may_have_fault_ ? Synchronize() : absl::OkStatus(); }

  absl::Status Synchronize() {
    may_have_fault_ = false;
    const absl::StatusOr<std::optional<Fault>> outcome = device_.Synchronize();
    if (absl::IsUnavailable(outcome.status())) context_.machine().MarkLost(outcome.status());
    BERTH_ASSIGN_OR_RETURN(const std::optional<Fault> fault, outcome);
    if (!fault) return absl::OkStatus();
    const auto& check = std::get<Launch>(program_.instructions[fault->tag].op);
    return Attribute(static_cast<int>(fault->tag), check.explain(fault->position, fault->value));
  }

  // Names the instruction's node in an error that is its fault.
  absl::Status Attribute(int instruction, absl::Status status) const {
    const bool is_explained = IsTensorOutOfMemory(status) || !AttachedDiagnoses(status).empty();
    if (is_explained || absl::IsUnavailable(status)) return status;
    return Refusal(Blame(executable_.NodeOf(program_.instructions[instruction].origin), status));
  }

  absl::Status Trace(const Action& action) {
    const Instruction& instruction = program_.instructions[action.instruction];
    if (trace_->size() >= kMostTraceEvents || instruction.origin < 0) return Perform(action);
    Diagnosis::Node node = executable_.NodeOf(instruction.origin);
    TraceEvent event{std::move(node.name), std::move(node.op),
                     executable_.origins().InputsOf(instruction.origin)};
    if (const auto* launch = std::get_if<Launch>(&instruction.op);
        launch != nullptr && launch->explain == nullptr) {
      const View& output = instruction.outputs[0];
      event.dtype = program_.buffers[output.buffer].dtype == DType::kString ? DType::kString
                                                                            : output.layout.dtype;
      event.shape = output.layout.shape;
    }
    event.start = std::chrono::system_clock::now();
    BERTH_RETURN_IF_ERROR(Perform(action));
    BERTH_RETURN_IF_ERROR(Synchronize());
    event.duration = std::chrono::system_clock::now() - event.start;
    event.session_bytes = context_.owner().live_bytes();
    trace_->push_back(std::move(event));
    return absl::OkStatus();
  }

  const Executable& executable_;
  const Program& program_;
  const Wiring& wiring_;
  StepContext& context_;
  Device& device_;
  RunMemory memory_;
  std::vector<TraceEvent>* trace_;

  std::array<void*, kMaxMapOperands + 1> addresses_{};
  std::vector<Datum> data_;  // Of the host instruction at hand.
  bool may_have_fault_ = false;
  bool has_polled_ = false;  // In the iteration at hand.
  const std::function<absl::Status()> settle_faults_ = [this] { return SettleFaults(); };
};

}  // namespace

absl::StatusOr<bool> Execute(const Executable& executable, StepContext& context, bool spills,
                             std::vector<Datum>& values, std::vector<TraceEvent>* trace) {
  return Executor(executable, context, spills, trace).Run(values);
}

}  // namespace berth
