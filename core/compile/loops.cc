// The part of Specializer that handles loops.

#include <algorithm>
#include <utility>

#include "core/compile/specializer.h"

namespace berth {
namespace {

constexpr int kMostTries = 16;

}  // namespace

// Compiles the loop at `at` as a region. It begins by hoping that no variable changes, and lowers
// the body again until the types of the variables, and of the arrays that it writes, are stable.
bool Specializer::CompileLoop(int at) {
  const Statement& loop = schedule_.statements[at];
  const Builder::Mark start = builder_.mark();
  std::vector<LoopVariable> variables;
  for (size_t i = 0; i < loop.inputs.size(); ++i) {
    LoopVariable& variable = variables.emplace_back(LoopVariable{CandidateOf(loop.inputs[i])});
    if (changing_.contains(loop.outputs[i])) Widen(variable, {});
  }

  for (int tries = 0; tries < kMostTries; ++tries) {
    const std::optional<bool> is_stable = TryLoop(at, variables, tries == 0);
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
  const auto bind_variables = [&] {
    for (size_t i = 0; i < variables.size(); ++i) {
      Bind(loop.outputs[i], variables[i].carried ? variables[i].cell : variables[i].initial.value);
    }
  };

  for (LoopVariable& variable : variables) {
    if (!variable.carried) continue;
    variable.cell = NewCell(*variable.carried);
    Under(variable.initial.tests, [&] { Store(variable.cell, variable.initial.value); });
  }
  bind_variables();
  builder_.Append({Loop{}});
  std::vector<Candidate> next;
  const bool lowered = LowerIteration(loop, variables, is_first_try, next);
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
    Advance(variables, std::move(next));
    builder_.Append({EndLoop{}});
    bind_variables();
    return true;
  }

  builder_.Rewind(mark);
  for (size_t i = 0; i < next.size(); ++i) {
    if (next_types[i].kind == Type::Kind::kNothing) continue;
    changing_.insert(loop.outputs[i]);
    if (!Widen(variables[i], next_types[i])) return std::nullopt;
  }
  return false;
}

// Lowers the test and the body. `next` stays empty if the body is known never to run.
bool Specializer::LowerIteration(const Statement& loop, const std::vector<LoopVariable>& variables,
                                 bool is_first_try, std::vector<Candidate>& next) {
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
  builder_.Append({BreakUnless{}, {proceed.view()}});
  const std::optional<HostTensor> constant = builder_.ConstantOf(proceed);
  if (constant && constant->IntegerAt(0) == 0) return true;

  // The body takes each object out of its cell, so that it can change it in place.
  for (const LoopVariable& variable : variables) {
    if (!variable.carried || variable.cell.is_tensor()) continue;
    const Value taken = NewCell(*variable.carried);
    Store(taken, variable.cell, /*consumes=*/true);
    for (int at = loop.loop_begin; at < loop.loop_test; ++at) {
      for (const TensorId output : schedule_.statements[at].outputs) {
        const auto bound = values_.find(output);
        if (bound != values_.end() && bound->second.view() == variable.cell.view())
          bound->second = taken;
      }
    }
  }
  if (!walk(loop.loop_test + 1, loop.loop_end, is_first_try && constant)) return false;
  for (const Use& use : schedule_.statements[loop.loop_end].inputs)
    next.push_back(CandidateOf(use));
  return true;
}

// Makes the variable one that is carried in a cell, and that can also hold a `next`. Gives false if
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

// Gives all variables their next values at once.
void Specializer::Advance(const std::vector<LoopVariable>& variables, std::vector<Candidate> next) {
  const auto moves = [&](size_t i) { return variables[i].carried && next[i].value.valid(); };
  absl::flat_hash_set<BufferId> cells;
  for (size_t i = 0; i < next.size(); ++i) {
    if (moves(i)) cells.insert(variables[i].cell.view().buffer);
  }
  for (size_t i = 0; i < next.size(); ++i) {
    Value& value = next[i].value;
    if (!moves(i) || !cells.contains(value.view().buffer) ||
        value.view() == variables[i].cell.view()) {
      continue;
    }
    const Value saved = NewCell(*variables[i].carried);
    Store(saved, std::exchange(value, saved));
  }
  for (size_t i = 0; i < next.size(); ++i) {
    if (moves(i)) Under(next[i].tests, [&] { Store(variables[i].cell, next[i].value); });
  }
}

// Follows one statement of a loop that cannot be a region. Each iteration ends a segment, and
// iterations of equal shapes share theirs.
bool Specializer::StepThroughLoop(int& at) {
  const Statement& statement = schedule_.statements[at];
  if (builder_.depth() > 0 || !abandoned_.ok()) return Interrupt(at);
  if (statement.kind == Statement::Kind::kLoopTest) {
    const std::optional<bool> proceed = Decide(statement.inputs[0].tensor, at);
    if (proceed) at = (*proceed ? at : statement.loop_end) + 1;
    return proceed.has_value();
  }

  std::vector<Value> values;
  values.reserve(statement.inputs.size());
  for (const Use& input : statement.inputs) values.push_back(CandidateOf(input).value);
  for (size_t i = 0; i < values.size(); ++i) Bind(statement.outputs[i], std::move(values[i]));
  at = statement.loop_begin + 1;
  if (statement.kind == Statement::Kind::kLoopBegin) return true;
  widened_.insert(statement.outputs.begin(), statement.outputs.end());
  return Interrupt(at);
}

}  // namespace berth
