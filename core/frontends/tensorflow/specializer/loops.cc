// The part of Specializer that handles loops.

#include <algorithm>
#include <utility>

#include "core/frontends/tensorflow/specializer/specializer.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

constexpr int kMostTries = 16;

}  // namespace

// Compiles the loop at `at` as a region. It begins by hoping that no variable changes, and lowers
// the body again until the types of the variables, and of the arrays that it writes, are stable.
bool Specializer::CompileLoop(int at) {
  const Statement& loop = schedule_.statements[at];
  std::vector<LoopVariable> variables;
  for (size_t i = 0; i < loop.inputs.size(); ++i) {
    LoopVariable& variable = variables.emplace_back(LoopVariable{CandidateOf(loop.inputs[i])});
    if (changing_.contains(loop.outputs[i])) Widen(variable, {});
  }

  return CompileRegion(at, variables, /*is_certain=*/true);
}

// With `is_certain`, a failure of the first iteration refuses the step.
bool Specializer::CompileRegion(int at, std::vector<LoopVariable>& variables, bool is_certain) {
  const Builder::Mark start = builder_.mark();
  for (int tries = 0; tries < kMostTries; ++tries) {
    const std::optional<bool> is_stable = TryLoop(at, variables, is_certain && tries == 0);
    if (!is_stable) break;
    if (*is_stable) return true;
  }
  builder_.Rewind(start);
  return false;
}

// Leaves the loop in the program and gives true, or takes it out again and gives false. Gives
// nothing if no try can succeed.
std::optional<bool> Specializer::TryLoop(int at, std::vector<LoopVariable>& variables,
                                         bool is_first_try) {
  const Statement& loop = schedule_.statements[at];
  const Builder::Mark mark = builder_.mark();
  const SiteTypes sites = sites_;
  const size_t earlier_failures = diagnoses_.size();
  // A stretch has its counter as one more variable.
  Stretch* const stretch = stretch_ && builder_.depth() == 0 ? &*stretch_ : nullptr;
  const auto bind_variables = [&] {
    for (size_t i = 0; i < loop.outputs.size(); ++i) {
      const Value& value =
          variables[i].carried ? variables[i].argument : variables[i].initial.value;
      Bind(loop.outputs[i], stretch && stretch->Grows(i) ? stretch->InBody(i, value) : value);
    }
  };

  OpenLoop(variables);
  if (stretch) stretch->Begin(variables.back().argument);
  bind_variables();
  std::vector<Candidate> next;
  const bool lowered = LowerIteration(loop, is_first_try, stretch, next);
  if (diagnoses_.size() > earlier_failures) {  // The first iteration is certain to fail.
    builder_.Rewind(mark);
    for (int inner = at; inner < loop.loop_end; ++inner) Kill(schedule_.statements[inner]);
    return true;
  }
  if (!lowered) return std::nullopt;

  builder_.set_origin(loop.node);
  const auto changes = [&](size_t i) {
    return next[i].value.valid() && variables[i].initial.value.valid() &&
           (variables[i].carried || !AreSame(variables[i].initial.value, next[i].value));
  };
  std::vector<Type> next_types(next.size());
  for (size_t i = 0; i < next.size(); ++i) {
    if (changes(i)) next_types[i] = builder_.TypeOf(next[i].value = Read(next[i].value));
  }
  ReportErrors(loop.node);
  bool is_stable = sites_ == sites;
  for (size_t i = 0; i < next.size(); ++i) {
    const std::optional<Type>& carried = variables[i].carried;
    is_stable &= next_types[i].kind == Type::Kind::kNothing ||
                 (carried && Join(*carried, next_types[i]) == *carried);
  }
  if (is_stable) {
    CloseLoop(variables, next);
    bind_variables();
    return true;
  }

  builder_.Rewind(mark);
  for (size_t i = 0; i < next.size(); ++i) {
    if (next_types[i].kind == Type::Kind::kNothing) continue;
    if (i < loop.outputs.size()) changing_.insert(loop.outputs[i]);
    if (!Widen(variables[i], next_types[i])) return std::nullopt;
  }
  return false;
}

// Lowers the test and the body. `next` stays empty if the body is known never to run.
bool Specializer::LowerIteration(const Statement& loop, bool is_first_try, const Stretch* stretch,
                                 std::vector<Candidate>& next) {
  // Only the first try sees the first iteration as it is, so only its failures can be certain.
  const auto walk = [this](int first, int end, bool is_certain) {
    uncertainty_ += is_certain ? 0 : 1;
    const bool completed = Walk(first, end);
    uncertainty_ -= is_certain ? 0 : 1;
    return completed;
  };
  if (!walk(loop.loop_begin + 1, loop.loop_test, is_first_try)) return false;

  builder_.set_origin(loop.node);
  Value proceed = ConditionValue(schedule_.statements[loop.loop_test].inputs[0].tensor);
  if (!proceed.valid()) proceed = builder_.Integer(DType::kBool, 0);
  if (stretch) proceed = Reshape(proceed, {}) & stretch->HasRoom();
  builder_.LeaveLoopUnless(proceed);
  const std::optional<HostTensor> constant = builder_.ConstantOf(proceed);
  if (constant && constant->IntegerAt(0) == 0) return true;

  if (!walk(loop.loop_test + 1, loop.loop_end, is_first_try && constant)) return false;
  for (const Use& use : schedule_.statements[loop.loop_end].inputs)
    next.push_back(CandidateOf(use));
  for (size_t i = 0; stretch && i < next.size(); ++i) {
    if (!stretch->Grows(i)) continue;
    next[i].value = stretch->NextStore(i, next[i].value);
    if (!next[i].value.valid() || !next[i].tests.empty()) return false;
  }
  if (stretch) next.push_back({stretch->counter() + 1});
  return std::ranges::none_of(next, [](const Candidate& each) { return each.value.is_padded(); });
}

// Makes the variable one that the loop carries, and that can also hold a `next`. Gives false if
// its shape would vary.
bool Specializer::Widen(LoopVariable& variable, const Type& next) {
  Candidate& initial = variable.initial;
  if (!variable.carried) {
    if (initial.value.Is(Type::Kind::kReference)) {
      Under(initial.tests, [&] {
        initial.value = Read(initial.value);
        ReportErrors(builder_.origin());
      });
    }
    if (!initial.value.valid()) return true;
    variable.carried = builder_.TypeOf(initial.value);
    variable.carried->constant = {};
  }
  variable.carried = Join(*variable.carried, next);
  return !variable.carried->IsOpen() && variable.carried->resource == nullptr;
}

void Specializer::OpenLoop(std::vector<LoopVariable>& variables) {
  std::vector<Value> initials;
  std::vector<Type> types;
  for (const LoopVariable& variable : variables) {
    if (!variable.carried) continue;
    types.push_back(*variable.carried);
    initials.push_back(Or(variable.initial, builder_.Filler(types.back()), types.back()));
  }
  const std::vector<Value> arguments = builder_.OpenLoop(initials, types);
  auto argument = arguments.begin();
  for (LoopVariable& variable : variables) {
    if (variable.carried) variable.argument = *argument++;
  }
}

// A variable whose next value is dead stays as it is.
void Specializer::CloseLoop(const std::vector<LoopVariable>& variables,
                            const std::vector<Candidate>& next) {
  std::vector<Value> nexts;
  for (size_t i = 0; i < variables.size(); ++i) {
    const auto& [initial, carried, argument] = variables[i];
    if (carried) nexts.push_back(next.empty() ? argument : Or(next[i], argument, *carried));
  }
  builder_.CloseLoop(nexts);
}

// A stretch ends with the loop's test, and the next segment starts with it again.
bool Specializer::HasPureTest(const Statement& loop) const {
  for (int at = loop.loop_begin + 1; at < loop.loop_test; ++at) {
    const OpSignature* signature = schedule_.graph.nodes[schedule_.statements[at].node].signature;
    if (signature != nullptr && signature->stateful) return false;
  }
  return true;
}

// If the iteration that has given the loop at `at` its next `values` has made some longer, goes on
// with many more as one region, and replaces the values by those after it.
void Specializer::CompileStretch(int at, std::vector<Value>& values) {
  const Statement& loop = schedule_.statements[at];
  if (!tries_stretches_ || !diagnoses_.empty()) return;
  std::vector<Value> before;
  before.reserve(values.size());
  for (const TensorId output : loop.outputs) before.push_back(Lookup(output));
  stretch_ = Stretch::Plan(builder_, before, values);
  if (!stretch_) return;

  const Builder::Mark start = builder_.mark();
  std::vector<LoopVariable> variables;
  bool can_carry = true;
  for (size_t i = 0; i < values.size(); ++i) {
    const bool grows = stretch_->Grows(i);
    variables.push_back({{grows ? stretch_->FirstStore(i, values[i]) : values[i]}});
    if (grows || !AreSame(before[i], values[i])) can_carry &= Widen(variables.back(), {});
  }
  Widen(variables.emplace_back(LoopVariable{{builder_.Integer(DType::kInt32, 0)}}), {});
  tries_stretches_ =
      can_carry && HasPureTest(loop) && CompileRegion(at, variables, /*is_certain=*/false);
  if (!tries_stretches_) builder_.Rewind(start);
  for (size_t i = 0; tries_stretches_ && i < values.size(); ++i) {
    if (!variables[i].carried) continue;
    values[i] = variables[i].argument;
    if (stretch_->Grows(i)) values[i] = stretch_->AfterRegion(i, values[i]);
  }
  stretch_.reset();
}

// Follows one statement of a loop that cannot be a region. Each iteration ends a segment, and
// iterations of equal shapes share theirs.
bool Specializer::StepThroughLoop(int& at) {
  const Statement& statement = schedule_.statements[at];
  if (builder_.depth() > 0 || !abandoned_.ok()) return Interrupt(at);
  if (statement.kind == Statement::Kind::kLoopTest) {
    const std::optional<bool> proceed = Decide(statement.inputs[0].tensor, at);
    if (proceed && !*proceed) tries_stretches_ = true;
    if (proceed) at = (*proceed ? at : statement.loop_end) + 1;
    return proceed.has_value();
  }

  std::vector<Value> values;
  values.reserve(statement.inputs.size());
  for (const Use& input : statement.inputs) values.push_back(CandidateOf(input).value);
  if (statement.kind == Statement::Kind::kLoopEnd) CompileStretch(statement.loop_begin, values);
  for (size_t i = 0; i < values.size(); ++i) Bind(statement.outputs[i], std::move(values[i]));
  at = statement.loop_begin + 1;
  if (statement.kind == Statement::Kind::kLoopBegin) return true;
  widened_.insert(statement.outputs.begin(), statement.outputs.end());
  return Interrupt(at);
}

}  // namespace berth
