// The part of Specializer that handles conditionals.

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/frontends/tensorflow/specializer/specializer.h"
#include "core/ir/builder/movement.h"

namespace berth {

Value Specializer::ConditionValue(TensorId tensor) {
  Value value = Read(Lookup(tensor));
  if (value.valid() && (value.dtype() != DType::kBool || value.elements() != 1)) {
    value = builder_.Fail(InvalidArgument("the condition \"", schedule_.NameOf(tensor),
                                          "\" must be a scalar bool, but is ", value.Describe()));
    Bind(tensor, value);
  }
  ReportErrors(schedule_.tensors[tensor].edge.node);
  return value;
}

std::optional<Specializer::Tests> Specializer::TestsOf(GuardId guard) {
  Tests tests;
  for (const Condition& condition : schedule_.guards[guard]) {
    const auto open = std::ranges::find(open_conditions_, condition.tensor, &Condition::tensor);
    if (open != open_conditions_.end()) {
      if (open->value != condition.value) return std::nullopt;
      continue;
    }
    Value value = ConditionValue(condition.tensor);
    if (!value.valid()) return std::nullopt;
    if (const std::optional<HostTensor> constant = builder_.ConstantOf(value)) {
      if ((constant->IntegerAt(0) != 0) != condition.value) return std::nullopt;
    } else {
      tests.push_back({condition, std::move(value)});
    }
  }
  return tests;
}

void Specializer::Under(const Tests& tests, absl::FunctionRef<void()> emit) {
  for (const Test& test : tests) {
    builder_.OpenIf(test.value, test.condition.value);
    open_conditions_.push_back(test.condition);
    ++uncertainty_;
  }
  emit();
  for (size_t i = 0; i < tests.size(); ++i) {
    builder_.CloseIf();
    open_conditions_.pop_back();
    --uncertainty_;
  }
}

std::optional<bool> Specializer::Decide(TensorId tensor, int at) {
  const Value value = ConditionValue(tensor);
  if (!value.valid()) return false;
  builder_.BeginOp({});
  const absl::StatusOr<HostTensor> known = builder_.Known(value);
  if (builder_.TakeInterruption()) {
    interruption_ = {.resume_at = at, .condition = tensor};
    return std::nullopt;
  }
  if (!known.ok()) return false;
  if (schedule_.NodeOf(tensor).role != OpRole::kConstant) Bind(tensor, builder_.Constant(*known));
  return known->IntegerAt(0) != 0;
}

int Specializer::EndOfRun(int at, int end, Condition condition) const {
  while (at < end) {
    const Statement& statement = schedule_.statements[at];
    const std::vector<Condition>& guard = schedule_.guards[statement.guard];
    const bool leaves_loop = statement.loop_begin >= 0 && statement.loop_begin != at;
    if (leaves_loop || std::ranges::find(guard, condition) == guard.end()) break;
    at = std::max(at, statement.loop_end) + 1;
  }
  return at;
}

// Lowers the statements from `at` on that share the test, and moves past them. If they cannot be a
// region, decides the test instead and stays.
bool Specializer::LowerGuarded(const Test& test, int& at, int end) {
  const int after = EndOfRun(at, end, test.condition);
  const Builder::Mark mark = builder_.mark();
  bool completed = false;
  Under({test}, [&] { completed = Walk(at, after); });
  if (completed) {
    at = after;
    return true;
  }
  builder_.Rewind(mark);
  return abandoned_.ok() && Decide(test.condition.tensor, at).has_value();
}

Specializer::Candidate Specializer::CandidateOf(Use use) {
  std::optional<Tests> tests = TestsOf(use.guard);
  if (!tests) return {builder_.Invalid()};
  return {Lookup(use.tensor), *std::move(tests)};
}

bool Specializer::LowerMerge(int at) {
  const Statement& merge = schedule_.statements[at];
  Kill(merge);
  std::vector<Candidate> candidates;
  for (int i = 0; i < std::ssize(merge.inputs); ++i) {
    Candidate candidate = CandidateOf(merge.inputs[i]);
    if (!candidate.value.valid()) continue;
    if (candidate.value.is_padded()) return Interrupt(at);
    candidate.position = i;
    if (candidates.emplace_back(std::move(candidate)).tests.empty()) break;
  }

  const auto is_first = [&](const Candidate& other) {
    return AreSame(other.value, candidates[0].value);
  };
  const bool differ = merge.outputs[0] >= 0 && !std::ranges::all_of(candidates, is_first);
  Type type;
  for (Candidate& candidate : candidates) {
    if (differ && candidate.value.Is(Type::Kind::kReference)) {
      Under(candidate.tests, [&] {
        candidate.value = Read(candidate.value);
        ReportErrors(merge.node);
      });
    }
    type = Join(type, builder_.TypeOf(candidate.value));
  }
  if (differ && type.IsOpen()) {
    return Decide(candidates[0].tests[0].condition.tensor, at).has_value() && LowerMerge(at);
  }
  std::erase_if(candidates, [](const Candidate& candidate) { return !candidate.value.valid(); });

  const auto choose = [&](TensorId output, DType dtype, auto number_of) {
    for (Candidate& candidate : candidates)
      candidate.value = builder_.Integer(dtype, number_of(candidate));
    Choose(output, Type::Tensor(dtype, {}), candidates);
  };
  Choose(merge.outputs[0], type, candidates);
  choose(merge.outputs[1], DType::kInt32, [](const Candidate& taken) { return taken.position; });
  if (candidates.empty() || !candidates.back().tests.empty())
    candidates.push_back({.position = -1});
  choose(merge.outputs[2], DType::kBool,
         [](const Candidate& taken) { return taken.position >= 0; });
  ReportErrors(merge.node);
  return true;
}

// Binds `output` to the first candidate whose tests pass.
void Specializer::Choose(TensorId output, const Type& type,
                         const std::vector<Candidate>& candidates) {
  if (output < 0 || candidates.empty()) return;
  const Value& first = candidates[0].value;
  if (std::ranges::all_of(candidates,
                          [&](const Candidate& c) { return AreSame(c.value, first); })) {
    Bind(output, first);
    return;
  }
  std::vector<Builder::Alternative> alternatives(candidates.size());
  std::ranges::transform(candidates, alternatives.begin(), AlternativeOf);
  Bind(output, builder_.Choose(type, alternatives));
}

bool Specializer::AreSame(const Value& a, const Value& b) const {
  if (a.is_tensor() && b.is_tensor() && a.access() == b.access()) return true;
  const Type type = builder_.TypeOf(a);
  return type == builder_.TypeOf(b) &&
         (type.constant.valid() || (!a.is_tensor() && a.access().value == b.access().value));
}

Builder::Alternative Specializer::AlternativeOf(const Candidate& candidate) {
  Builder::Alternative alternative{.value = candidate.value};
  for (const Test& test : candidate.tests) {
    alternative.conditions.emplace_back(test.value, test.condition.value);
  }
  return alternative;
}

Value Specializer::Or(const Candidate& candidate, const Value& otherwise, const Type& type) {
  if (!candidate.value.valid()) return otherwise;
  if (candidate.tests.empty()) return candidate.value;
  return builder_.Choose(type, {AlternativeOf(candidate), {.value = otherwise}});
}

}  // namespace berth
