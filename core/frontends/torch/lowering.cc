#include "core/frontends/torch/lowering.h"

#include <map>
#include <optional>

#include "core/base/diagnosis.h"
#include "core/frontends/torch/slot_contents.h"
#include "core/ir/builder/variable_access.h"

namespace berth {
namespace {

using SlotUse = v1::Recording::Slot;
using ArgumentKind = v1::Recording::Argument;

constexpr size_t kMaxOperations = 1 << 20;

// A storage's bytes may be anything, so no kernel takes them as bools.
DType StoredType(DType dtype) { return dtype == DType::kBool ? DType::kUint8 : dtype; }

class RecordingLowerer : public RunParameters {
 public:
  RecordingLowerer(const CheckedRecording& recording, RecordingPorts& ports)
      : recording_(recording),
        ports_(ports),
        contents_(recording.slots().size()),
        last_writes_(recording.slots().size()),
        reals_(builder_.Parameter(Type::Tensor(DType::kFloat64, {recording.real_count()}), {})),
        integers_(
            builder_.Parameter(Type::Tensor(DType::kInt64, {recording.integer_count()}), {})) {
    ports_.variables.resize(contents_.size());
  }

  Value Number(bool is_real, int32_t place, DType dtype) override {
    const auto [entry, is_new] = numbers_.try_emplace({is_real, dtype});
    if (is_new) entry->second = Cast(is_real ? reals_ : integers_, dtype);
    return Pick(entry->second, 0, place);
  }

  Value RandomKey(int32_t seed, int32_t offset) override {
    ports_.random_keys.emplace_back(seed, offset);
    return builder_.Parameter(Type::Tensor(DType::kUint64, {3}), {});
  }

  absl::Status Lower(int32_t origin) {
    const CheckedRecording::Op& op = recording_.ops()[origin];
    builder_.set_origin(origin);
    const absl::Span<const CheckedRecording::View> results =
        absl::MakeConstSpan(op.views).last(op.call->results_size());
    std::vector<Layout> layouts;
    for (const CheckedRecording::View& view : results) layouts.push_back(view.layout);
    AtenOp aten(builder_, *this, ArgumentsOf(op), std::move(layouts),
                [failed = ports_.failed_op, origin] { *failed = origin; });
    const AtenResults values = (*op.lowering)(aten);
    aten.Require(values.size() >= results.size(), "the op has fewer results");
    for (size_t i = 0; i < results.size() && aten.ok(); ++i) Write(results[i], values[i]);
    for (const auto& [name, value] : aten.writes()) {
      size_t view = 0;
      for (const v1::Recording::Argument& argument : op.call->arguments()) {
        if (argument.name() == name && argument.views_size() == 1) Write(op.views[view], value);
        view += argument.views_size();
      }
    }
    if (builder_.module().operations.size() > kMaxOperations) {
      builder_.Fail(ResourceExhausted("a recording may lower to ", kMaxOperations, " operations"));
    }
    if (aten.ok()) return absl::OkStatus();
    *ports_.failed_op = origin;
    return Refusal(Blame(recording_.NodeOf(origin), builder_.status()));
  }

  absl::StatusOr<Module> Finish() && {
    // Passes move a write up to where its value is made, but not past the making of a variable.
    for (const auto use : {SlotUse::EXISTING, SlotUse::NEW}) {
      for (size_t slot = 0; slot < contents_.size(); ++slot) {
        const CheckedRecording::Slot& spec = recording_.slots()[slot];
        if (spec.use != use || !contents_[slot] || (use != SlotUse::NEW && !last_writes_[slot]))
          continue;
        builder_.set_origin(last_writes_[slot].value_or(spec.first_op));
        VariableAccess(variables_, PortOf(slot))
            .Write(contents_[slot]->Flat(StoredType(spec.dtype)));
      }
    }
    BERTH_RETURN_IF_ERROR(builder_.status());
    return std::move(builder_).Finish();
  }

 private:
  std::vector<AtenArgument> ArgumentsOf(const CheckedRecording::Op& op) {
    std::vector<AtenArgument> arguments;
    auto view = op.views.begin();
    for (const v1::Recording::Argument& given : op.call->arguments()) {
      const bool is_real_parameter = given.kind() == ArgumentKind::REAL_PARAMETER;
      AtenArgument argument = {.name = given.name(),
                               .integers = {given.integers().begin(), given.integers().end()},
                               .reals = {given.reals().begin(), given.reals().end()},
                               .text = given.text(),
                               .is_real = is_real_parameter || given.kind() == ArgumentKind::REALS};
      if (is_real_parameter) argument.parameter = next_real_++;
      if (given.kind() == ArgumentKind::INTEGER_PARAMETER) argument.parameter = next_integer_++;
      for (int i = 0; i < given.views_size(); ++i) argument.tensors.push_back(Read(*view++));
      arguments.push_back(std::move(argument));
    }
    return arguments;
  }

  const std::shared_ptr<Variable>& PortOf(size_t slot) {
    std::shared_ptr<Variable>& port = ports_.variables[slot];
    if (port != nullptr) return port;
    const CheckedRecording::Slot& spec = recording_.slots()[slot];
    port = std::make_shared<Variable>("result of " + recording_.NodeOf(builder_.origin()).name,
                                      StoredType(spec.dtype), PartialShape());
    if (spec.use != SlotUse::NEW) port->Assign(nullptr, {spec.bytes / SizeOf(spec.dtype)}, nullptr);
    return port;
  }

  SlotContents& ContentsOf(int32_t slot) {
    std::optional<SlotContents>& contents = contents_[slot];
    if (contents) return *contents;
    const CheckedRecording::Slot& spec = recording_.slots()[slot];
    const bool exists = spec.use == SlotUse::EXISTING || spec.use == SlotUse::WINDOW;
    return contents.emplace(exists ? VariableAccess(variables_, PortOf(slot)).Read()
                                   : builder_.Zeros(spec.dtype, {spec.bytes / SizeOf(spec.dtype)}));
  }

  Value Read(const CheckedRecording::View& view) {
    if (view.layout.dtype == DType::kInvalid) return builder_.Invalid();
    if (view.slot < 0) return builder_.Zeros(view.layout.dtype, view.layout.shape);
    return ContentsOf(view.slot).Read(view.layout, view.offset);
  }

  void Write(const CheckedRecording::View& view, const Value& value) {
    if (view.slot < 0) return;
    if (recording_.slots()[view.slot].use == SlotUse::WINDOW) {
      builder_.Fail(InvalidArgument("a window cannot be written"));
    }
    const Shape& shape = view.layout.shape;
    const Value cast = Cast(value, view.layout.dtype);
    const Value fitted =
        cast.elements() == NumElements(shape) ? Reshape(cast, shape) : BroadcastTo(cast, shape);
    SlotContents& contents = ContentsOf(view.slot);
    if (builder_.status().ok()) contents.Write(view.layout, view.offset, fitted);
    last_writes_[view.slot] = builder_.origin();
  }

  const CheckedRecording& recording_;
  RecordingPorts& ports_;
  Builder builder_;
  VariableTracker variables_{builder_, /*assume_initialized=*/false};
  std::vector<std::optional<SlotContents>> contents_;
  std::vector<std::optional<int32_t>> last_writes_;  // By slot: the op.
  const Value reals_;
  const Value integers_;
  std::map<std::pair<bool, DType>, Value> numbers_;
  int32_t next_real_ = 0;
  int32_t next_integer_ = 0;
};

}  // namespace

absl::StatusOr<Module> LowerRecording(const CheckedRecording& recording, int32_t op_count,
                                      const Cancellation& cancellation, RecordingPorts& ports) {
  RecordingLowerer lowerer(recording, ports);
  for (int32_t op = 0; op < op_count; ++op) {
    BERTH_RETURN_IF_ERROR(cancellation.Check());
    BERTH_RETURN_IF_ERROR(lowerer.Lower(op));
  }
  return std::move(lowerer).Finish();
}

}  // namespace berth
