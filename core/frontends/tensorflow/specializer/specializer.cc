#include "core/frontends/tensorflow/specializer/specializer.h"

#include <algorithm>
#include <utility>

#include "core/frontends/tensorflow/check/op_failures.h"
#include "core/frontends/tensorflow/ops/op_table.h"
#include "core/frontends/tensorflow/specializer/growing_ops.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/padding.h"

namespace berth {
namespace {

// Loops are lowered several times over, so this is well above the nodes that a step may have.
constexpr int64_t kMaxStatementsLowered = 8 * StepGraph::kMaxNodes;
constexpr int64_t kStatementsBetweenPolls = 256;

Value BoxedExactly(const Value& value, bool to_host) {
  const Builder::Side side = to_host ? Builder::Side::kHost : Builder::Side::kEither;
  return value.rows() != nullptr ? Trim(value, side) : value.builder().Boxed(value, side);
}

}  // namespace

absl::StatusOr<Segment> Specialize(const Schedule& schedule, const Continuation& from,
                                   absl::Span<const Datum> values, ResourceStore& resources,
                                   const SpecializeOptions& options,
                                   const Cancellation& cancellation) {
  return Specializer(schedule, resources, options, cancellation).Run(from, values);
}

Specializer::Specializer(const Schedule& schedule, ResourceStore& resources,
                         const SpecializeOptions& options, const Cancellation& cancellation)
    : schedule_(schedule),
      options_(options),
      cancellation_(cancellation),
      variables_(builder_, options.assume_initialized),
      scope_{builder_,
             variables_,
             resources,
             sites_,
             schedule.graph.library,
             options.ignore_bad_indices} {}

absl::StatusOr<Segment> Specializer::Run(const Continuation& from,
                                         absl::Span<const Datum> values) && {
  sites_ = from.sites;
  tries_stretches_ = from.tries_stretches;
  for (size_t i = 0; i < values.size(); ++i) {
    const bool is_absent = std::holds_alternative<std::monostate>(values[i]);
    const Type& known = from.types[i];
    builder_.set_origin(i < from.tensors.size() ? schedule_.tensors[from.tensors[i]].edge.node
                                                : -1);
    Value value =
        builder_.Parameter(known.IsOpen() || is_absent ? Type::Of(values[i]) : known, values[i]);
    if (i >= from.tensors.size()) {
      answers_.push_back(std::move(value));
    } else if (!is_absent) {
      Bind(from.tensors[i], std::move(value));
    }
  }
  BERTH_RETURN_IF_ERROR(builder_.status());

  Segment segment;
  segment.finishes = Walk(from.position, schedule_.end);
  BERTH_RETURN_IF_ERROR(abandoned_);
  if (segment.finishes) {
    builder_.set_origin(-1);
    for (size_t i = 0; i < schedule_.fetches.size(); ++i) {
      Fetch(schedule_.fetches[i], schedule_.fetch_nodes[i]);
    }
    interruption_ = {schedule_.end};
  }
  if (!diagnoses_.empty()) return Refusal(diagnoses_);
  if (!segment.finishes || options_.keeps_live_values) segment.next = Suspend(interruption_);
  BERTH_RETURN_IF_ERROR(builder_.status());
  segment.probes = builder_.TakeProbes();
  segment.module = std::move(builder_).Finish();
  return segment;
}

bool Specializer::Walk(int at, int end) {
  using enum Statement::Kind;
  while (at < end) {
    if (++statements_lowered_ % kStatementsBetweenPolls == 0)
      abandoned_.Update(cancellation_.Check());
    if (statements_lowered_ > kMaxStatementsLowered) {
      abandoned_.Update(
          ResourceExhausted("compiling the step's nested loops takes more than the limit of ",
                            kMaxStatementsLowered, " lowerings"));
    }
    if (!abandoned_.ok()) return false;

    const Statement& statement = schedule_.statements[at];
    builder_.set_origin(statement.node);
    if (statement.kind == kLoopTest || statement.kind == kLoopEnd) {
      if (!StepThroughLoop(at)) return false;
      continue;
    }
    const int after = std::max(at, statement.loop_end) + 1;
    const std::optional<Tests> tests = TestsOf(statement.guard);
    if (!tests) {
      for (; at < after; ++at) Kill(schedule_.statements[at]);
    } else if (!tests->empty()) {
      if (!LowerGuarded(tests->front(), at, end)) return false;
    } else if (statement.kind != kLoopBegin) {
      if (!(statement.kind == kOp ? LowerOp(at) : LowerMerge(at))) return false;
      ++at;
    } else if (HasPaddedValue(at)) {  // Or the first use of it would undo the region.
      return Interrupt(at);
    } else if (CompileLoop(at)) {
      at = after;
    } else if (!StepThroughLoop(at)) {
      return false;
    }
  }
  return true;
}

bool Specializer::LowerOp(int at) {
  const Statement& statement = schedule_.statements[at];
  Kill(statement);
  std::vector<Value> inputs;
  inputs.reserve(statement.inputs.size());
  for (const Use& input : statement.inputs) {
    if (!inputs.emplace_back(Lookup(input.tensor)).valid()) return true;
  }

  const StepNode& node = schedule_.graph.nodes[statement.node];
  const auto* definition = static_cast<const OpDefinition*>(node.signature);
  builder_.BeginOp(std::exchange(answers_, {}),
                   definition != nullptr && (definition->blocking || definition->reads_dataset));
  if (stretch_ && MeetsGrowth(*stretch_, node.op, inputs)) return LowerInStretch(at, inputs);
  absl::StatusOr<std::vector<Value>> outputs = Lower(node, inputs, statement.outputs);
  if (outputs.ok() && definition->changes_input) {
    if (absl::Status changed = ChangeInput(at, outputs->front()); !changed.ok()) outputs = changed;
  }
  if (std::optional<Builder::Interruption> interruption = builder_.TakeInterruption()) {
    interruption_ = {at, std::move(interruption->wanted)};
    return false;
  }
  if (!outputs.ok()) {
    builder_.TakeStatus().IgnoreError();
    std::vector<std::string> described;
    described.reserve(inputs.size());
    for (const Value& input : inputs) described.push_back(Read(input).Describe());
    builder_.TakeStatus().IgnoreError();
    Fail(ExplainOpFailure(schedule_, statement, described, outputs.status()));
    return true;
  }

  bool is_open = false;
  for (size_t i = 0; i < statement.outputs.size(); ++i) {
    if (statement.outputs[i] < 0) continue;
    const Type* type = (*outputs)[i].object_type();
    is_open |= type != nullptr && type->IsOpen();
    Bind(statement.outputs[i], std::move((*outputs)[i]));
  }
  return !is_open || Interrupt(at + 1);
}

absl::Status Specializer::ChangeInput(int at, const Value& result) {
  const TensorId input = schedule_.statements[at].inputs[0].tensor;
  const ScheduledTensor& tensor = schedule_.tensors[input];
  Value holder = Lookup(input);
  const bool is_reference = holder.Is(Type::Kind::kReference);
  const bool is_read = schedule_.NodeOf(input).op == "ReadVariableOp" && tensor.definition >= 0;
  if (is_read) holder = Lookup(schedule_.statements[tensor.definition].inputs[0].tensor);
  const auto here = schedule_.statements.begin() + at;
  bool is_used_later = tensor.last_use > at;
  bool is_repeated = false;  // By a loop that the input is from outside of.
  for (auto loop = schedule_.statements.begin() + std::max(tensor.definition, 0); loop != here;
       ++loop) {
    if (loop->kind != Statement::Kind::kLoopBegin || loop->loop_end < at) continue;
    is_repeated = loop->loop_begin != tensor.definition;
    // A loop's variable is given anew to the next iteration, and to what follows the loop.
    is_used_later =
        is_repeated ||
        std::any_of(here + 1, here + (loop->loop_end - at) + 1, [&](const Statement& later) {
          return std::ranges::count(later.inputs, input, &Use::tensor) > 0;
        });
  }
  // A later use would need the old value or the new one, as the path has it.
  const bool is_conditional = builder_.depth() > 0 && is_used_later && !is_reference &&
                              (is_repeated || here->guard != tensor.guard);
  if (!holder.valid() || is_conditional) {
    return Unimplemented("cannot change \"", schedule_.NameOf(input),
                         "\" in place from inside a conditional or a loop. Use the op's result, "
                         "with a DeepCopy as its input.");
  }
  if (is_reference || is_read) {
    const Attributes none;
    OpContext(scope_, "", "", none, {&holder, 1}, 0).variable(0).Write(result);
  }
  if (!is_reference && is_used_later) Bind(input, result);
  return builder_.status();
}

absl::StatusOr<std::vector<Value>> Specializer::Lower(const StepNode& node,
                                                      absl::Span<const Value> inputs,
                                                      absl::Span<const TensorId> outputs_used) {
  if (node.role == OpRole::kPlaceholder || node.role == OpRole::kUnsupported) {
    return Refusal({ExplainUnrunnable(node)});
  }
  const auto& definition = *static_cast<const OpDefinition*>(node.signature);
  const bool is_padded = std::ranges::any_of(inputs, [](const Value& x) { return x.rows(); });
  std::vector<Value> narrowed;
  bool is_mixed = false;
  if (definition.mixes_precision && options_.product_dtype != DType::kFloat32) {
    for (const Value& input : inputs) {
      Value& value = narrowed.emplace_back(Read(input));
      if (!value.is_tensor() || value.dtype() != DType::kFloat32) continue;
      value = Cast(value, options_.product_dtype);
      is_mixed = true;
    }
    inputs = narrowed;
  }
  OpContext op(scope_, node.name, node.op, *node.attributes, inputs, node.output_count);
  op.set_uses(outputs_used);
  std::optional<absl::Status> lowered;
  if (definition.lower_padded) lowered = definition.lower_padded(op, definition.lower);
  if (!lowered) lowered = is_padded ? builder_.Interrupt() : definition.lower(op);
  BERTH_RETURN_IF_ERROR(builder_.status());
  BERTH_RETURN_IF_ERROR(*lowered);
  std::vector<Value> outputs = op.TakeOutputs();
  BERTH_REQUIRE(
      std::ssize(outputs) == node.output_count && std::ranges::all_of(outputs, &Value::valid),
      "the node's inputs and attributes do not give it its ", node.output_count, " outputs");
  if (is_mixed) outputs[0] = Cast(outputs[0], DType::kFloat32);
  return outputs;
}

bool Specializer::LowerInStretch(int at, absl::Span<const Value> inputs) {
  const Statement& statement = schedule_.statements[at];
  const StepNode& node = schedule_.graph.nodes[statement.node];
  const auto lower = [&](absl::Span<const Value> plain) -> std::optional<std::vector<Value>> {
    absl::StatusOr<std::vector<Value>> outputs = Lower(node, plain, statement.outputs);
    const bool is_interrupted = builder_.TakeInterruption().has_value();
    if (!builder_.TakeStatus().ok() || is_interrupted || !outputs.ok()) return std::nullopt;
    const auto is_plain = [](const Value& x) { return x.is_tensor() && !x.is_padded(); };
    return std::ranges::all_of(*outputs, is_plain) ? std::optional(*std::move(outputs))
                                                   : std::nullopt;
  };
  std::optional<std::vector<Value>> outputs = LowerGrowing(*stretch_, node.op, inputs, lower);
  if (!builder_.TakeStatus().ok() || !outputs) return Interrupt(at);
  for (size_t i = 0; i < statement.outputs.size(); ++i) {
    if (statement.outputs[i] >= 0) Bind(statement.outputs[i], std::move((*outputs)[i]));
  }
  return true;
}

bool Specializer::HasPaddedValue(int at) {
  std::erase_if(padded_, [&](TensorId id) {
    const auto found = values_.find(id);
    return found == values_.end() || !found->second.is_padded();
  });
  return std::ranges::any_of(padded_, [&](TensorId id) {
    return schedule_.tensors[id].definition < at && schedule_.tensors[id].last_use >= at;
  });
}

Value Specializer::Lookup(TensorId tensor) {
  if (const auto found = values_.find(tensor); found != values_.end()) return found->second;
  const StepNode& node = schedule_.NodeOf(tensor);
  if (node.role != OpRole::kConstant) return builder_.Invalid();

  // Made anew at each use, so that it is never live across a cut or the end of a region.
  absl::StatusOr<std::vector<Value>> constant = Lower(node, {});
  if (constant.ok()) return std::move(constant->front());
  builder_.TakeStatus().IgnoreError();
  Fail(Blame(node.Identify(), constant.status()));
  return builder_.Invalid();
}

Value Specializer::Read(const Value& value) {
  if (!value.Is(Type::Kind::kReference)) return value;
  const Attributes none;
  return OpContext(scope_, "", "", none, {&value, 1}, 0).input(0);
}

void Specializer::Bind(TensorId tensor, Value value) {
  if (value.is_padded()) padded_.push_back(tensor);
  if (value.valid()) {
    values_.insert_or_assign(tensor, std::move(value));
  } else {
    values_.erase(tensor);
  }
}

void Specializer::Kill(const Statement& statement) {
  for (const TensorId output : statement.outputs) values_.erase(output);
}

void Specializer::Fail(const std::vector<Diagnosis>& diagnoses) {
  if (uncertainty_ > 0) {
    builder_.Call("raise", {}, {}, [error = Refusal(diagnoses)](HostCall&) { return error; });
    return;
  }
  constexpr size_t kMostDiagnoses = 1000;
  for (const Diagnosis& diagnosis : diagnoses) {
    const auto repeats = [&](const Diagnosis& other) { return other.message == diagnosis.message; };
    if (diagnoses_.size() < kMostDiagnoses && std::ranges::none_of(diagnoses_, repeats)) {
      diagnoses_.push_back(diagnosis);
    }
  }
}

bool Specializer::ReportErrors(int node) {
  const absl::Status error = builder_.TakeStatus();
  if (!error.ok()) Fail(Blame(schedule_.graph.nodes[node].Identify(), error));
  return !error.ok();
}

bool Specializer::Interrupt(int resume_at) {
  interruption_ = {resume_at};
  return false;
}

void Specializer::Fetch(Use fetch, int node) {
  builder_.set_origin(node);
  const size_t earlier_failures = diagnoses_.size();
  for (const Condition& condition : schedule_.guards[fetch.guard]) {
    const Value value = ConditionValue(condition.tensor);
    const std::optional<HostTensor> constant = builder_.ConstantOf(value);
    const auto refuse = [&] { Fail({ExplainDeadFetch(schedule_, node, condition)}); };
    if (constant && (constant->IntegerAt(0) != 0) != condition.value) {
      refuse();
      break;
    }
    if (!constant && value.valid()) Under({{{condition.tensor, !condition.value}, value}}, refuse);
  }

  Value value = diagnoses_.size() > earlier_failures ? builder_.Invalid() : Lookup(fetch.tensor);
  if (value.valid()) value = Read(value);
  if (value.valid() && !value.is_tensor() && !options_.fetches_objects) {
    const absl::Status refusal =
        Unimplemented("only tensors can be fetched, and this is ", value.Describe());
    // Making the object may fail with a more telling error, so a step that is harmless runs first.
    const auto has_effects = [](const StepNode& other) {
      return other.signature != nullptr && other.signature->stateful;
    };
    if (options_.assume_initialized || std::ranges::any_of(schedule_.graph.nodes, has_effects)) {
      builder_.Fail(refusal);
    } else {
      builder_.Call("refuse", {value}, {}, [refusal](HostCall&) { return refusal; });
    }
  }
  // Without a value the program raises before it gets here.
  const Value box = value.valid() ? BoxedExactly(value, /*to_host=*/true) : value;
  ReportErrors(node);
  builder_.AddResult(box);
}

Continuation Specializer::Suspend(const Interruption& interruption) {
  Continuation next{
      .position = interruption.resume_at, .sites = sites_, .tries_stretches = tries_stretches_};
  std::vector<TensorId> live;
  for (const auto& [id, value] : values_) {
    const ScheduledTensor& tensor = schedule_.tensors[id];
    if (tensor.definition < next.position && tensor.last_use >= next.position) live.push_back(id);
  }
  std::ranges::sort(live);

  const auto carry = [&](const Value& value, bool to_host) {
    const Value box = BoxedExactly(value, to_host);
    builder_.AddResult(box);
    next.types.push_back(builder_.TypeOf(box));
  };
  for (const TensorId id : live) {
    const std::optional<Tests> tests = TestsOf(schedule_.tensors[id].guard);
    if (!tests) continue;
    builder_.set_origin(schedule_.tensors[id].edge.node);
    next.tensors.push_back(id);
    const Value value = Lookup(id);
    const bool is_wanted = id == interruption.condition;
    Under(*tests, [&] { carry(is_wanted ? Read(value) : value, /*to_host=*/is_wanted); });
    if (widened_.contains(id)) {  // Or each iteration would need a program of its own.
      next.types.back().constant = {};
      next.types.back().length = -1;
    }
  }
  for (const Value& wanted : interruption.wanted) carry(wanted, /*to_host=*/true);
  next.Seal();
  return next;
}

}  // namespace berth
