#include "core/compiler/buffers/assign_buffers.h"

#include <algorithm>

#include "core/compiler/buffers/assigner.h"

namespace berth {
namespace {

using Kind = BufferSpec::Kind;

// Whether one of the ascending positions is in (from, to].
bool HasBetween(const std::vector<int>& positions, int from, int to) {
  const auto next = std::ranges::upper_bound(positions, from);
  return next != positions.end() && *next <= to;
}

// Where a result is written if its value's elements, in order, are to be those of `place`.
std::optional<View> Compose(const Access& result, View place, bool takes_strides) {
  if (place.layout.IsDense()) return View{place.buffer, place.offset, result.layout};
  if (!takes_strides || !result.layout.IsDense()) return std::nullopt;
  std::optional<Layout> layout = place.layout.Reshaped(result.layout.shape);
  if (!layout) return std::nullopt;
  place.layout = *std::move(layout);
  return place;
}

View Within(const View& whole, const Access& place) {
  return {whole.buffer, whole.offset + place.offset, place.layout};
}

}  // namespace

Assigner::Assigner(Module module, bool shares)
    : module_(std::move(module)),
      shares_(shares),
      dataflow_(module_),
      destinations_(FindDestinations(module_, dataflow_)),
      homes_(module_, dataflow_, writer_),
      writes_(module_.variables.size()) {
  for (int at = 0; at < std::ssize(module_.operations); ++at) {
    const Operation& operation = module_.operations[at];
    if (operation.SharesVariables()) sharings_.push_back(at);
    if (operation.variable >= 0 && !operation.Is<VariableRead>()) {
      writes_[operation.variable].push_back(at);
    }
  }
}

Program Assigner::Run() && {
  Program& program = writer_.program();
  program.instructions.reserve(module_.operations.size());
  for (const ValueId id : module_.parameters) {
    program.parameters.push_back(homes_.SettleAlone({id}).buffer);
  }
  for (int at = 0; at < std::ssize(module_.operations); ++at) Emit(at);
  for (const ValueId id : module_.results) program.results.push_back(homes_.ViewOf({id}).buffer);
  program.assumptions = std::move(module_.assumptions);
  program.buffers.shrink_to_fit();
  program.instructions.shrink_to_fit();
  return std::move(program);
}

Instruction::Views Assigner::ViewsOf(const std::vector<Access>& accesses) {
  Instruction::Views views;
  views.reserve(accesses.size());
  for (const Access& access : accesses) views.push_back(homes_.ViewOf(access));
  return views;
}

void Assigner::Emit(int at) {
  Operation& operation = module_.operations[at];
  writer_.set_origin(operation.origin);
  if (operation.IsArithmetic() || operation.Is<Launch>()) return EmitArithmetic(at);
  if (operation.OpensRegion()) return OpenRegion(at);
  if (operation.ClosesRegion()) return CloseRegion(at);
  if (operation.Is<BreakUnless>()) return ExitLoop(at);
  if (operation.Is<Choice>()) return EmitChoice(at);
  if (operation.Is<Box>()) return EmitBox(operation);
  if (operation.Is<Reinterpretation>()) return EmitReinterpretation(operation);
  if (operation.Is<VariableRead>()) return Observe(operation.results[0], operation.variable, at);
  if (IsDelivered(at, 0)) return;

  Instruction::Views inputs = ViewsOf(operation.operands);
  Instruction::Views outputs;
  for (const Access& result : operation.results) outputs.push_back(homes_.SettleAlone(result));
  if (operation.variable >= 0) outputs.push_back(homes_.ViewOfVariable(operation.variable));
  if (operation.Is<VariableWrite>()) return writer_.Copy(inputs[0], outputs[0]);
  Instruction::Op op = BindVariable{};
  if (operation.Is<FillVariable>()) op = FillVariable{};
  if (auto* host = std::get_if<HostInstruction>(&operation.kind)) op = std::move(*host);
  if (operation.Is<Unbox>()) {
    op = Unbox{};
    writer_.buffer(outputs[0].buffer).kind = Kind::kUnboxed;
  }
  writer_.Append(std::move(op), std::move(inputs), std::move(outputs));
}

void Assigner::EmitArithmetic(int at) {
  Operation& operation = module_.operations[at];
  Instruction::Views outputs;
  for (const Access& result : operation.results) outputs.push_back(Place(at, result));
  if (operation.HasBase() && !IsDelivered(at, 1)) {
    writer_.Copy(homes_.ViewOf(operation.operands.back()), outputs[0]);
  }
  if (!operation.Is<Launch>()) {
    const std::vector<Access> places = PlacementsOf(operation);
    for (int i = 0; i < std::ssize(places) - (operation.HasBase() ? 1 : 0); ++i) {
      if (IsDelivered(at, i)) continue;
      writer_.Copy(homes_.ViewOf(operation.operands[i]), Within(outputs[0], places[i]));
    }
  } else if (operation.IsCopy()) {
    writer_.Copy(homes_.ViewOf(operation.operands[0]), outputs[0]);
  } else {
    Instruction::Views inputs = ViewsOf(operation.operands);
    if (operation.HasBase()) inputs.pop_back();
    writer_.Append(std::get<Launch>(std::move(operation.kind)), std::move(inputs),
                   std::move(outputs));
  }
  for (const Access& result : operation.results) {
    const auto [write, operand] = destinations_[result.value];
    if (IsDelivered(write, operand) && module_.operations[write].Is<VariableWrite>()) {
      Observe(module_.operations[write].operands[0], module_.operations[write].variable, write);
    }
  }
}

// Settles a value that the variable holds after the operation at `from`.
void Assigner::Observe(const Access& result, int32_t variable, int from) {
  const View storage = homes_.ViewOfVariable(variable);
  const int end = dataflow_[result.value].end;
  if (!shares_ || HasBetween(writes_[variable], from, end)) {
    // What is read from a variable is on the device, so this copy is too.
    return writer_.Copy({storage.buffer, 0, result.layout}, homes_.SettleAlone(result));
  }
  if (!HasBetween(sharings_, from, end - 1)) return homes_.Settle(result.value, storage);
  const View slot = writer_.AddSlot();
  const BufferId snapshot = homes_.SettleAlone(result).buffer;
  writer_.buffer(snapshot).kind = Kind::kUnboxed;
  const View whole = writer_.program().Whole(snapshot);
  writer_.Append(Box{}, {{storage.buffer, 0, whole.layout}}, {slot});
  writer_.Append(Unbox{}, {slot}, {whole});
  homes_.Reserve(storage.buffer, end + 1);  // Or the step's own write would have to copy.
}

void Assigner::EmitBox(const Operation& operation) {
  const Box box = std::get<Box>(operation.kind);
  View view = homes_.ViewOf(operation.operands[0]);
  const bool is_kept = !box.to_host && !writer_.buffer(view.buffer).on_host;
  if (writer_.buffer(view.buffer).kind == Kind::kConstant ||
      (is_kept && homes_.IsCell(view.buffer))) {
    const View copy =
        writer_.AddTemporary(view.layout.dtype, view.layout.shape, false, operation.origin);
    writer_.Copy(std::exchange(view, copy), copy);
  }
  Kind& kind = writer_.buffer(view.buffer).kind;
  if (is_kept && kind == Kind::kTemporary) kind = Kind::kShared;
  writer_.Append(box, {view}, {homes_.SettleAlone(operation.results[0])});
}

void Assigner::EmitReinterpretation(const Operation& operation) {
  const View from = homes_.ViewOf(operation.operands[0]);
  const Access& result = operation.results[0];
  // A wider type needs an alignment that only a new buffer is sure to have.
  if (SizeOf(result.layout.dtype) <= SizeOf(from.layout.dtype)) {
    return homes_.Settle(result.value, from);
  }
  writer_.Copy(from, {homes_.SettleAlone(result).buffer, 0, from.layout});
}

View Assigner::Place(int at, const Access& result) {
  if (const auto begun = gatherings_.find(at); begun != gatherings_.end()) {
    const View whole = begun->second.whole;
    gatherings_.erase(begun);
    return whole;
  }
  std::optional<View> view = shares_ ? PlaceAtDestination(at, result) : std::nullopt;
  if (!view && shares_) view = PlaceOverOperand(at, result);
  return view ? *std::move(view) : homes_.SettleAlone(result);
}

std::optional<View> Assigner::PlaceAtDestination(int at, const Access& result) {
  const Destination destination = destinations_[result.value];
  if (destination.at < 0) return std::nullopt;
  const Operation& operation = module_.operations[at];
  const Operation& consumer = module_.operations[destination.at];
  const bool is_map = operation.Launches<Map>() != nullptr;
  View place;
  if (consumer.Is<VariableWrite>()) {
    // Only maps and scatters skip their writes once the device has met a fault.
    if (operation.Is<Launch>() && !is_map && operation.Launches<Scatter>() == nullptr) {
      return std::nullopt;
    }
    place = homes_.ViewOfVariable(consumer.variable);
  } else if (consumer.ClosesRegion()) {
    place = cells_[dataflow_.RegionOf(destination.at)][destination.operand];
  } else if (operation.HasBase() || (consumer.Is<SliceUpdate>() && !is_map)) {
    return std::nullopt;  // It is cheaper to work in the base.
  } else {
    const Gathering& gathering = GatheringAt(destination.at);
    place = consumer.Is<Choice>() ? gathering.whole
                                  : Within(gathering.whole, gathering.places[destination.operand]);
  }
  const std::optional<View> view = Compose(result, place, is_map);
  if (!view || writer_.buffer(place.buffer).on_host != module_.values[result.value].on_host ||
      ((consumer.Is<VariableWrite>() || consumer.ClosesRegion()) && !CanWrite(at, *view))) {
    return std::nullopt;
  }
  delivered_.insert({destination.at, destination.operand});
  if (consumer.Is<VariableWrite>()) {
    homes_.Reserve(place.buffer, at + 1);  // Observe() settles it.
  } else {
    homes_.Settle(result.value, place);
  }
  return view;
}

const Assigner::Gathering& Assigner::GatheringAt(int at) {
  const auto [entry, is_new] = gatherings_.try_emplace(at);
  if (!is_new) return entry->second;
  const Operation& operation = module_.operations[at];
  Gathering& gathering = entry->second;
  gathering.whole = homes_.SettleAlone(operation.results[0]);
  if (!operation.Is<Choice>()) gathering.places = PlacementsOf(operation);
  if (operation.Is<SliceUpdate>()) {
    writer_.Copy(homes_.ViewOf(operation.operands[1]), gathering.whole);
    delivered_.insert({at, 1});
  }
  return gathering;
}

std::optional<View> Assigner::PlaceOverOperand(int at, const Access& result) {
  const Operation& operation = module_.operations[at];
  absl::Span<const Access> candidates = operation.operands;
  if (operation.HasBase()) {
    candidates = candidates.last(1);
  } else if (!operation.IsPointwise() || module_.values[result.value].on_host) {
    return std::nullopt;
  }
  for (const Access& operand : candidates) {
    const View view{homes_.ViewOf(operand).buffer, 0, result.layout};
    // A cell is better left to the next value of its argument.
    if (!homes_.CanTakeOver(operand, result.value, at) || !CanWrite(at, view) ||
        (homes_.IsCell(view.buffer) && !operation.HasBase())) {
      continue;
    }
    const ValueSpec& value = module_.values[result.value];
    BufferSpec& buffer = writer_.buffer(view.buffer);  // Reports call it by its last value.
    buffer.dtype = value.dtype;
    buffer.shape = value.shape;
    buffer.origin = value.origin;
    homes_.Settle(result.value, view);
    return view;
  }
  return std::nullopt;
}

// Whether the operation at `at` can write a result there: a map reads each position before it
// writes it, and a base is where the result starts from.
bool Assigner::CanWrite(int at, const View& view) {
  const Operation& operation = module_.operations[at];
  if (!homes_.IsFree(view.buffer, at)) return false;
  for (int i = 0; i < std::ssize(operation.operands); ++i) {
    const View operand = homes_.ViewOf(operation.operands[i]);
    const bool may_coincide =
        operation.IsPointwise() || (operation.HasBase() && i + 1 == std::ssize(operation.operands));
    if (operand.buffer == view.buffer && !(may_coincide && Coincide(operand, view))) return false;
  }
  return true;
}

Program AssignBuffers(Module module, bool shares) {
  return Assigner(std::move(module), shares).Run();
}

}  // namespace berth
